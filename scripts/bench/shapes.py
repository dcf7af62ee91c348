"""Times awkward trees at a fifth of their size and at full size, to show non-linear costs."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bench.measuring import line, medians, remove_index, runlens, spell
from bench.workspace import Workspace
from make_tree import Record, TreeWriter

COLUMNS = ("Shape", "First sync", "Sync with nothing new", "Question")
_FRACTION = 5


def _run(
    writer: TreeWriter, path: Path, upstreams: Sequence[Path] = (), more: Record | None = None
) -> Path:
    lock = writer.record(writer.config(path), {}) | {"result": writer.result()} | (more or {})
    lock["lineage"] = {each.name: {"path": str(each)} for each in upstreams}
    writer.write(path, "run", "complete", lock)
    return path


def sweep(size: int, tree: Path) -> None:
    TreeWriter(0).sweep(tree / "first", size, {})


def chain(size: int, tree: Path) -> None:
    writer = TreeWriter(0)
    last = _run(writer, tree / "first")
    for number in range(1, size):
        last = _run(writer, tree / f"link_{number}", [last])


def diamonds(size: int, tree: Path) -> None:
    writer = TreeWriter(0)
    last = _run(writer, tree / "first")
    for number in range(size):
        sides = [_run(writer, tree / f"{side}_{number}", [last]) for side in ("left", "right")]
        last = _run(writer, tree / f"join_{number}", sides)


def children(size: int, tree: Path) -> None:
    writer = TreeWriter(0)
    parent = _run(writer, tree / "first")
    for number in range(size):
        _run(writer, tree / f"child_{number}", [parent])


def wide(size: int, tree: Path) -> None:
    writer = TreeWriter(0)
    for number in range(size):
        config = {f"p{at}": writer.rng.randrange(5) for at in range(500)}
        result = {f"m{at}": writer.rng.random() for at in range(200)}
        _run(writer, tree / f"run_{number}", more={"config": config, "result": result})


def siblings(size: int, tree: Path) -> None:
    writer = TreeWriter(0)
    for number in range(size):
        _run(writer, tree / f"run_{number}")


def tags(size: int, tree: Path) -> None:
    siblings(size, tree)
    messages = (f"Path: {tree}/run_{number}".encode() for number in range(size))
    commits = b"".join(
        b"commit refs/flexlock/tags/v%d\ncommitter bench <> 0 +0000\ndata %d\n%s\n"
        % (number, len(message), message)
        for number, message in enumerate(messages)
    )
    subprocess.run(["git", "init", "--quiet", tree], check=True)
    subprocess.run(["git", "-C", tree, "fast-import", "--quiet"], input=commits, check=True)


_SHAPES: list[tuple[str, Callable[[int, Path], None], int, str]] = [
    ("A sweep of {:,} tasks", sweep, 20_000, "tasks first"),
    ("A chain of {:,} runs", chain, 5_000, "lineage first"),
    ("A ladder of {:,} diamonds", diamonds, 50, "lineage first"),
    ("A run with {:,} children", children, 10_000, "lineage first"),
    ("{:,} runs of 500 params and 200 metrics", wide, 2_000, "group --by p0,p1"),
    ("{:,} sibling directories", siblings, 20_000, "ls"),
    ("{:,} git tags", tags, 1_000, "ls unneeded"),
]


def _measure(space: Workspace, tree: Path, question: str) -> list[float]:
    db = space.db_of(tree)
    first = medians([runlens(db, "sync", tree)], 1, partial(remove_index, db))
    rest = medians([runlens(db, "sync"), runlens(db, *question.split())], 3)
    return [timing.seconds for timing in (*first, *rest)]


def _trees(space: Workspace) -> Iterator[tuple[str, list[Path], str]]:
    """Each shape's title, its smaller and its larger tree, and its question."""
    for title, make, size, question in _SHAPES:
        size = max(size * space.medium // 10_000, _FRACTION)
        sizes = (size // _FRACTION, size)
        trees = [space.made(f"{make.__name__}-{n}", partial(make, n)) for n in sizes]
        yield title.format(size), trees, question


def prepare(space: Workspace) -> None:
    list(_trees(space))


def shapes(space: Workspace) -> None:
    for title, trees, question in _trees(space):
        part, whole = (_measure(space, tree, question) for tree in trees)
        cells = [f"{spell(b, 's')} ({b / a:.1f})" for a, b in zip(part, whole, strict=True)]
        line(title, *cells[:2], f"`{question}` {cells[2]}")
