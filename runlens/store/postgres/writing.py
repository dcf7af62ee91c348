"""Writes an index on a PostgreSQL server, beside the writers of other roots."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from runlens.model.errors import IndexBusyError
from runlens.store import schema
from runlens.store.location import Location
from runlens.store.lock import wait_for_turn
from runlens.store.postgres.driver import (
    LOCAL_SETTINGS,
    explained,
    is_in_transaction,
    numbered,
    open_driver,
    server_revision,
    with_our_types,
)
from runlens.store.presence import WRITERS_LOCKS
from runlens.store.reading import Params
from runlens.store.revisions import REVISIONS
from runlens.store.tables import Table
from runlens.store.writing import NamedRow, ValueRows, WriteConnection

import psycopg  # isort: skip  # after the module that says how to install it

# The second number of an advisory lock is a root's id, or one of these.
_SERIAL, _MIGRATION, _KEYS = 0, -1, -2
_FEWEST_TO_ANALYSE = 100
# Tables grow faster than their statistics in a first sync, and every lookup here has an index.
_SETTINGS = f"{LOCAL_SETTINGS}; SET LOCAL enable_seqscan = off"
# With these, a host that vanishes loses its locks within a minute.
_KEEPALIVES = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
)


class _GuardedRoot(NamedTuple):
    id: int
    path: str
    state: list[Any]  # its row, as this connection last saw or left it


class PostgresWriteConnection(WriteConnection):
    longest_name = 2600  # an entry of an index may take 2,704 bytes

    def __init__(self, location: Location, patience_s: float) -> None:
        self.location, self._patience_s = location, patience_s
        self._driver = with_our_types(open_driver(location))
        self._cursor = psycopg.RawCursor(self._driver)
        self._guarded: _GuardedRoot | None = None
        # A pooler tells its clients a process id of its own making.
        self._is_pooled = self.value("SELECT pg_backend_pid()") != self._driver.info.backend_pid
        if not self._is_pooled:
            self.execute(_KEEPALIVES)

    def close(self) -> None:
        self._driver.close()

    def execute(self, sql: str, params: Params | None = None) -> None:
        self._cursor.execute(*numbered(sql, params))

    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        with nullcontext() if is_in_transaction(self._driver) else self._with_settings():
            return self._cursor.execute(*numbered(sql, params)).fetchall()

    def _each(self, sql: str, rows: ValueRows) -> None:
        if rows:
            self._cursor.executemany(numbered(sql, rows[0])[0], rows)

    def insert_values(self, table: Table, columns: Sequence[str], rows: ValueRows) -> None:
        if rows:
            with self._cursor.copy(f"COPY {table.name} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def upsert(self, table: Table, rows: Sequence[NamedRow]) -> None:
        self.delete(table, rows)
        self.insert(table, rows)

    def delete(self, table: Table, rows: Sequence[NamedRow]) -> None:
        if rows:
            key = [table.columns[name] for name in table.key]
            arrays = ", ".join(
                f"CAST(${at} AS {'bytea' if column.kind is schema.Bytes else 'bigint'}[])"
                for at, column in enumerate(key, 1)
            )
            self._cursor.execute(
                f"DELETE FROM {table.name} WHERE ({', '.join(table.key)}) "
                f"IN (SELECT * FROM unnest({arrays}))",
                [[row[column.name] for row in rows] for column in key],
            )

    def new_ids(self, table: Table, count: int) -> Sequence[int]:
        sequence = f"{table.name}_{table.first}_seq"
        rows = self.rows(f"SELECT nextval('{sequence}') FROM generate_series(1, {count:d})")
        return [number for (number,) in rows]

    @contextmanager
    def _with_settings(self) -> Iterator[None]:
        with self._driver.transaction():
            self.execute(_SETTINGS)
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        root = self._guarded
        with self._with_settings():
            if root and self._root_state(root.id) != root.state:
                raise IndexBusyError(
                    f"the root {root.path} was written by another runlens during this pass: "
                    "try again later"
                )
            yield
            if root:
                self._guarded = root._replace(state=self._root_state(root.id))

    def _root_state(self, root_id: int) -> list[Any]:
        """Also locks the root's row until the transaction ends."""
        return self.rows(
            f"SELECT writes, path, options FROM rl_root WHERE id = {root_id:d} FOR UPDATE"
        )

    def lock_keys(self, *, alone: bool) -> bool:
        if alone:
            return bool(self.value(f"SELECT pg_try_advisory_xact_lock({WRITERS_LOCKS}, {_KEYS})"))
        self.execute(f"SELECT pg_advisory_xact_lock_shared({WRITERS_LOCKS}, {_KEYS})")
        return True

    def serialize(self) -> None:
        self.execute(f"SELECT pg_advisory_xact_lock({WRITERS_LOCKS}, {_SERIAL})")

    def root_lock(self, root_id: int, path: str) -> AbstractContextManager[None]:
        return (self._guarding if self._is_pooled else self._locking)(root_id, path)

    @contextmanager
    def _guarding(self, root_id: int, path: str) -> Iterator[None]:
        """Behind a pooler no lock outlasts a transaction, so each checks for another's writes."""
        self._guarded = _GuardedRoot(root_id, path, self._root_state(root_id))
        try:
            yield
        finally:
            self._guarded = None

    @contextmanager
    def _locking(self, root_id: int, path: str) -> Iterator[None]:
        holder = (
            "SELECT a.application_name FROM pg_locks l JOIN pg_stat_activity a USING (pid) "
            f"WHERE l.locktype = 'advisory' AND l.granted AND l.classid = CAST({WRITERS_LOCKS} AS oid) "
            f"AND l.objid = {root_id:d} AND a.datname = current_database()"
        )
        wait_for_turn(
            lambda: self.value(f"SELECT pg_try_advisory_lock({WRITERS_LOCKS}, {root_id:d})"),
            lambda: self.value(holder),
            f"the root {path}",
            self._patience_s,
        )
        try:
            yield
        finally:
            with suppress(psycopg.Error):  # if the connection is lost, so is the lock
                self.execute(f"SELECT pg_advisory_unlock({WRITERS_LOCKS}, {root_id:d})")

    def note_changes(self, runs: int) -> None:
        """Refreshes the statistics now, since autovacuum may take a minute to get to it."""
        if runs >= _FEWEST_TO_ANALYSE:
            tables = (schema.run, schema.param, schema.metric, schema.key, schema.link, schema.task)
            self.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(table.name for table in tables)}")


@contextmanager
def open_server_for_writing(
    location: Location, create: bool, patience_s: float
) -> Iterator[WriteConnection]:
    with explained(location), closing(PostgresWriteConnection(location, patience_s)) as connection:
        if server_revision(connection, must_exist=not create) != REVISIONS[-1]:
            from runlens.store.migrate import migrate_server

            turn = f"SELECT pg_advisory_xact_lock({WRITERS_LOCKS}, {_MIGRATION})"
            with closing(open_driver(location)) as driver:
                migrate_server(driver, turn)
        yield connection
