"""What `export` and `curves` share in writing a file that the user names."""

from __future__ import annotations

import os

from runlens.answers.rows import TypedStream
from runlens.model.errors import UsageError
from runlens.render.data import WRITERS
from runlens.store.location import Location
from runlens.system.atomic import replacing

TABLE_FORMATS = (*sorted(WRITERS), "parquet")
_OTHER_ENDINGS = {"ndjson": "jsonl", "pq": "parquet", "db": "sqlite", "sqlite3": "sqlite"}


def format_by_ending(path: str) -> str:
    """The format that the file's name asks for, which the caller may not be able to write."""
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    return _OTHER_ENDINGS.get(ending, ending)


def refuse_the_index(path: str, index: Location) -> None:
    if os.path.realpath(path) == index.target:
        raise UsageError(f"{path} is the index itself: write to another file")


def write_table(table: TypedStream, path: str, format: str) -> None:
    with replacing(path) as draft:
        if format == "parquet":
            from runlens.render.parquet import write_parquet

            write_parquet(draft, table)
        else:
            with open(draft, "w", encoding="utf-8", newline="") as out:
                WRITERS[format](out, table.columns, table.batches)
