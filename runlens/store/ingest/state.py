"""Looks up what earlier passes remembered about a root."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from runlens.model.hashing import fingerprint
from runlens.model.values import clean_text
from runlens.store import schema
from runlens.store.ingest.units import LinkedPlace, Nest, UnitKey, UnitState, encode_name, unpack
from runlens.store.reading import ReadConnection
from runlens.store.writing import WriteConnection

_STATE = ", ".join(UnitState._fields)
_BELOW = "directory >= :low AND directory < :high"

TableKey = tuple[str, str, str]
RowStamps = tuple[int, dict[str, int]]


def side_units(reader: WriteConnection | ReadConnection, root_id: int) -> dict[UnitKey, UnitState]:
    rows = reader.rows(
        f"SELECT directory, part, {_STATE} FROM rl_unit WHERE root_id = :root AND {_BELOW}",
        {"root": root_id, **_range(b"")},
    )
    return {UnitKey(*row[:2]): UnitState(*row[2:]) for row in rows}


def linked_places(reader: WriteConnection | ReadConnection, root_id: int) -> set[LinkedPlace]:
    rows = reader.rows(f"SELECT DISTINCT target, link FROM rl_linked WHERE root_id = {root_id:d}")
    return {LinkedPlace(os.fsdecode(target), link and os.fsdecode(link)) for target, link in rows}


class RootState:
    def __init__(self, connection: WriteConnection, root_id: int) -> None:
        self.connection = connection
        self.root_id = root_id

    def _select(self, columns: str, where: str, **params: Any) -> list[Any]:
        return self.connection.rows(
            f"SELECT {columns} FROM rl_unit WHERE root_id = :root AND {where}",
            {"root": self.root_id, **params},
        )

    def _in_tree(self, columns: str, top: bytes, where: str = "1 = 1") -> list[Any]:
        if not top:
            return self._select(columns, f"{where} AND NOT ({_BELOW})", **_range(b""))
        return self._select(columns, f"{where} AND directory = :top", top=top) + self._select(
            columns, f"{where} AND {_BELOW}", **_range(top)
        )

    def directory(self, name: bytes) -> UnitState | None:
        rows = self._select(_STATE, "directory = :name AND part = :none", name=name, none=b"")
        return UnitState(*rows[0]) if rows else None

    def names(self, top: bytes) -> list[bytes]:
        """Of a directory and all below it."""
        return [row[0] for row in self._in_tree("directory", top, "length(part) = 0")]

    def tree_lookup(self, top: bytes) -> Callable[[Sequence[bytes]], dict[bytes, UnitState]]:
        """`some_directories` for a walk of all at or below `top`.

        A pass that was killed may have left the parts of a directory that no longer lists any.
        """
        holders = {row[0] for row in self._in_tree("DISTINCT directory", top, "length(part) > 0")}

        def lookup(names: Sequence[bytes]) -> dict[bytes, UnitState]:
            found = self.some_directories(names)
            for name in holders.intersection(found):
                found[name] = found[name]._replace(has_parts=1)
            return found

        return lookup

    def some_directories(self, names: Iterable[bytes]) -> dict[bytes, UnitState]:
        rows = self.connection.rows_among(
            f"SELECT directory, {_STATE} FROM rl_unit "
            "WHERE root_id = :root AND directory IN ({}) AND part = :none",
            names,
            {"root": self.root_id, "none": b""},
        )
        return {row[0]: UnitState._make(row[1:]) for row in rows}

    def nests(self, top: bytes) -> dict[bytes, Nest]:
        """Those of a directory and of all below it."""
        statement = (
            f"SELECT directory, {', '.join(Nest._fields)} FROM rl_nest WHERE root_id = :root"
        )
        params: dict[str, Any] = {"root": self.root_id}
        if top:
            statement += " AND directory >= :top AND directory < :high"
            params |= {"top": top, "high": top + b"0"}
        return {
            row[0]: Nest._make(row[1:])
            for row in self.connection.rows(statement, params)
            if not top or (row[0] + b"/").startswith(top + b"/")
        }

    def has_nests(self) -> bool:
        statement = f"SELECT 1 FROM rl_nest WHERE root_id = {self.root_id:d} LIMIT 1"
        return bool(self.connection.rows(statement))

    def keys(self, top: bytes) -> list[UnitKey]:
        return [UnitKey(*row) for row in self._in_tree("directory, part", top)]

    def side_units(self) -> dict[UnitKey, UnitState]:
        return side_units(self.connection, self.root_id)

    def part_units(self, name: bytes) -> dict[bytes, UnitState]:
        rows = self._select(f"part, {_STATE}", "directory = :name AND length(part) > 0", name=name)
        return {row[0]: UnitState(*row[1:]) for row in rows}

    def listed_parts(self, name: bytes, part: bytes = b"") -> list[bytes]:
        packed = self.connection.value(
            "SELECT parts FROM rl_parts WHERE unit_id = :id",
            {"id": UnitKey(name, part).id(self.root_id)},
        )
        return unpack(packed or b"")

    def claimed_parts(self, owner_name: str) -> set[bytes]:
        """The parts of that run for which some directory stands."""
        rows = self.connection.rows(
            "SELECT slot FROM rl_run WHERE root_id = :root AND slot >= :low AND slot < :high "
            "AND slot <> name",
            {"root": self.root_id, "low": owner_name + "#", "high": owner_name + "$"},
        )
        return {encode_name(slot[len(owner_name) + 1 :]) for (slot,) in rows}

    def dependents(self, paths: Iterable[str]) -> dict[bytes, UnitState]:
        """The directories whose units have an input in one of these others."""
        rows = self.connection.rows_among(
            f"SELECT u.directory, {_STATE} FROM rl_dependent d JOIN rl_unit u "
            "ON u.root_id = d.root_id AND u.directory = d.directory AND u.part = :none "
            "WHERE d.watched IN ({}) AND d.root_id = :root",
            map(fingerprint, paths),
            {"root": self.root_id, "none": b""},
        )
        return {row[0]: UnitState._make(row[1:]) for row in rows}

    def is_depended_on(self, watched: str) -> bool:
        found = self.connection.rows(
            "SELECT 1 FROM rl_dependent WHERE watched = :hash AND root_id = :root LIMIT 1",
            {"hash": fingerprint(watched), "root": self.root_id},
        )
        return bool(found)

    def has_problems(self) -> bool:
        statement = f"SELECT 1 FROM rl_problem WHERE root_id = {self.root_id:d} LIMIT 1"
        return bool(self.connection.rows(statement))

    def _table_id(self, table: TableKey) -> int:
        return fingerprint(repr((self.root_id, *table)))

    def recall_row_stamps(self, table: TableKey) -> RowStamps | None:
        rows = self.connection.rows(
            "SELECT stamp, stamps FROM rl_row_stamps WHERE id = :id", {"id": self._table_id(table)}
        )
        return (rows[0][0], json.loads(rows[0][1])) if rows else None

    def save_row_stamps(self, tables: Mapping[Any, RowStamps]) -> None:
        rows = [
            {
                "id": self._table_id(table),
                "root_id": self.root_id,
                "stamp": stamp,
                "path": encode_name(table[0]),
                "stamps": _compact(stamps),
            }
            for table, (stamp, stamps) in tables.items()
        ]
        self.connection.upsert(schema.row_stamps, rows)

    def drop_orphaned_row_stamps(self) -> None:
        rows = self.connection.rows(
            "SELECT id, path FROM rl_row_stamps WHERE root_id = :root", {"root": self.root_id}
        )
        gone = [number for number, path in rows if not os.path.lexists(path)]
        self.connection.delete_among(schema.row_stamps, gone)

    def distrust(self, top: bytes = b"") -> None:
        """Have the next walk read everything at or below a directory again."""
        within = f" AND (directory = :top OR ({_BELOW}))" if top else ""
        self.connection.execute(
            "UPDATE rl_unit SET listing_stamp = 0, files_stamp = 0, probes_stamp = 0 "
            f"WHERE root_id = {self.root_id:d}{within}",
            {"top": top, **_range(top)},
        )
        self._forget_progress(clean_text(os.fsdecode(top)))

    def _forget_progress(self, top: str) -> None:
        """Files of curves are then read from their start."""
        within = " AND (name = :top OR (name >= :low AND name < :high))" if top else ""
        self.connection.execute(
            "UPDATE rl_tail SET progress = :none WHERE run_id IN "
            f"(SELECT id FROM rl_run WHERE root_id = {self.root_id:d}{within})",
            {"none": "{}", "top": top, "low": top + "/", "high": top + "0"},
        )


def _range(top: bytes) -> dict[str, bytes]:
    """Bounds for the names that begin `top/`. With an empty `top` those are the absolute paths,
    which only side units have.
    """
    return {"low": top + b"/", "high": top + b"0"}


def _compact(stamps: dict[str, int]) -> bytes:
    return json.dumps(stamps, separators=(",", ":")).encode()
