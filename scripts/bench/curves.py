"""What it costs to read curves, to follow them as they grow, and to average them.

At the default `--runs`, that is 200 runs of 10 keys and 2,000 steps, and files of up to 100 MB.
"""

import math
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import runlens as api
from bench import curve_peers
from bench.checking import require_equal
from bench.curve_files import KEYS, STEPS, WRITERS, csv_line, row, write_csv, write_runs
from bench.curve_peers import Curves
from bench.measuring import (
    Command,
    Failure,
    Timing,
    faster,
    medians,
    once,
    remove_index,
    runlens,
    within,
)
from bench.syncing import cpu_seconds
from bench.workspace import Workspace

_REPEATS = 5
_ROW_BYTES, _SMALL_SIZE = 200, 100_000
_BUSY_RUNS, _BUSY_S, _QUIET_RUNS = 50, 40, 8
_LOADER = "`tensorboard-data-server`"
_NAMES = {"events": "event files", "csv": "CSV files", "jsonl": "JSON Lines"}

Figures = Mapping[tuple[Any, ...], float]


def _runs(space: Workspace) -> int:
    return max(space.medium // 50, 2)


def _tree(space: Workspace, form: str) -> Path:
    runs = _runs(space)
    return space.made(f"curves-{form}-{runs}", lambda root: write_runs(root, form, runs))


def _require_close(what: str, ours: Figures, theirs: Figures) -> None:
    require_equal(what, sorted(ours), sorted(theirs))
    for place, figure in ours.items():
        if not math.isclose(figure, theirs[place], rel_tol=1e-6):
            raise Failure(f"the answers differ for {what} at {place}: {figure}, {theirs[place]}")


def _indexed_figures(db: Path) -> Figures:
    sql = "SELECT r.name, m.key, m.value FROM metrics m JOIN runs r ON r.id = m.run_id"
    with closing(api.open(db)) as index:
        return {(each["name"], each["key"]): each["value"] for each in index.sql(sql)}


def _require_same_curves(what: str, db: Path, theirs: Curves) -> None:
    """The exact mean depends on every point of a curve."""
    wanted: dict[tuple[str, str], float] = {}
    for (run, key), points in theirs.items():
        values = points.values()
        figures = {"": points[max(points)], ":min": min(values), ":max": max(values)}
        figures[":mean"] = statistics.fmean(values)
        wanted |= {(run, key + end): figure for end, figure in figures.items()}
        wanted[run, "step:last"] = max(points)
    ours = {
        (run, key): figure
        for (run, key), figure in _indexed_figures(db).items()
        if key == "step:last" or not key.endswith(":last")
    }
    _require_close(what, ours, wanted)


def _in_turns_with_loader(
    command: Command, tree: Path, before: Callable[[], None] = lambda: None
) -> tuple[Timing, float]:
    """The command's median timing, and the median time that TensorBoard's loader needs."""
    ours, theirs = [], []
    for _ in range(_REPEATS):
        before()
        ours.append(once(command))
        theirs.append(curve_peers.load_seconds(tree))
    return sorted(ours)[_REPEATS // 2], statistics.median(theirs)


def event_files(space: Workspace) -> None:
    tree = _tree(space, "events")
    db = space.db_of(tree)
    ours, theirs = _in_turns_with_loader(runlens(db, "sync", tree), tree, partial(remove_index, db))
    space.synced.add(tree)
    _require_same_curves("event files", db, curve_peers.tensorboard_curves(tree, KEYS))
    work = f"First sync of event files, {_runs(space)} runs"
    within(work, ours.seconds, _LOADER, theirs, 1.5)


def text_files(space: Workspace) -> None:
    for form, peer, target in (("csv", "read_csv", 2), ("jsonl", "read_json", 1)):
        tree = _tree(space, form)
        db = space.folder / "first.db"
        commands = [[sys.executable, curve_peers.__file__, form, tree], runlens(db, "sync", tree)]
        theirs, ours = medians(commands, _REPEATS, partial(remove_index, db))
        _require_same_curves(_NAMES[form], db, curve_peers.pandas_curves(form, tree))
        work = f"First sync of {_NAMES[form]}, {_runs(space)} runs"
        within(work, ours.seconds, f"`pandas.{peer}`", theirs.seconds, target)


def _one_file(space: Workspace, size: int) -> Path:
    steps = size // _ROW_BYTES
    return space.made(f"curve-{size}", lambda root: write_csv(root / "run", 0, steps))


def _large_size(space: Workspace) -> int:
    return space.medium * 10_000


def _append(file: Path, step: int) -> None:
    with open(file, "a") as out:
        out.write(csv_line(step, row(0, step)))


def appended_row(space: Workspace) -> None:
    sizes, trees = (_large_size(space), _SMALL_SIZE), []
    for size in sizes:
        trees.append(tree := space.folder / f"growing-{size}")
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(_one_file(space, size), tree)
    commands = [runlens(space.index(tree), "sync") for tree in trees]
    seconds: list[list[float]] = [[], []]
    for number in range(2 * _REPEATS + 1):
        for tree, size, command, times in zip(trees, sizes, commands, seconds, strict=True):
            _append(tree / "run/metrics.csv", size // _ROW_BYTES + number)
            times.append(once(command).seconds)
    for tree in trees:
        theirs = curve_peers.pandas_curves("csv", tree)
        _require_same_curves("a file that grew", space.index(tree), theirs)
        shutil.rmtree(tree)
    large, small = map(statistics.median, seconds)
    within(f"A row appended to a {sizes[0] / 1e6:g} MB file", large, "to 100 KB:", small, 1.5)


def curve_memory(space: Workspace) -> None:
    size, db, peaks = _large_size(space), space.folder / "first.db", []
    for tree in (_one_file(space, size), _one_file(space, size // 10)):
        peaks += medians([runlens(db, "sync", tree)], 3, partial(remove_index, db))
        _require_same_curves("a large file", db, curve_peers.pandas_curves("csv", tree))
    work, base = f"Peak memory, a {size / 1e6:g} MB file", f"{size / 1e7:g} MB:"
    within(work, peaks[0].peak_mib, base, peaks[1].peak_mib, 1.5, "MiB")


def mean_and_band(space: Workspace) -> None:
    tree, key = _tree(space, "events"), KEYS[0]
    question = ("curves", "--metric", key, "--over", "seed", "--format", "json")
    ours, theirs = _in_turns_with_loader(runlens(space.index(tree), *question), tree)
    curves = curve_peers.tensorboard_curves(tree, [key]).values()
    figures: dict[str, Callable[[list[float]], float]] = {
        "n": len,
        "mean": statistics.fmean,
        "std": statistics.stdev,
    }
    _require_close(
        "the mean and band",
        {(each["step"], name): each[name] for each in ours.json() for name in figures},
        {
            (step, name): figure([curve[step] for curve in curves])
            for step in range(STEPS)
            for name, figure in figures.items()
        },
    )
    work = f"Mean and band of one key, {_runs(space)} runs"
    faster(work, ours.seconds, f"{_LOADER}'s load", theirs, 5)


def _log_beside(daemon: int, tree: Path, db: Path) -> tuple[float, float]:
    """The daemon's share of a core while the busy runs log, and a quiet run's longest wait."""
    sql = "SELECT r.name FROM metrics m JOIN runs r ON r.id = m.run_id WHERE m.key = 'step:last'"
    waiting: dict[str, float] = {}
    ticks, longest = _BUSY_RUNS * _BUSY_S, 0.0
    began, cpu_before = time.monotonic(), cpu_seconds(daemon)
    with closing(api.open(db)) as index:
        for tick in range(ticks):
            time.sleep(max(began + tick / _BUSY_RUNS - time.monotonic(), 0))
            second, run = divmod(tick, _BUSY_RUNS)
            _append(tree / f"run_{run}/metrics.csv", STEPS + second)
            quiet, since = divmod(tick, ticks // _QUIET_RUNS)
            if since == 7 * quiet:  # at a different moment of the daemon's round each time
                _append(tree / f"run_{_BUSY_RUNS + quiet}/metrics.csv", STEPS)
                waiting[f"run_{_BUSY_RUNS + quiet}"] = time.monotonic()
            if waiting:
                longest = max(longest, time.monotonic() - min(waiting.values()))
                for each in index.sql(f"{sql} AND m.value = {STEPS}"):
                    waiting.pop(each["name"], None)
    return (cpu_seconds(daemon) - cpu_before) / (time.monotonic() - began), longest


def busy_daemon(space: Workspace) -> None:
    tree = space.folder / "busy"
    shutil.rmtree(tree, ignore_errors=True)
    write_runs(tree, "csv", _BUSY_RUNS + _QUIET_RUNS)
    db = space.index(tree)
    command = list(map(str, runlens(db, "sync", "--watch", "--format", "json")))
    write_csv(tree / "late", 0)  # so that the first pass has a line to print
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        assert daemon.stdout
        try:
            daemon.stdout.readline()
            share, longest = _log_beside(daemon.pid, tree, db)
            time.sleep(15)  # for the last rows to have their turn
        finally:
            daemon.terminate()
    _require_same_curves("live runs", db, curve_peers.pandas_curves("csv", tree))
    work = f"Daemon's CPU in a second, beside {_BUSY_RUNS} runs that log every second"
    within(work, share, "a core:", 1, 0.2)
    within("Another run's change in the index, at worst", longest, "their interval:", 1, 2)


def curve_index_size(space: Workspace) -> None:
    for form in WRITERS:
        tree = _tree(space, form)
        db = space.index(tree)
        runs = {run for run, key in _indexed_figures(db) if key == f"{KEYS[-1]}:mean"}
        require_equal("the runs with curves", runs, {path.name for path in tree.iterdir()})
        files = sum(path.stat().st_size for path in tree.rglob("*") if path.is_file())
        work = f"Index size, {_runs(space)} runs of {_NAMES[form]}"
        within(work, db.stat().st_size / 1e6, "its files", files / 1e6, 1.5, "MB")


def prepare(space: Workspace) -> None:
    for form in WRITERS:
        _tree(space, form)
    for size in (_large_size(space), _large_size(space) // 10, _SMALL_SIZE):
        _one_file(space, size)


PARTS = (
    *(event_files, text_files, appended_row, curve_memory),
    *(mean_and_band, busy_daemon, curve_index_size),
)
