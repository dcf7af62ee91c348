"""How a table is declared, and the statements that make it in SQLite.

These are plain values, because importing SQLAlchemy takes longer than a small sync does.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from runlens.store.views import Origin


class Kind(Enum):
    """A column's type: its name in SQLite, and the class of its values there."""

    ID = "INTEGER", int
    SMALL = "SMALLINT", int
    REAL = "DOUBLE", float
    TEXT = "TEXT", str
    TIME = "TEXT", str, "a timestamp on PostgreSQL"
    BYTES = "BLOB", bytes

    def __init__(self, in_sqlite: str, python_type: type, remark: str = "") -> None:
        self.in_sqlite, self.python_type = in_sqlite, python_type


class Column(NamedTuple):
    name: str
    kind: Kind
    nullable: bool


class Index(NamedTuple):
    name: str
    columns: list[str]
    where: str | None
    unique: bool


class Table:
    def __init__(
        self,
        name: str,
        key: Sequence[str],
        parts: Sequence[Column | Index],
        *,
        is_numbered: bool = False,
        is_in_key_order: bool = False,
    ) -> None:
        self.name, self.key = name, list(key)
        self.columns = {part.name: part for part in parts if isinstance(part, Column)}
        self.indexes = [part for part in parts if isinstance(part, Index)]
        self.is_numbered, self.is_in_key_order = is_numbered, is_in_key_order
        self.first = next(iter(self.columns))  # the column that says whose rows it holds
        self.origin = Origin.DERIVED
        self.called = name  # its rows, in messages
        self.is_written_apart = False  # from the other rows of its run

    def __repr__(self) -> str:
        return self.name

    def sqlite_table(self) -> str:
        lines = [
            f'"{name}" {kind.in_sqlite}{"" if nullable else " NOT NULL"}'
            for name, kind, nullable in self.columns.values()
        ]
        if self.is_numbered:
            lines[0] += " PRIMARY KEY AUTOINCREMENT"
        else:
            lines.append(f"CONSTRAINT pk_{self.name} PRIMARY KEY ({', '.join(self.key)})")
        ending = " WITHOUT ROWID" if self.is_in_key_order else ""
        return f"CREATE TABLE {self.name} ({', '.join(lines)}){ending}"

    def sqlite_indexes(self) -> list[str]:
        return [
            f"CREATE {'UNIQUE ' if unique else ''}INDEX {name} ON {self.name} "
            f"({', '.join(columns)}){f' WHERE {where}' if where else ''}"
            for name, columns, where, unique in self.indexes
        ]
