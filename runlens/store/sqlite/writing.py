"""Opens a SQLite index for writing: takes its lock, creates or migrates it, and picks its journal."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import (
    ExitStack,
    closing,
    contextmanager,
    suppress,
)
from itertools import chain, islice
from typing import Any

from runlens.model.errors import RunlensError
from runlens.store import schema
from runlens.store.location import FOLDER, MARKS_FILE, Location
from runlens.store.reading import Params, ReadConnection
from runlens.store.revisions import REVISIONS
from runlens.store.sqlite.beacons import SYNCING, Beacon
from runlens.store.sqlite.file import APPLICATION_ID, explained, is_ours, open_file
from runlens.store.sqlite.lock import writer_lock
from runlens.store.sqlite.reading import SqliteReadConnection, revision_of
from runlens.store.tables import Table
from runlens.store.views import VIEWS
from runlens.store.writing import ValueRows, WriteConnection
from runlens.system.mounts import network_file_system

SIDE_FILES = ("-wal", "-shm", "-journal")
_BOUND_AT_ONCE = 900
_COPIED_AT_ONCE = 10_000
_FEWEST_LOG_PAGES, _MOST_LOG_PAGES = 1000, 64_000


class SqliteWriteConnection(WriteConnection):
    def __init__(self, driver: sqlite3.Connection, location: Location) -> None:
        self.driver, self.location = driver, location

    def execute(self, sql: str, params: Params | None = None) -> None:
        self.driver.execute(sql, params or {}).close()

    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        return list(self.driver.execute(sql, params or {}).fetchall())

    def _each(self, sql: str, rows: ValueRows) -> None:
        if rows:
            self.driver.executemany(sql, rows)

    def insert_values(self, table: Table, columns: Sequence[str], rows: ValueRows) -> None:
        # Putting many rows in one statement saves two fifths of the time. OR FAIL spares each
        # statement a journal of its own, which is needless because any failure rolls all back.
        head = f"INSERT OR FAIL INTO {table.name} ({','.join(columns)}) VALUES "
        marks = f"({','.join('?' * len(columns))})"
        size = _BOUND_AT_ONCE // len(columns)
        whole = len(rows) - len(rows) % size
        groups = [tuple(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size)]
        self._each(head + ",".join([marks] * size), groups)
        self._each(head + marks, rows[whole:])

    def new_ids(self, table: Table, count: int) -> Sequence[int]:
        last = self.value(
            "SELECT seq FROM sqlite_sequence WHERE name = :name", {"name": table.name}
        )
        return range((last or 0) + 1, (last or 0) + 1 + count)

    def continue_ids(self, table: Table, last: int) -> None:
        """Have the table's next number follow this one."""
        params = {"name": table.name, "last": last}
        self.execute("DELETE FROM sqlite_sequence WHERE name = :name", params)
        self.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :last)", params)

    @contextmanager
    def root_lock(self, root_id: int, path: str) -> Iterator[None]:
        """A file has one writer for all its roots, so this only lets readers see the work."""
        with closing(Beacon(self.location, SYNCING)) as beacon:
            beacon.light()
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # A read that later turns into a write would fail at once, whatever the busy timeout.
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self._size_log()
            self.execute("COMMIT")
        except BaseException:
            self.driver.rollback()
            raise

    def _size_log(self) -> None:
        """The log is copied back when it is a quarter of the index. A small sync then has little left
        to copy once its workers are done, and a large one copies each page less often.
        """
        (pages,) = self.driver.execute("PRAGMA page_count").fetchone()
        most = min(max(pages // 4, _FEWEST_LOG_PAGES), _MOST_LOG_PAGES)
        self.driver.execute(f"PRAGMA wal_autocheckpoint = {most:d}").close()


@contextmanager
def open_file_for_writing(
    location: Location, create: bool, patience_s: float
) -> Iterator[SqliteWriteConnection]:
    path = location.target
    if os.path.isfile(path + "-journal") and os.path.isfile(path) and is_ours(location):
        # Only a connection that may write can roll back what a killed sync left.
        with explained(location), closing(open_file(path, "mode=rw")) as recovery:
            recovery.execute("PRAGMA schema_version")
    if revision_of(location, must_exist=not create) is None:
        make_folder(location)
    with writer_lock(location, patience_s):
        if revision_of(location) is None:
            create_index(location)
        with open_unlocked(location) as connection:
            yield connection


@contextmanager
def open_unlocked(location: Location) -> Iterator[SqliteWriteConnection]:
    """For a caller that holds the lock, or owns the file alone."""
    outdated = revision_of(location) != REVISIONS[-1]
    with ExitStack() as after_closing, _connect(location.target, location) as connection:
        if outdated:
            from runlens.store.migrate import migrate_file

            migrate_file(connection.driver, connection.transaction())
        if _choose_journal(connection, location) == "wal":
            # SQLite removes the WAL files when the last connection closes, unless that one is
            # read-only. An account that cannot write the folder needs them, so one closes last.
            after_closing.enter_context(closing(SqliteReadConnection(location)))
            yield connection
            connection.execute("PRAGMA busy_timeout = 0")  # a long query does not hold us up
            connection.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            yield connection


def _choose_journal(connection: WriteConnection, location: Location) -> str:
    """WAL needs memory that is shared on one host, so a network disk gets the rollback journal."""
    wanted = "delete" if network_file_system(location.target) else "wal"
    mode = str(connection.value(f"PRAGMA journal_mode = {wanted}"))
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")
    connection.execute("PRAGMA cache_size = -32768")
    return mode


@contextmanager
def _connect(path: str, location: Location) -> Iterator[SqliteWriteConnection]:
    with explained(location), closing(open_file(path, "mode=rwc")) as driver:
        yield SqliteWriteConnection(driver, location)


def _create_from_declarations(connection: WriteConnection) -> None:
    """Makes a new index as the migrations would, without the time that Alembic takes to load."""
    for table in schema.TABLES.values():
        for statement in (table.sqlite_table(), *table.sqlite_indexes()):
            connection.execute(statement)
    connection.execute("CREATE TABLE rl_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.execute("INSERT INTO rl_version VALUES (:newest)", {"newest": REVISIONS[-1]})
    for view in VIEWS.values():
        connection.execute(f"CREATE VIEW {view.name} AS {view.query}")


def make_folder(location: Location) -> None:
    folder = os.path.dirname(location.target)
    try:
        os.makedirs(folder, exist_ok=True)
        if os.path.basename(folder) == FOLDER:
            # Some producers hash untracked files into a run's identity.
            with open(os.path.join(folder, ".gitignore"), "w") as ignore:
                ignore.write(f"*\n!{MARKS_FILE}\n")
    except OSError as error:
        raise RunlensError(f"cannot create {location}: {error.strerror}") from None


def remove_index(path: str) -> None:
    for suffix in ("", *SIDE_FILES):
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)


def create_index(location: Location) -> None:
    """Made under another name and then renamed, so that an index is there whole or not at all."""
    draft = location.target + ".new"
    remove_index(draft)
    try:
        with _connect(draft, location) as connection:
            with connection.transaction():
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                _create_from_declarations(connection)
            _choose_journal(connection, location)
        for suffix in SIDE_FILES:  # a deleted index's journal must not be played into this one
            with suppress(FileNotFoundError):
                os.unlink(location.target + suffix)
        os.replace(draft, location.target)
    finally:
        remove_index(draft)


def copy_into_file(database: ReadConnection, path: str) -> None:
    """Makes an index of any database's rows, which needs no file beside it."""
    location = Location(path)
    create_index(location)
    with _connect(path, location) as copy:
        copy.rows("PRAGMA journal_mode = delete")
        with copy.transaction():
            for table in schema.TABLES.values():
                columns = list(table.columns)
                rows = database.stream(f"SELECT {', '.join(columns)} FROM {table.name}")[1]
                while batch := list(islice(rows, _COPIED_AT_ONCE)):
                    copy.insert_values(table, columns, batch)
