"""Keeps the totals of store/param_totals.py in step with the params that a transaction writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from runlens.store import schema
from runlens.store.param_totals import (
    changed_counts,
    fresh_totals,
    param_hash,
    stored_params,
    stored_totals,
    sums_of,
)
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection


class ParamLedger:
    """Runs are withdrawn before their params change, and entered after. `settle` comes last."""

    def __init__(self, connection: WriteConnection) -> None:
        self._connection = connection
        self._changes: Counter[tuple[int, int, str]] = Counter()

    def withdraw(self, run_ids: Collection[int]) -> None:
        if run_ids:
            # This comes first, since its locks keep another writer from lending to these runs.
            self._connection.delete_among(schema.param_sum, run_ids)
            params = stored_params(self._connection.rows, run_ids)
            self._changes.subtract(Counter(chain.from_iterable(params.values())))

    def enter(self, params: Mapping[int, Sequence[Any]], key_ids: Mapping[str, int]) -> None:
        """`params` are each run's rows as its record has them. Runs share most, so each is hashed once."""
        hashes = {}
        for row, runs in Counter(chain.from_iterable(params.values())).items():
            key, kind, _, text = row
            param = key_ids[key], kind, text
            hashes[row] = param_hash(*param)
            self._changes[param] = self._changes.get(param, 0) + runs
        self._insert_sums(sums_of(params, hashes))

    @contextmanager
    def changing(self, run_ids: Collection[int]) -> Iterator[None]:
        """For a block that changes these runs' stored params."""
        self.withdraw(run_ids)
        yield
        params = stored_params(self._connection.rows, run_ids)
        entered = Counter(chain.from_iterable(params.values()))
        self._changes.update(entered)
        self._insert_sums(sums_of(params, {param: param_hash(*param) for param in entered}))

    def _insert_sums(self, sums: Mapping[int, int]) -> None:
        self._connection.insert_values(schema.param_sum, ("run_id", "total"), list(sums.items()))

    def settle(self) -> None:
        if key_ids := {key_id for (key_id, _, _), runs in self._changes.items() if runs}:
            self._connection.serialize()  # the writers of all roots share a key's counts
            stored = self._connection.rows(
                f"SELECT key_id, counts FROM rl_param_count WHERE key_id IN ({id_list(key_ids)})"
            )
            _write_counts(self._connection, changed_counts(dict(stored), self._changes))
        self._changes.clear()


def _write_counts(connection: WriteConnection, counts: Mapping[int, str | None]) -> None:
    connection.delete_among(schema.param_count, counts)
    rows = [(key_id, text) for key_id, text in counts.items() if text != "[]"]
    connection.insert_values(schema.param_count, ("key_id", "counts"), rows)


def recount(connection: WriteConnection) -> None:
    """Mends the totals of every root, from the params that are stored."""
    with connection.transaction():
        connection.serialize()
        stored, fresh = stored_totals(connection.rows), fresh_totals(connection.rows)
        wrong = {run_id for run_id, _ in stored.sums.items() ^ fresh.sums.items()}
        connection.delete_among(schema.param_sum, wrong)
        sums = [(run_id, fresh.sums[run_id]) for run_id in wrong if run_id in fresh.sums]
        connection.insert_values(schema.param_sum, ("run_id", "total"), sums)
        _write_counts(connection, {**dict.fromkeys(stored.counts, "[]"), **fresh.counts})
