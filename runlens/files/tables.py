"""Reads a table of someone else's SQLite file, so briefly that its writers never notice."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from runlens.files import stamps
from runlens.files.limits import MAX_DATABASE_BYTES, BadInputError, BusyInputError, require_file
from runlens.model.hashing import blake2b

_PATIENCE_S = 0.5
_COPY_TRIES = 3
_SIDE_FILES = ("-wal", "-journal")

Row = dict[str, Any]


class TableRef(NamedTuple):
    path: str
    table: str
    key_column: str


@dataclass(slots=True)
class TableCopy:
    """A table's rows by key, in their stored order, and the file's stamp from just before."""

    stamp: int
    rows: dict[str, Row]
    _row_stamps: dict[str, int] = field(default_factory=dict)

    def row_stamp(self, key: str) -> int:
        if key not in self.rows:
            return stamps.ABSENT
        if key not in self._row_stamps:
            content = "\x1f".join(map(str, self.rows[key].values())).encode()
            digest = blake2b(content, digest_size=7).digest()
            self._row_stamps[key] = int.from_bytes(digest)
        return self._row_stamps[key]

    def row_stamps(self) -> dict[str, int]:
        return {key: self.row_stamp(key) for key in self.rows}


def database_stamp(path: str, *, to_keep: bool = False) -> int:
    """One stamp for a database and its side files, since a WAL commit changes only `-wal`."""
    found: list[int] = []
    for name in (path, *(path + suffix for suffix in _SIDE_FILES)):
        try:
            info = os.stat(name)
        except (OSError, ValueError) as error:
            if not found:
                return stamps.failure_stamp(error)
            continue
        found.append(stamps.trusted_stamp(info) if to_keep else stamps.stamp_of(info))
    return stamps.combine(found)


def read_table(ref: TableRef) -> TableCopy | None:
    """The whole table, or None if the file is absent."""
    stamp = database_stamp(ref.path, to_keep=True)
    if stamp == stamps.ABSENT:
        return None
    with as_bad_input():
        try:
            columns, rows = _fetch_safely(ref)
        except FileNotFoundError:
            return None
    if ref.key_column not in columns:
        raise BadInputError(f"its table {ref.table} has no column {ref.key_column}")
    key = columns.index(ref.key_column)
    return TableCopy(stamp, {str(row[key]): dict(zip(columns, row, strict=True)) for row in rows})


@contextmanager
def as_bad_input() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInputError(error.strerror or str(error)) from None
    except sqlite3.Error as error:
        if _error_name(error).startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise BusyInputError("locked by a writer; it will be read on the next pass") from None
        raise BadInputError(f"not a readable SQLite database: {error}") from None


def _error_name(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")


def connect(path: str, options: str) -> sqlite3.Connection:
    uri = f"file:{quote(os.fsencode(path))}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=_PATIENCE_S, check_same_thread=False)


def is_in_wal_mode(path: str) -> bool:
    with open(path, "rb", buffering=0) as file:
        header = file.read(20)
    if not header:
        raise BusyInputError("the file is empty, as it is while being created")
    return header[18:20] == b"\2\2"


def needs_rollback(error: sqlite3.Error) -> bool:
    """Whether a killed writer left a journal that SQLite must roll back before reading.

    That would write to the user's file, so it is done on a copy.
    """
    return _error_name(error).startswith("SQLITE_READONLY")


def _fetch_safely(ref: TableRef) -> tuple[list[str], list[Any]]:
    require_file(os.stat(ref.path), MAX_DATABASE_BYTES)
    # Even a read-only connection to a WAL database leaves files beside it.
    if not is_in_wal_mode(ref.path):
        try:
            return _fetch(ref.path, ref.table, "ro")
        except sqlite3.OperationalError as error:
            if not needs_rollback(error):
                raise
    with private_copy(ref.path) as copy:
        return _fetch(copy, ref.table, "rw")


@contextmanager
def private_copy(path: str) -> Iterator[str]:
    for _ in range(_COPY_TRIES):
        with tempfile.TemporaryDirectory(prefix="runlens-") as folder:
            copy = os.path.join(folder, "copy.db")
            before = database_stamp(path)
            shutil.copyfile(path, copy)
            for suffix in _SIDE_FILES:
                with suppress(FileNotFoundError):
                    shutil.copyfile(path + suffix, copy + suffix)
            if database_stamp(path) == before:
                yield copy
                return
    raise BusyInputError("changed each time it was copied; it will be read on the next pass")


def _fetch(path: str, table: str, mode: str) -> tuple[list[str], list[Any]]:
    with closing(connect(path, f"mode={mode}")) as connection:
        kinds = dict(connection.execute("SELECT name, type FROM sqlite_master").fetchall())
        if kinds.get(table) != "table":  # a view is refused, since its query might never end
            raise BadInputError(f"has no table named {table}")
        try:
            cursor = connection.execute(f'SELECT * FROM "{table}"')
            rows = cursor.fetchall()
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
            connection.text_factory = lambda data: data.decode(errors="backslashreplace")
            cursor = connection.execute(f'SELECT * FROM "{table}"')
            rows = cursor.fetchall()
        return [column[0] for column in cursor.description], rows
