"""A connection that writes, with the few bulk operations that a sync needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import sqlalchemy as sa

from runlens.store.database import Params

_BOUND_AT_ONCE = 900
_NAMED_AT_ONCE = 100  # SQLite finds each name by a search of them all


class Connection:
    """Statements go straight to the driver: Core's own executemany costs nearly three times more."""

    def __init__(self, connection: sa.Connection) -> None:
        self.core = connection

    def execute(self, sql: str, params: Params | None = None) -> sa.CursorResult[Any]:
        return self.core.exec_driver_sql(sql, dict(params or {}))

    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        """Plain tuples. Wrapping each in a Row would slow a pass that finds nothing new."""
        result = self.execute(sql, params)
        rows = list(result.cursor.fetchall())
        result.close()
        return rows

    def value(self, sql: str, params: Params | None = None) -> Any:
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def rows_among(
        self, sql: str, values: Iterable[Any], params: Params | None = None
    ) -> list[Any]:
        """The rows of a query whose `{}` stands for a list of any number of values."""
        found, listed = [], list(values)
        for start in range(0, len(listed), _NAMED_AT_ONCE):
            chunk = {f"v{at}": v for at, v in enumerate(listed[start : start + _NAMED_AT_ONCE])}
            marks = ",".join(":" + name for name in chunk)
            found += self.rows(sql.format(marks), {**chunk, **(params or {})})
        return found

    def _each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        """One statement with `?` marks, for each row."""
        if rows:
            self.core.exec_driver_sql(sql, list(rows))

    def insert(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        # Many rows to a statement save two fifths. OR FAIL spares each statement a journal of its
        # own, which the transaction makes needless.
        head, marks = (
            f"INSERT OR FAIL INTO {table.name} VALUES ",
            f"({','.join('?' * len(table.c))})",
        )
        size = _BOUND_AT_ONCE // len(table.c)
        whole = len(rows) - len(rows) % size
        groups = [tuple(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size)]
        self._each(head + ",".join([marks] * size), groups)
        self._each(head + marks, rows[whole:])

    def upsert(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        key = ",".join(column.name for column in table.primary_key)
        updates = ",".join(f"{c.name} = excluded.{c.name}" for c in table.c if not c.primary_key)
        self._each(
            f"INSERT INTO {table.name} VALUES ({','.join('?' * len(table.c))}) "
            f"ON CONFLICT ({key}) DO UPDATE SET {updates}",
            rows,
        )

    def update(
        self, table: sa.Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]
    ) -> None:
        """Each row is the new values, then the id."""
        changes = ",".join(f"{name} = ?" for name in columns)
        self._each(f"UPDATE {table.name} SET {changes} WHERE id = ?", rows)

    def delete(self, table: sa.Table, keys: Sequence[Sequence[Any]]) -> None:
        condition = " AND ".join(f"{column.name} = ?" for column in table.primary_key)
        self._each(f"DELETE FROM {table.name} WHERE {condition}", keys)

    def new_ids(self, table: sa.Table, count: int) -> Sequence[int]:
        """Numbers for rows that this transaction will insert before it asks again."""
        last = self.value(
            "SELECT seq FROM sqlite_sequence WHERE name = :name", {"name": table.name}
        )
        return range((last or 0) + 1, (last or 0) + 1 + count)

    def continue_ids(self, table: sa.Table, last: int) -> None:
        """Have the table's next number follow this one."""
        self._each("DELETE FROM sqlite_sequence WHERE name = ?", [(table.name,)])
        self._each("INSERT INTO sqlite_sequence VALUES (?, ?)", [(table.name, last)])

    def add_keys(self, keys: Sequence[str]) -> None:
        self._each("INSERT INTO rl_key (key) VALUES (?)", [(key,) for key in keys])

    def serialize(self) -> None:
        """From here to the commit, no other writer is in its own such stretch."""

    @contextmanager
    def root_lock(self, root_id: int, path: str) -> Iterator[None]:
        """A file has one writer for all its roots, so there is nothing more to take."""
        yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # A read that later turns into a write would fail at once, whatever the busy timeout.
        self.execute("BEGIN IMMEDIATE")
        driver: Any = self.core.connection.driver_connection
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            driver.rollback()
            raise
