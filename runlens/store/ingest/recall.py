"""Gives a pass what earlier ones stored of a run's curves, so that it can append to them."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, Protocol

from runlens.model.curves import Curve, StoredCurves
from runlens.store.reading import Params

_SERIES = ", ".join(f"s.{column}" for column in Curve._fields[1:])


class RowSource(Protocol):
    def rows(self, sql: str, params: Params | None = None) -> list[Any]: ...


def recall_curves(database: RowSource, root_id: int, unit_id: int, name: str) -> StoredCurves:
    """A run that another unit wrote is left out, since that unit may remove it in this same pass."""
    found = database.rows(
        "SELECT r.id, t.progress FROM rl_run r JOIN rl_tail t ON t.run_id = r.id "
        f"WHERE r.name = :name AND r.root_id = {root_id:d} AND r.unit_id = {unit_id:d}",
        {"name": name},
    )
    return _Recalled(database, *found[0]) if found else StoredCurves()


class _Recalled(StoredCurves):
    def __init__(self, database: RowSource, run_id: int, progress: str) -> None:
        self._database, self._run_id = database, run_id
        self._progress: dict[str, dict[str, Any]] = json.loads(progress)

    def progress(self, file: str) -> dict[str, Any] | None:
        return self._progress.get(file)

    def curve(self, key: str) -> Curve | None:
        return self._curves.get(key)

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        rows = self._database.rows(
            f"SELECT k.key, {_SERIES} FROM rl_series s JOIN rl_key k ON k.id = s.key_id "
            f"WHERE s.run_id = {self._run_id:d} AND s.lender_id IS NULL"
        )
        return {row[0]: Curve._make(row) for row in rows}

    def chunk(self, strand: int, seq: int) -> bytes:
        found = self._database.rows(
            "SELECT data FROM rl_chunk WHERE run_id = :run AND strand = :strand AND seq = :seq",
            {"run": self._run_id, "strand": strand, "seq": seq},
        )
        return bytes(found[0][0]) if found else super().chunk(strand, seq)
