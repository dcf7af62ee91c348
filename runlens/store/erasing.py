"""Erases the bytes that replaced and deleted rows leave in a database's files."""

from __future__ import annotations

import sqlite3
import time

from runlens.store import schema
from runlens.store.writing import WriteConnection

_PATIENCE_S = 3
_POLL_S = 0.1
_LONG_QUERY = "a long query is still reading the old rows"


class NotErasedError(Exception):
    """Says what stood in the way."""


def rewrite_pages(connection: WriteConnection) -> None:
    if connection.location.is_server:
        _rewrite_tables(connection)
        return
    try:
        connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        raise NotErasedError(str(error)) from None


def empty_log(connection: WriteConnection) -> None:
    """Until SQLite's write-ahead log is copied back and emptied, both files hold old pages."""
    if connection.location.is_server:
        return
    usual_ms = connection.value("PRAGMA busy_timeout")
    connection.execute(f"PRAGMA busy_timeout = {int(_PATIENCE_S * 1000)}")
    try:
        is_blocked = connection.value("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError as error:
        raise NotErasedError(str(error)) from None
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_ms:d}")
    if is_blocked:
        raise NotErasedError(_LONG_QUERY)


def _rewrite_tables(connection: WriteConnection) -> None:
    """CLUSTER rewrites a table as VACUUM FULL does. But it runs in a transaction, so its wait for
    the lock can be limited, and it fails for a role that may not, where VACUUM only warns.
    """
    import psycopg

    _await_older_snapshots(connection)
    for table in schema.DERIVED_TABLES:
        if any(column.kind is schema.Text for column in table.columns.values()):
            primary = connection.value(
                "SELECT CAST(CAST(indexrelid AS regclass) AS text) FROM pg_index "
                f"WHERE indrelid = CAST('{table.name}' AS regclass) AND indisprimary"
            )
            try:
                with connection.transaction():
                    connection.execute(f"SET LOCAL lock_timeout = {int(_PATIENCE_S * 1000)}")
                    connection.execute(f"CLUSTER {table.name} USING {primary}")
                    connection.execute(f"ANALYZE {table.name}")  # statistics hold sample values
            except psycopg.errors.LockNotAvailable:
                raise NotErasedError(_LONG_QUERY) from None
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.DiskFull) as error:
                raise NotErasedError(error.diag.message_primary) from None


def _await_older_snapshots(connection: WriteConnection) -> None:
    """A rewrite keeps every old row that some open transaction could still see.

    That includes the server's own ANALYZE, though not its VACUUM. An older write in any database
    counts too, since it holds back the rewrite's own snapshot.
    """
    now = connection.value("SELECT txid_current() % 4294967296")
    age = f"age(CAST('{now:d}' AS xid))"
    older = (
        f"SELECT 1 FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND (age(backend_xid) >= {age} "
        f"OR datname = current_database() AND age(backend_xmin) >= {age} "
        "AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum))"
    )
    deadline = time.monotonic() + _PATIENCE_S
    while connection.rows(older):
        if time.monotonic() > deadline:
            raise NotErasedError(_LONG_QUERY)
        time.sleep(_POLL_S)
