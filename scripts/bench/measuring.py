"""Times whole processes, and prints each figure beside its target."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BIN = Path(sys.executable).parent
RELEASE = "commit bbad1b6"
# `make bench` installs that commit here, unless the variable names an installed copy of it.
BASELINE = os.environ.get("RUNLENS_BASELINE") or (
    Path(__file__).parents[2] / ".venv-release/bin/runlens"
)
ENVIRONMENT = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# A child's reported peak memory is at least its parent's size. So each command is started by this
# tiny program, and not by the benchmark itself.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", status, time.perf_counter() - began, used.ru_maxrss, file=sys.stderr)
"""
Command = Sequence[object]


class Failure(Exception):
    """A command failed, or two answers differ."""


class Timing(NamedTuple):
    seconds: float
    peak_mib: float  # of the largest process
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


def once(command: Command) -> Timing:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, *words]
        done = subprocess.run(
            launcher, stdout=out, stderr=subprocess.PIPE, env=ENVIRONMENT, text=True
        )
        if done.returncode:
            raise Failure(f"{words[0]} did not start: {done.stderr.splitlines()[-1]}")
        status, seconds, peak_kib = map(float, done.stderr.split()[-3:])
        if status:
            raise Failure(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
        out.seek(0)
        return Timing(seconds, peak_kib / 1024, "" if words[0] == "find" else out.read())


def medians(
    commands: Sequence[Command],
    repeats: int | Sequence[int],
    before: Callable[[], None] = lambda: None,
) -> list[Timing]:
    """Times the commands in turns, so that other load on the machine slows them all equally.

    With a number of repeats for each command, the slow ones can drop out early.
    """
    tries = [repeats] * len(commands) if isinstance(repeats, int) else repeats
    found: list[list[Timing]] = [[] for _ in commands]
    for turn in range(max(tries)):
        for timings, command, wanted in zip(found, commands, tries, strict=True):
            if turn >= wanted:
                continue
            before()
            timings.append(once(command))
    return [
        Timing(
            statistics.median(each.seconds for each in timings),
            statistics.median(each.peak_mib for each in timings),
            timings[-1].output,
        )
        for timings in found
    ]


def runlens(db: object, *arguments: object) -> Command:
    return [BIN / "runlens", *arguments, "--db", db]


def release(db: object, *arguments: object) -> Command:
    return [BASELINE, *arguments, "--db", db]


def remove_index(db: Path) -> None:
    for path in db.parent.glob(db.name + "*"):
        path.unlink()


def spell(figure: float, unit: str) -> str:
    if unit == "s" and figure < 1:
        figure, unit = figure * 1000, "ms"
    return f"{figure:.3g} {unit}" if figure < 1000 else f"{figure:,.0f} {unit}"


def heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def beside(work: str, ours: float, peer: str, theirs: float) -> None:
    """A row with no target."""
    line(work, spell(ours, "s"), f"{peer} {spell(theirs, 's')}", f"{ours / theirs:.1f} times", "")


def faster(work: str, ours: float, peer: str, theirs: float, target: float) -> None:
    ratio = theirs / ours
    verdict = f"at least {target:g}{'' if ratio >= target else ': **missed**'}"
    line(
        work, spell(ours, "s"), f"{peer} {spell(theirs, 's')}", f"{ratio:.3g} times faster", verdict
    )


def within(
    work: str, ours: float, base: str, theirs: float, target: float, unit: str = "s"
) -> None:
    ratio = ours / theirs
    verdict = f"at most {target:g}{'' if ratio <= target else ': **missed**'}"
    line(work, spell(ours, unit), f"{base} {spell(theirs, unit)}", f"{ratio:.2f} times", verdict)
