"""A connection that writes: plain SQL on the driver, and the bulk operations of a sync."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import itemgetter
from typing import Any

from runlens.store.location import Location
from runlens.store.reading import Params, id_list
from runlens.store.tables import Table

# SQLite looks a named parameter up by searching all of them, so long lists are split.
_NAMED_AT_ONCE = 100

NamedRow = Mapping[str, Any]
ValueRows = Sequence[Sequence[Any]]


def values_of(columns: Sequence[str]) -> Callable[[NamedRow], tuple[Any, ...]]:
    """A function that gives a row's values for those columns, in their order."""
    return itemgetter(*columns) if len(columns) > 1 else lambda row: (row[columns[0]],)


class WriteConnection(ABC):
    location: Location
    longest_name: int | None = None  # in bytes, of a run or a directory

    @abstractmethod
    def execute(self, sql: str, params: Params | None = None) -> None:
        """Run a statement that gives no rows."""

    @abstractmethod
    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        """Plain tuples, with times as text in the stored form."""

    @abstractmethod
    def _each(self, sql: str, rows: ValueRows) -> None:
        """Run one statement with `?` marks for each row."""

    @abstractmethod
    def insert_values(self, table: Table, columns: Sequence[str], rows: ValueRows) -> None:
        """Insert rows that hold the values of `columns`."""

    @abstractmethod
    def new_ids(self, table: Table, count: int) -> Sequence[int]:
        """Numbers for new rows. Insert those rows before asking for more."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def root_lock(self, root_id: int, path: str) -> AbstractContextManager[None]:
        """Within this, no other writer touches the root."""

    def serialize(self) -> None:  # noqa: B027
        """Wait until no other transaction that called this is open, and hold the others off."""

    def lock_keys(self, *, alone: bool) -> bool:
        """Until the commit, no key is pruned; or with `alone`, no other writer uses one.

        Returns False if another writer is using them now.
        """
        return True

    def note_changes(self, runs: int) -> None:  # noqa: B027
        """Says how many runs a pass changed, for a planner that keeps statistics."""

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

    def insert(self, table: Table, rows: Sequence[NamedRow]) -> None:
        """Insert rows that all name the same columns."""
        if rows:
            columns = list(rows[0])
            self.insert_values(table, columns, list(map(values_of(columns), rows)))

    def upsert(self, table: Table, rows: Sequence[NamedRow]) -> None:
        """Insert whole rows, each in the place of any that has its key."""
        key = ",".join(table.key)
        columns = list(table.columns)
        updates = ",".join(f"{name} = excluded.{name}" for name in columns if name not in table.key)
        self._each(
            f"INSERT INTO {table.name} ({','.join(columns)}) VALUES ({','.join('?' * len(columns))}) "
            f"ON CONFLICT ({key}) DO UPDATE SET {updates}",
            list(map(values_of(columns), rows)),
        )

    def update(self, table: Table, rows: Sequence[NamedRow]) -> None:
        """Set some columns of the rows with these keys. All rows name the same columns."""
        if rows:
            key = table.key
            changed = [name for name in rows[0] if name not in key]
            self._each(
                f"UPDATE {table.name} SET {', '.join(f'{name} = ?' for name in changed)} "
                f"WHERE {' AND '.join(f'{name} = ?' for name in key)}",
                list(map(values_of([*changed, *key]), rows)),
            )

    def delete(self, table: Table, rows: Sequence[NamedRow]) -> None:
        """Delete the rows with these keys."""
        key = table.key
        condition = " AND ".join(f"{name} = ?" for name in key)
        self._each(f"DELETE FROM {table.name} WHERE {condition}", list(map(values_of(key), rows)))

    def delete_among(self, table: Table, ids: Collection[int]) -> None:
        """Delete the rows whose first column has one of these numbers."""
        if ids:
            self.execute(f"DELETE FROM {table.name} WHERE {table.first} IN ({id_list(ids)})")

    def replace_values(
        self, table: Table, owners: Collection[int], columns: Sequence[str], rows: ValueRows
    ) -> None:
        """Make `rows` the rows of some runs or units, writing only those that differ.

        `owners` are the ids, in the table's first column, that may have rows already.
        """
        if owners:
            before = set(
                self.rows(
                    f"SELECT {', '.join(columns)} FROM {table.name} "
                    f"WHERE {table.first} IN ({id_list(owners)})"
                )
            )
            gone = before.difference(rows)
            self.delete(table, [dict(zip(columns, row, strict=True)) for row in gone])
            rows = [row for row in rows if row not in before]
        self.insert_values(table, columns, rows)

    def replace(self, table: Table, owners: Collection[int], rows: Iterable[NamedRow]) -> None:
        """`replace_values` for whole rows."""
        columns = list(table.columns)
        self.replace_values(table, owners, columns, list(map(values_of(columns), rows)))
