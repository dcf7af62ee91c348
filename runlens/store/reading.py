"""Reading the index: plain SQL with named parameters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import index
from typing import Any

from runlens.store.dialect import Dialect
from runlens.store.location import Location

Params = Mapping[str, Any]
Stream = tuple[list[str], Iterator[Sequence[Any]]]
# Given the SQL for an id and a way to bind a text: a test that the id has a number, and that number.
Lookup = Callable[[str, Callable[[str], str]], tuple[str, str]]


class ReadConnection(ABC):
    """A read-only connection. Times come back as text in the stored form."""

    dialect: Dialect
    location: Location

    @abstractmethod
    def rows(self, sql: str, params: Params | None = None) -> list[Any]: ...

    @abstractmethod
    def stream(self, sql: str, params: Params | None = None) -> Stream:
        """The column names, and the rows as they come."""

    @abstractmethod
    def stream_untrusted(self, sql: str, params: Params | Sequence[Any]) -> Stream:
        """The same for a user's own query, which may only read."""

    @abstractmethod
    def tables_read(self, sql: str, params: Params | Sequence[Any]) -> set[str]:
        """The tables that a user's own query would read, through views too. It is not run."""

    @abstractmethod
    def lookup(self, numbers: Mapping[int, float]) -> Lookup:
        """Lets the statements of this state look up numbers by id, exactly, with nothing written.

        A NaN is NULL.
        """

    @abstractmethod
    def one_state(self) -> AbstractContextManager[None]:
        """Within this, every statement sees the same state."""

    @abstractmethod
    def is_current(self) -> bool:
        """False once the index was replaced or the connection lost."""

    @abstractmethod
    def interrupt(self) -> None:
        """From another thread, make the statement that is running fail."""

    def keeps_its_session(self) -> bool:
        """False behind a pooler, where nothing may be left to outlast a transaction."""
        return True

    def holds_up_writers(self) -> bool:
        """Whether no sync can commit while `one_state` lasts."""
        return False

    def verify(self) -> None:  # noqa: B027
        """Raise IndexDamagedError if the storage itself is unsound."""

    def spare_memory(self) -> None:  # noqa: B027
        """From now on, prefer a small footprint to speed."""

    @abstractmethod
    def close(self) -> None: ...

    def dicts(self, sql: str, params: Params | None = None) -> list[dict[str, Any]]:
        columns, rows = self.stream(sql, params)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def value(self, sql: str, params: Params | None = None) -> Any:
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None


def id_list(ids: Iterable[int]) -> str:
    """Integers for `IN (...)`, written out because there may be more than can be bound."""
    return ",".join(map(str, map(index, ids))) or "NULL"
