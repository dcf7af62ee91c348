"""Reads an index in a SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any

from runlens.model.errors import IndexBusyError, RunlensError
from runlens.model.natural import natural_key
from runlens.store.dialect import SQLITE
from runlens.store.location import Location
from runlens.store.reading import Lookup, Params, ReadConnection, Stream
from runlens.store.revisions import known_revision, no_index
from runlens.store.sqlite.aggregates import Correlation, Median, Percentile, StandardDeviation
from runlens.store.sqlite.file import damaged, explain, explained, is_ours, open_file

_READING = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
_READING_PRAGMAS = frozenset(
    {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"}
    | {"integrity_check", "quick_check"}
)
_SETTINGS = frozenset({"journal_mode", "page_count", "page_size", "application_id"})
_MOST_MAPPED, _PAGE = 2**30, 4096  # bytes
_REFUSED = "only reading is allowed: `sql` refuses writes, ATTACH, VACUUM and setting a PRAGMA"


def revision_of(location: Location, *, must_exist: bool = False) -> str | None:
    """The index's revision, or None if there is no index yet. Any other file is refused as it is."""
    path = location.target
    if not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path)):
        if must_exist:
            raise no_index(location)
        return None
    if not os.path.isfile(path) or not is_ours(location):
        raise RunlensError(
            f"{location} is not a runlens index: give --db another path. If it was one, "
            "`runlens rebuild` recovers it, or else `runlens rebuild --force ROOT`"
        )
    with closing(SqliteReadConnection(location)) as database:
        try:
            return known_revision(database.value("SELECT version_num FROM rl_version"), location)
        except sqlite3.OperationalError as error:
            raise damaged(location, error) from None


@lru_cache(maxsize=4096)  # a param's few values come again and again
def _natural(text: str | None) -> str | None:
    return text and natural_key(text)


class SqliteReadConnection(ReadConnection):
    dialect = SQLITE

    def __init__(self, location: Location) -> None:
        self.location = location
        self._frozen = False
        with explained(location):
            self._identity = self._file_identity()
            self.connection = self._open()
        self.connection.create_aggregate("stddev", 1, StandardDeviation)  # type: ignore[arg-type]
        self.connection.create_aggregate("median", 1, Median)  # type: ignore[arg-type]
        self.connection.create_function("rl_natural", 1, _natural, deterministic=True)
        self.connection.create_aggregate("corr", 2, Correlation)  # type: ignore[arg-type]
        self.connection.create_aggregate("percentile", 2, Percentile)  # type: ignore[arg-type]
        self._lookups: list[Mapping[int, float]] = []
        held = self._lookups
        self.connection.create_function("rl_has", 2, lambda at, id: id in held[at])
        self.connection.create_function("rl_number", 2, lambda at, id: held[at].get(id))
        # Signal handlers run only while Python code does, so a long query needs this for Ctrl-C.
        self.connection.set_progress_handler(lambda: None, 200_000)

    def _open(self) -> sqlite3.Connection:
        path = self.location.target
        connection = open_file(path, "mode=ro")
        try:
            # In a larger file, a question's pages lie so far apart that reading them is quicker.
            if connection.execute("PRAGMA page_count").fetchone()[0] <= _MOST_MAPPED // _PAGE:
                connection.execute(f"PRAGMA mmap_size = {_MOST_MAPPED}")
        except sqlite3.Error as error:
            connection.close()
            lacks_wal = error.sqlite_errorname in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN")
            if not lacks_wal or os.path.exists(path + "-wal"):
                raise
            # Another program removed the WAL files, and this account cannot make them. No sync is
            # running, so the file is read as it lies, and checked afterwards for having moved.
            self._frozen = True
            self._identity = self._file_identity()
            return open_file(path, "immutable=1")
        return connection

    def _file_identity(self) -> tuple[int, ...]:
        try:
            info = os.stat(self.location.target)
        except OSError:
            return ()
        return (info.st_ino, info.st_mtime_ns) if self._frozen else (info.st_ino,)

    def is_current(self) -> bool:
        return not self._frozen and self._identity == self._file_identity()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_INTERRUPT":
                raise KeyboardInterrupt from None
            raise explain(error, self.location) or error from None
        if self._frozen and self._identity != self._file_identity():
            raise IndexBusyError(f"{self.location} changed while it was read: ask again")

    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        with self._guarded():
            return self.connection.execute(sql, params or {}).fetchall()

    def stream(self, sql: str, params: Params | Sequence[Any] | None = None) -> Stream:
        with self._guarded():
            cursor = self.connection.execute(sql, params or {})
        return [column[0] for column in cursor.description or ()], self._drain(cursor)

    def _drain(self, cursor: sqlite3.Cursor) -> Iterator[Sequence[Any]]:
        with self._guarded():
            while rows := cursor.fetchmany(256):
                yield from rows

    def stream_untrusted(self, sql: str, params: Params | Sequence[Any]) -> Stream:
        # `mode=ro` alone would let ATTACH and VACUUM INTO write other files.
        self.connection.set_authorizer(_allow_reading)
        try:
            with _as_query_error():
                columns, rows = self.stream(sql, params)
        finally:
            self.connection.set_authorizer(None)

        def checked() -> Iterator[Sequence[Any]]:
            with _as_query_error():
                yield from rows

        return columns, checked()

    def tables_read(self, sql: str, params: Params | Sequence[Any]) -> set[str]:
        tables = set()

        def note(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ and name:
                tables.add(name)
            return _allow_reading(action, name, argument)

        self.connection.set_authorizer(note)
        try:
            with _as_query_error():
                list(self.stream(f"EXPLAIN {sql}", params)[1])
        finally:
            self.connection.set_authorizer(None)
        return tables

    def lookup(self, numbers: Mapping[int, float]) -> Lookup:
        at = len(self._lookups)
        self._lookups.append(numbers)
        return lambda id, _: (f"rl_has({at}, {id})", f"rl_number({at}, {id})")

    @contextmanager
    def one_state(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN")
        try:
            yield
        finally:
            self._lookups.clear()
            self.connection.rollback()

    def back_up(self, path: str) -> None:
        """Copy the index, page by page, into an empty file."""
        with explained(Location(path)), closing(open_file(path, "mode=rw")) as copy:
            self.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = delete")

    def holds_up_writers(self) -> bool:
        return bool(self.value("PRAGMA journal_mode") != "wal")

    def verify(self) -> None:
        verdict = self.value("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise damaged(self.location, verdict.splitlines()[-1])

    def interrupt(self) -> None:
        self.connection.interrupt()

    def spare_memory(self) -> None:
        self.connection.execute("PRAGMA mmap_size = 0")

    def close(self) -> None:
        self.connection.close()


def _allow_reading(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        allowed = pragma in _READING_PRAGMAS or (pragma in _SETTINGS and argument is None)
    else:
        # SQLite asks this when it first sets up json_each() and the like; nothing is written.
        sets_up_function = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
        allowed = action in _READING or sets_up_function
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


@contextmanager
def _as_query_error() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OverflowError, ValueError) as error:
        if "user-defined aggregate" in str(error):  # no other aggregate of ours raises
            raise RunlensError("the query failed: percentile(x, p) takes p from 0 to 100") from None
        refused = any(
            words in str(error) for words in ("authoriz", "cannot modify", "not be modif")
        )
        raise RunlensError(_REFUSED if refused else f"the query failed: {error}") from None
