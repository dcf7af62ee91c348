"""Fails unless slow_disk.c delays every way to a file below `SLOW_ROOT`, and none outside it.

Usage: slow_disk_probe.py FILE, for an SQLite database below the root.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path

_DELAY_S, _TRIES = 0.0005, 20


def _least_seconds(reach: Callable[[], object]) -> float:
    """A busy machine can only lengthen a try, so the shortest one shows the delay."""
    times = []
    for _ in range(_TRIES):
        began = time.perf_counter()
        reach()
        times.append(time.perf_counter() - began)
    return min(times)


def main(file: Path) -> None:
    os.chdir(file.parent)
    folder = os.open(".", os.O_RDONLY)
    ways: dict[str, Callable[[], object]] = {
        "stat": file.stat,
        "lstat": file.lstat,
        "a missing file": lambda: os.path.exists("missing/file"),
        "a relative stat": lambda: os.stat(file.name),
        "a stat by descriptor": lambda: os.stat(file.name, dir_fd=folder),
        "access": lambda: os.access(file, os.R_OK),
        "open": lambda: file.open("rb").close(),
        "an open by descriptor": lambda: os.close(os.open(file.name, os.O_RDONLY, dir_fd=folder)),
        "a listing": lambda: os.scandir().close(),
        "a listing by descriptor": lambda: os.scandir(folder).close(),
        "SQLite": lambda: sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True).close(),
    }
    if missed := [way for way, reach in ways.items() if _least_seconds(reach) < _DELAY_S]:
        raise SystemExit(f"the slow disk does not delay {', '.join(missed)}")
    if _least_seconds(Path(os.environ["SLOW_ROOT"]).parent.stat) >= _DELAY_S:
        raise SystemExit("the slow disk delays what is outside its root")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
