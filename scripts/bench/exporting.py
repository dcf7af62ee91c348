"""What it costs to write out every run: time beside the first release, memory as the index grows."""

import csv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from pyarrow import parquet

from bench.checking import Row, require_equal, require_same_runs
from bench.measuring import RELEASE, Timing, faster, medians, release, runlens, within
from bench.workspace import Workspace

_TRIES = (1, 3, 1)  # the middle-sized index, the large one, and the first release's


def _indexes(space: Workspace) -> list[Path]:
    return [space.index(space.tree(runs)) for runs in (space.medium, space.large)]


def _memory(space: Workspace, what: str, medium: Timing, large: Timing) -> None:
    work = f"Peak memory of {what}, {space.large:,} runs"
    within(work, large.peak_mib, f"at {space.medium:,}:", medium.peak_mib, 2, "MiB")


def _export(space: Workspace, form: str, read: Callable[[Path], list[Row]]) -> None:
    indexes = [*_indexes(space), space.release_index(space.tree(space.large))]
    with TemporaryDirectory(dir=space.folder) as out:
        files = [Path(out, f"{whose}.{form.lower()}") for whose in ("medium", "ours", "theirs")]
        commands = [
            program(db, "export", "-o", file)
            for program, db, file in zip((runlens, runlens, release), indexes, files, strict=True)
        ]
        medium, ours, theirs = medians(commands, _TRIES)
        require_same_runs(f"an export as {form}", read(files[1]), read(files[2]))
    faster(f"`export` as {form}, {space.large:,} runs", ours.seconds, RELEASE, theirs.seconds, 4)
    _memory(space, f"an export as {form}", medium, ours)


def _read_csv(file: Path) -> list[Row]:
    with open(file, newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def export_csv(space: Workspace) -> None:
    _export(space, "CSV", _read_csv)


def export_parquet(space: Workspace) -> None:
    _export(space, "Parquet", lambda file: parquet.read_table(file).to_pylist())


def export_views(space: Workspace) -> None:
    with TemporaryDirectory(dir=space.folder) as out:
        commands = [runlens(db, "export", "--views", "-o", out) for db in _indexes(space)]
        _memory(space, "an export of every view", *medians(commands, 1))


def ls_json(space: Workspace) -> None:
    words, released = ("ls", "--format", "json"), space.release_index(space.tree(space.large))
    commands = [*(runlens(db, *words) for db in _indexes(space)), release(released, *words)]
    medium, ours, theirs = medians(commands, _TRIES)
    work, answers = f"`ls -f json`, {space.large:,} runs", (ours.json(), theirs.json())
    require_same_runs(work, *answers)
    require_equal(
        f"the order of {work}", *([row["started_at"] for row in rows] for rows in answers)
    )
    faster(work, ours.seconds, RELEASE, theirs.seconds, 4)
    _memory(space, "`ls -f json`", medium, ours)


PARTS = (export_csv, export_parquet, export_views, ls_json)
