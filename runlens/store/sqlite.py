"""An index in a SQLite file: recognising one, and reading it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

from runlens.errors import IndexBusyError, IndexDamagedError, RunlensError
from runlens.store.aggregates import Median, StandardDeviation
from runlens.store.database import Database, Params, Stream, known_revision, no_index
from runlens.store.dialect import SQLITE
from runlens.store.location import Location

APPLICATION_ID = int.from_bytes(b"RunL")
BUSY_TIMEOUT_S = 30

_READING = frozenset(
    {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
)
_READING_PRAGMAS = frozenset(
    {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"}
    | {"integrity_check", "quick_check"}
)
_SETTINGS = frozenset({"journal_mode", "page_count", "page_size", "application_id"})
_REFUSED = "only reading is allowed: `sql` refuses writes, ATTACH, VACUUM and setting a PRAGMA"


def open_file(path: str, options: str) -> sqlite3.Connection:
    uri = f"file:{quote(os.fsencode(path))}?{options}"
    return sqlite3.connect(
        uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
    )


def _damaged(location: Location, cause: object) -> IndexDamagedError:
    return IndexDamagedError(f"{location} is damaged ({cause}): run `runlens rebuild`")


def explain(error: BaseException, location: Location) -> RunlensError | None:
    """The error in a user's terms, if it is the index's state and no bug of ours."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table: rl_" in str(
        error
    ).replace("main.", ""):
        return _damaged(location, error)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return IndexBusyError(f"{location} is locked by another program: try again later")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return RunlensError(
            f"{location}: {error}. Its disk may be full: make room and try again; nothing is lost"
        )
    if name == "SQLITE_READONLY_ROLLBACK":
        return RunlensError(f"a sync of {location} was cut short: `runlens sync` recovers it")
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        return RunlensError(f"{location}: {error}. Check its permissions, and its folder's")
    return None


@contextmanager
def explained(location: Location) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(error, location) or error from None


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
    with closing(SqliteDatabase(location)) as database:
        try:
            return known_revision(database.value("SELECT version_num FROM rl_version"), location)
        except sqlite3.OperationalError as error:
            raise _damaged(location, error) from None


def is_ours(location: Location) -> bool:
    # `immutable` leaves no file beside a stranger's database. A plain open() would, on closing,
    # drop every lock that this process holds on the file.
    with explained(location), closing(open_file(location.target, "immutable=1")) as connection:
        try:
            connection.execute("PRAGMA writable_schema = ON")  # tolerates a file that is cut short
            return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                return False
            raise


class SqliteDatabase(Database):
    dialect = SQLITE

    def __init__(self, location: Location) -> None:
        self.location = location
        self._frozen = False
        with explained(location):
            self._identity = self._file_identity()
            self.connection = self._open()
        self.connection.create_aggregate("stddev", 1, StandardDeviation)  # type: ignore[arg-type]
        self.connection.create_aggregate("median", 1, Median)  # type: ignore[arg-type]
        # Signal handlers run only when Python does, so this is what lets Ctrl-C in.
        self.connection.set_progress_handler(lambda: None, 200_000)

    def _open(self) -> sqlite3.Connection:
        path = self.location.target
        connection = open_file(path, "mode=ro")
        try:
            connection.execute("PRAGMA mmap_size = 1073741824")
            connection.execute("PRAGMA schema_version")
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

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN")
        try:
            yield
        finally:
            self.connection.rollback()

    def copy_to(self, path: str) -> None:
        with explained(Location(path)), closing(open_file(path, "mode=rw")) as copy:
            self.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = delete")

    def verify(self) -> None:
        verdict = self.value("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise _damaged(self.location, verdict.splitlines()[-1])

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
        refused = any(
            words in str(error) for words in ("authoriz", "cannot modify", "not be modif")
        )
        raise RunlensError(_REFUSED if refused else f"the query failed: {error}") from None
