"""Carries the user's tables from an index file, which may be damaged, into a rebuilt one."""

from __future__ import annotations

import mmap
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from runlens.store import schema
from runlens.store.location import Location
from runlens.store.revisions import known_revision
from runlens.store.roots import RootOptions
from runlens.store.sqlite.file import is_ours, open_file
from runlens.store.sqlite.writing import SqliteWriteConnection
from runlens.store.tables import Table

_PAGE = 4096
_PAGE_COUNT = slice(28, 32)  # where the file's header holds it
_SKIP = 50  # how many rows to jump at a damaged page
# A table's record in sqlite_master: its type, its name twice, its first page, and its SQL.
_TABLE_RECORD = re.compile(rb"table(rl_\w+|sqlite_sequence)\1(.{1,4}?)CREATE TABLE", re.S)

Row = dict[str, Any]


@dataclass
class Salvage:
    rows: dict[Table, list[Row]] = field(default_factory=dict)  # of each of the user's tables
    statuses: dict[tuple[int, str], str] | None = None  # by root and name, if all could be read
    last_ids: dict[str, int] = field(default_factory=dict)  # by table
    lost: list[str] = field(default_factory=list)

    @property
    def roots(self) -> list[Row]:
        return self.rows.get(schema.root, [])

    def last_id(self, table: Table) -> int:
        """The highest number that the table gave out, as far as can be told."""
        column = "run_id" if table is schema.run else table.first
        tables = self.rows if table is schema.run else [table]
        used = (row.get(column) for each in tables for row in self.rows.get(each, ()))
        return max([self.last_ids.get(table.name, 0), *(n for n in used if isinstance(n, int))])


def salvage(location: Location) -> Salvage:
    found = Salvage()
    if os.path.isfile(location.target) and os.path.getsize(location.target):
        with suppress(sqlite3.Error):
            if is_ours(location):
                found = _read(location.target, location)
        if not found.roots:
            with suppress(sqlite3.Error), _with_new_first_page(location.target) as copy:
                found = _read(copy, location)
    return found


def restore(connection: SqliteWriteConnection, old: Salvage) -> None:
    """Fills an empty index with the user's rows, before its first sync."""
    for table, rows in old.rows.items():
        connection.insert(table, rows)
    # An id is never reused, so a script that kept one cannot come upon another run.
    for table in (schema.run, schema.root, schema.change):
        connection.continue_ids(table, old.last_id(table))
    connection.execute("UPDATE rl_root SET readers = NULL, synced_at = NULL, available = 1")


def tie_to_new_runs(connection: SqliteWriteConnection) -> None:
    """Gives each of the user's rows the id that its run has after the rebuild."""
    # Marks have no `root_id`, and each pass binds them.
    for name in (t.name for t in schema.USER_TABLES if {"run_id", "root_id"} <= t.columns.keys()):
        connection.execute(
            f"UPDATE {name} SET run_id = (SELECT r.id FROM rl_run r "
            f"WHERE r.root_id = {name}.root_id AND r.name = {name}.name)"
        )


@contextmanager
def _with_new_first_page(path: str) -> Iterator[str]:
    """A copy of the file with a new header and list of tables, for one whose own are damaged."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pages = {name.decode(): int.from_bytes(page) for name, page in _TABLE_RECORD.findall(data)}
    with tempfile.TemporaryDirectory(prefix="runlens-") as folder:
        copy = os.path.join(folder, "copy.db")
        with closing(open_file(copy, "mode=rwc")) as empty:
            empty.execute(f"PRAGMA page_size = {_PAGE}")
            empty.execute("CREATE TABLE rl_version (version_num)")
            for table in (*schema.USER_TABLES, schema.run):
                empty.execute(table.sqlite_table())
            empty.execute("PRAGMA writable_schema = ON")
            for (name,) in empty.execute("SELECT name FROM sqlite_master").fetchall():
                if name in pages:
                    statement = "UPDATE sqlite_master SET rootpage = ? WHERE name = ?"
                    empty.execute(statement, (pages[name], name))
                else:
                    empty.execute("DELETE FROM sqlite_master WHERE name = ?", (name,))
        with open(copy, "rb") as file:
            page = bytearray(file.read(_PAGE))
        page[_PAGE_COUNT] = bytes(4)  # zero makes SQLite go by the file's size
        shutil.copyfile(path, copy)
        with open(copy, "r+b") as damaged:
            damaged.write(page)
        yield copy


def _read(path: str, location: Location) -> Salvage:
    found = Salvage()
    with closing(open_file(path, "mode=ro")) as old:
        old.text_factory = lambda data: data.decode(errors="replace")
        old.row_factory = sqlite3.Row
        old.execute("PRAGMA writable_schema = ON")  # tolerates a file that is cut short
        for (revision,) in _rows(old, "SELECT version_num FROM rl_version")[0]:
            known_revision(revision, location)
        found.last_ids = dict(_rows(old, "SELECT name, seq FROM sqlite_sequence")[0])
        runs, are_whole = _rows(old, "SELECT root_id, name, status FROM rl_run")
        if are_whole:
            found.statuses = {(root, name): status for root, name, status in runs}
        for table in schema.USER_TABLES:
            found.rows[table], are_whole = _read_table(
                old, table, found.last_ids.get(table.name, 0)
            )
            is_safe = are_whole or table is schema.mark  # marks have a file of their own
            found.lost += [] if is_safe else [f"some of {table.called}"]
    return found


def _read_table(old: sqlite3.Connection, table: Table, last: int) -> tuple[list[Row], bool]:
    """The sound rows of a numbered table, jumping over damage, and whether those were all."""
    number, after = table.first, 0
    kept: list[Row] = []
    has_all = True
    while True:
        statement = f"SELECT * FROM {table.name} WHERE {number} > {after:d} ORDER BY {number}"
        rows, are_whole = _rows(old, statement)
        for row in map(dict, rows):
            if _is_sound(table, row) and row[number] > after:
                kept.append(row)
                after = row[number]
            else:
                has_all = False
        if are_whole:
            return kept, has_all
        has_all, after = False, after + _SKIP
        if after >= last:
            return kept, False


def _is_sound(table: Table, row: Row) -> bool:
    for column in (column for column in table.columns.values() if not column.nullable):
        if not isinstance(row.get(column.name), column.kind.python_type):
            return False
    if table is schema.root:
        try:
            RootOptions.from_json(row["options"])
        except (ValueError, TypeError):
            return False
    return True


def _rows(old: sqlite3.Connection, statement: str) -> tuple[list[Any], bool]:
    """The rows up to any damage, and whether that was all."""
    rows = []
    try:
        for row in old.execute(statement):
            rows.append(row)
    except sqlite3.DatabaseError:
        return rows, False
    return rows, True
