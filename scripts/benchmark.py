"""Measure runlens beside its peers and the floors, and print the tables of docs/performance.md.

`make bench` runs this in an environment that has the peers. A part fails if two answers differ; the
other parts still run, and the exit status is then 1.
"""

import argparse
import os
import platform
import sqlite3
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import runlens
from bench import asking, browsing, curves, every_run, exporting, server, shapes, syncing
from bench.measuring import BASELINE, Failure, heading, line
from bench.million import million
from bench.slow_disk import slow_disk
from bench.workspace import Workspace

Part = Callable[[Workspace], None]
PEERS = ("flexlock", "mlflow", "signac", "duckdb", "pandas", "tensorboard-data-server")


class Table(NamedTuple):
    title: str
    parts: Sequence[Part]
    columns: Sequence[str] = ("Work", "runlens", "Beside", "Ratio", "Target")


TABLES = {
    "syncs": Table("Syncs", (*syncing.PARTS, server.postgresql)),
    "slow_disk": Table("A slow disk", [slow_disk]),
    "questions": Table("Everyday questions", asking.PARTS),
    "every_run": Table("Questions about every run", every_run.PARTS),
    "exports": Table("Exports", exporting.PARTS),
    "curves": Table("Curves", curves.PARTS),
    "pages": Table("Pages", [browsing.first_page]),
    "shapes": Table("Awkward shapes", [shapes.shapes], shapes.COLUMNS),
    "million": Table("A million runs", [million]),
}


def parse_arguments() -> argparse.Namespace:
    known = "; ".join(
        name if len(parts) == 1 else f"{name} ({', '.join(part.__name__ for part in parts)})"
        for name, (_, parts, _) in TABLES.items()
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all but the last of: {known}")
    parser.add_argument("--runs", type=int, default=10_000, help="in the middle-sized tree")
    parser.add_argument(
        "--folder", type=Path, default=Path(".bench"), help="for the trees and stores of one --runs"
    )
    parser.add_argument(
        "--keep-indexes",
        action="store_true",
        help="reuse the indexes that an earlier run made, and the times of their first syncs",
    )
    parser.add_argument(
        "--prepare",
        action="store_true",
        help="make the trees and the peers' stores for the default parts, and measure nothing",
    )
    arguments = parser.parse_args()
    names = {*TABLES, *(part.__name__ for table in TABLES.values() for part in table.parts)}
    if unknown := set(arguments.parts) - names:
        parser.error(f"no part is called {min(unknown)}")
    if arguments.runs < 100:
        parser.error("--runs must be at least 100")
    return arguments


def prepare(space: Workspace) -> None:
    space.tree(space.small)
    for tool in ("signac", "MLflow"):
        space.store(tool)
    space.release_index(space.tree(space.large))
    server.other_tree(space)
    shapes.prepare(space)
    space.tree_with_checkpoints()
    curves.prepare(space)


def succeeds(part: Part, space: Workspace) -> bool:
    began = time.monotonic()
    try:
        part(space)
    except Failure as failure:
        print(failure, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    else:
        return True
    finally:
        print(f"{part.__name__} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return False


def main() -> None:
    arguments = parse_arguments()
    space = Workspace(arguments.folder, arguments.runs, arguments.keep_indexes)
    if arguments.prepare:
        sys.exit(0 if succeeds(prepare, space) else 1)
    chosen = set(arguments.parts) or TABLES.keys() - {"million"}
    if "million" in chosen:
        # Linking changes the ctimes in the large tree, so it comes before any index of that.
        space.linked_tree()
    print(f"measuring {Path(runlens.__file__).parent} beside {BASELINE}", file=sys.stderr)
    print(
        f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}",
        f"SQLite {sqlite3.sqlite_version}",
        *(f"{name} {version(name)}" for name in PEERS),
        sep=", ",
    )
    failed = []
    for name, table in TABLES.items():
        parts = [part for part in table.parts if {name, part.__name__} & chosen]
        if parts:
            heading(table.title, table.columns)
        for part in parts:
            if not succeeds(part, space):
                failed.append(part.__name__)
                line(f"`{part.__name__}` **failed**", *[""] * (len(table.columns) - 1))
    if failed:
        sys.exit(f"these parts failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
