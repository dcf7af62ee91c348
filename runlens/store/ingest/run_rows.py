"""Writes the rows that belong to runs, touching only those that differ."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from runlens.store import schema
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection

if TYPE_CHECKING:
    from runlens.store.ingest.param_ledger import ParamLedger
    from runlens.store.ingest.records import RunRecord


class RunRows:
    def __init__(self, connection: WriteConnection) -> None:
        self.connection = connection
        self._key_ids: dict[str, int] = {}

    def write(
        self, records: Mapping[int, RunRecord], stored: Collection[int], ledger: ParamLedger
    ) -> None:
        """`stored` are those of the runs that have rows already. Call `intern_keys` first."""
        self._confirm_keys(records.values())
        key_ids = self._key_ids
        ledger.withdraw(stored)
        params = {run_id: each.keyed_rows.get("rl_param", ()) for run_id, each in records.items()}
        ledger.enter(params, key_ids)
        for table in schema.RUN_TABLES:
            if table.is_written_apart:
                continue
            if "key_id" in table.columns:
                values = [
                    (run_id, key_ids[row[0]]) + row[1:]  # noqa: RUF005  # faster than unpacking
                    for run_id, record in records.items()
                    for row in record.keyed_rows.get(table.name, ())
                ]
                columns = [name for name in table.columns if name != "lender_id"]
                self.connection.replace_values(table, stored, columns, values)
            else:
                rows = (
                    row | {"run_id": run_id}
                    for run_id, record in records.items()
                    for row in record.rows.get(table.name, ())
                )
                owners = stored
                if table is schema.event:  # for the others, see events.py
                    owners = [run_id for run_id in stored if not records[run_id].event_log]
                self.connection.replace(table, owners, rows)

    def remove(self, run_ids: Collection[int], ledger: ParamLedger) -> None:
        ledger.withdraw(run_ids)
        for table in schema.RUN_TABLES:
            self.connection.delete_among(table, run_ids)
        self.connection.delete_among(schema.run, run_ids)

    def intern_keys(self, records: Collection[RunRecord]) -> None:
        """Gives new keys their ids, in a short transaction so that no other writer waits long."""
        if new := self._look_up([key for key in _keys_of(records) if key not in self._key_ids]):
            with self.connection.transaction():
                self._add_keys(new)

    def _confirm_keys(self, records: Collection[RunRecord]) -> None:
        """The writer of another root may have pruned a key since it was interned."""
        self.connection.lock_keys(alone=False)
        ids = {self._key_ids[key]: key for key in _keys_of(records)}
        for (number,) in self.connection.rows(
            f"SELECT id FROM rl_key WHERE id IN ({id_list(ids)})"
        ):
            del ids[number]
        for key in ids.values():
            del self._key_ids[key]
        if ids:
            self._add_keys(list(ids.values()))

    def _add_keys(self, keys: list[str]) -> None:
        self.connection.serialize()
        new = self._look_up(keys)
        ids = dict(zip(new, self.connection.new_ids(schema.key, len(new)), strict=True))
        self.connection.insert(schema.key, [{"id": ids[key], "key": key} for key in new])
        self._key_ids |= ids

    def _look_up(self, keys: list[str]) -> list[str]:
        """Remembers the ids of those that the index has, and returns the others."""
        lookup = "SELECT key, id FROM rl_key WHERE key IN ({})"
        self._key_ids.update(self.connection.rows_among(lookup, keys))
        return [key for key in keys if key not in self._key_ids]


def _keys_of(records: Collection[RunRecord]) -> Collection[str]:
    """In the order first met, which becomes the order of their ids and so of a table's columns."""
    return {row[0]: None for each in records for rows in each.keyed_rows.values() for row in rows}


def prune_keys(connection: WriteConnection) -> None:
    """Deletes the keys that no run has."""
    # ORDER BY keeps PostgreSQL on the index, where for NOT EXISTS it would hash the whole table.
    unused = " AND ".join(
        f"(SELECT 1 FROM {table} t WHERE t.key_id = k.id ORDER BY t.{column} LIMIT 1) IS NULL"
        for table, column in (("rl_param", "num"), ("rl_metric", "value"), ("rl_series", "run_id"))
    )
    with connection.transaction():
        if connection.lock_keys(alone=True):  # otherwise the next pass does it
            found = connection.rows(f"SELECT k.id FROM rl_key k WHERE {unused}")
            for table in (schema.key, schema.param_count):
                connection.delete_among(table, [number for (number,) in found])
