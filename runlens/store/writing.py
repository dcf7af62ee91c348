"""Opens an index for writing: takes its lock, creates or migrates it, and chooses its journal."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import sqlalchemy as sa

from runlens.errors import RunlensError
from runlens.mounts import network_file_system
from runlens.store import sqlite
from runlens.store.connection import Connection
from runlens.store.database import REVISIONS
from runlens.store.location import FOLDER, Location
from runlens.store.lock import DEFAULT_PATIENCE_S, writer_lock
from runlens.store.migrate import migrate

SIDE_FILES = ("-wal", "-shm", "-journal")


@contextmanager
def open_for_writing(
    location: Location, *, create: bool = False, patience_s: float = DEFAULT_PATIENCE_S
) -> Iterator[Connection]:
    path = location.target
    if os.path.isfile(path + "-journal") and os.path.isfile(path) and sqlite.is_ours(location):
        # Only a connection that may write can roll back what a killed sync left.
        with sqlite.explained(location), closing(sqlite.open_file(path, "mode=rw")) as recovery:
            recovery.execute("PRAGMA schema_version")
    if sqlite.revision_of(location, must_exist=not create) is None:
        make_folder(location)
    with writer_lock(location, patience_s):
        if sqlite.revision_of(location) is None:
            create_index(location)
        with open_unlocked(location) as connection:
            yield connection


@contextmanager
def open_unlocked(location: Location) -> Iterator[Connection]:
    """For a caller that holds the lock, or owns the file alone."""
    outdated = sqlite.revision_of(location) != REVISIONS[-1]
    with ExitStack() as after_closing, _connect(location.target, location) as connection:
        if outdated:
            with connection.transaction():
                migrate(connection)
        if _choose_journal(connection, location) == "wal":
            # The last to close removes the WAL files unless it is read-only, and an account that
            # cannot write the folder needs them there.
            after_closing.enter_context(closing(sqlite.SqliteDatabase(location)))
            yield connection
            connection.execute("PRAGMA busy_timeout = 0")  # a long query does not hold us up
            connection.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            yield connection


def _choose_journal(connection: Connection, location: Location) -> str:
    """WAL needs memory that is shared on one host, so a network disk gets the rollback journal."""
    wanted = "delete" if network_file_system(location.target) else "wal"
    mode = str(connection.value(f"PRAGMA journal_mode = {wanted}"))
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if mode == 'wal' else 'FULL'}")
    connection.execute("PRAGMA cache_size = -32768")
    connection.execute("PRAGMA wal_autocheckpoint = 16000")
    return mode


@contextmanager
def _connect(path: str, location: Location) -> Iterator[Connection]:
    def connect() -> sqlite3.Connection:
        return sqlite.open_file(path, "mode=rwc")

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
    try:
        with sqlite.explained(location), engine.connect() as core:
            yield Connection(core)
    except sa.exc.DBAPIError as error:
        raise sqlite.explain(error.orig or error, location) or error from None


def make_folder(location: Location) -> None:
    folder = os.path.dirname(location.target)
    try:
        os.makedirs(folder, exist_ok=True)
        if os.path.basename(folder) == FOLDER:
            # Some producers hash untracked files into a run's identity.
            with open(os.path.join(folder, ".gitignore"), "w") as ignore:
                ignore.write("*\n")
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
                connection.execute(f"PRAGMA application_id = {sqlite.APPLICATION_ID}")
                migrate(connection)
            _choose_journal(connection, location)
        for suffix in SIDE_FILES:  # a deleted index's journal must not be played into this one
            with suppress(FileNotFoundError):
                os.unlink(location.target + suffix)
        os.replace(draft, location.target)
    finally:
        remove_index(draft)


def index_exists(location: Location) -> bool:
    return os.path.exists(location.target)


def may_write(location: Location) -> bool:
    lock = location.target + ".lock"
    guard = lock if os.path.exists(lock) else os.path.dirname(lock)
    return os.access(location.target, os.W_OK) and os.access(guard, os.W_OK)
