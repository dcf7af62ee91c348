"""The params and metrics that data formats hold when none are named: those that vary, and results."""

from __future__ import annotations

import marshal
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from runlens.model.values import decode_param
from runlens.query.cells import ByKey, comparable, fetch_metrics, fetch_params
from runlens.query.filter.curve_terms import CurveTerm
from runlens.query.filter.keys import Keys, Known
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ParamTerm, Term
from runlens.query.packed_params import distinct_values, key_counts
from runlens.query.run_metrics import curve_key_ids, only_on_request, with_computed
from runlens.query.sharing import Sharing
from runlens.query.streaming import Shelf, fetch_stored, pieces
from runlens.store.param_totals import decode_counts
from runlens.store.reading import ReadConnection, id_list

_FEW_RUNS = 500  # are read sooner than a large index is counted


def _look_at(database: ReadConnection, run_ids: list[int], settled: set[int]) -> tuple[Any, ...]:
    """What `_Tally` needs of one piece. The `settled` params are known to vary."""
    packed, metrics = stored = fetch_stored(database, run_ids)
    params = key_counts(packed)
    alike = {key_id for key_id, runs in params.items() if runs == len(packed)} - settled
    values = distinct_values(packed, alike)
    return marshal.dumps(stored), len(packed), params, values, _counts(metrics)


class _Tally:
    """How many runs have each key, and which params differ."""

    def __init__(self, keys: Keys, run_ids: Sequence[int]) -> None:
        self._keys, self._run_ids = keys, run_ids
        self.params: Counter[int] = Counter()
        self.metrics: Counter[int] = Counter()
        # A sweep master has no params, and would make every key seem to vary if it were counted.
        self._with_params = 0
        self._firsts: dict[int, Any] = {}
        self._differing: set[int] = set()

    def read_runs(self, sharing: Sharing, shelf: Shelf) -> None:
        calls = ((ids, self._differing) for ids in pieces(self._run_ids))
        for stored, with_params, params, values, metrics in sharing.map(_look_at, calls):
            shelf.add(stored)
            self._with_params += with_params
            self.params.update(params)
            self._see(values)
            self.metrics.update(metrics)

    def read_totals(self) -> None:
        """The same for all the runs of the index, from what the sync has counted."""
        database = self._keys.database
        self._with_params = database.value("SELECT count(*) FROM rl_param_sum")
        for key_id, counts in database.rows("SELECT key_id, counts FROM rl_param_count"):
            if counts is None:
                own = f"FROM rl_param WHERE key_id = {key_id:d}"
                runs = database.value(f"SELECT count(*) {own}")
                # No more than three texts are one value: 0, 0.0 and -0.0.
                values = database.rows(f"SELECT DISTINCT type, text {own} LIMIT 4")
            else:
                by_value = decode_counts(counts)
                runs, values = sum(by_value.values()), list(by_value)[:4]
            self.params.update({key_id: runs} if runs else {})
            self._see((key_id, decode_param(*value)) for value in values)
        self.metrics.update(
            dict(database.rows("SELECT key_id, count(*) FROM rl_metric GROUP BY 1"))
        )

    def resolve(self) -> None:
        """Count what aliases and the keys of curves mean, in the place of what is stored."""
        keys = self._keys
        for ids in pieces(self._run_ids) if keys.picks else ():
            self.metrics.update(dict.fromkeys(curve_key_ids(keys.database, id_list(ids)), 0))
        self._merge_params()
        self._compute_metrics()

    def varies(self, key_id: int) -> bool:
        return self.params[key_id] < self._with_params or key_id in self._differing

    def _see(self, values: Iterable[tuple[int, Any]]) -> None:
        for key_id, value in values:
            if self._firsts.setdefault(key_id, own := comparable(value)) != own:
                self._differing.add(key_id)

    def _merge_params(self) -> None:
        """Put the aliases in the place of their keys. Which apply depends on all the runs."""
        keys = self._keys
        members = _members(keys.aliases_among(self.params), self.params)
        for key_id in members:
            del self.params[key_id]
        for ids in pieces(self._run_ids) if members else ():
            found = fetch_params(keys.database, ids, members)
            merged = keys.merged({key_id: found.get(key_id, {}) for key_id in members})
            self.params.update(_counts(merged))
            self._see((n, value) for n, by_run in merged.items() for value in by_run.values())

    def _compute_metrics(self) -> None:
        """The same for the metrics, and for the keys of curves whose values are not stored."""
        keys = self._keys
        curves = [k.id for k in keys.known(self.metrics) if isinstance(keys.metric(k), CurveTerm)]
        meant = sorted({*curves, *_members(keys.aliases_among(self.metrics), self.metrics)})
        for key_id in meant:
            del self.metrics[key_id]
        for ids in pieces(self._run_ids) if meant else ():
            found = fetch_metrics(keys.database, ids, meant)
            every = {key_id: found.get(key_id, {}) for key_id in meant}
            self.metrics.update(_counts(with_computed(keys, every, meant, ids)))


def _members(aliases: Iterable[Known], held: Counter[int]) -> list[int]:
    return sorted({each.id for alias in aliases for each in alias.members} & held.keys())


def _counts(by_key: ByKey) -> dict[int, int]:
    return {key_id: len(by_run) for key_id, by_run in by_key.items()}


def data_columns(
    selection: Selection, sharing: Sharing, run_ids: Sequence[int], shelf: Shelf
) -> list[Term]:
    """Every param that varies and every metric, the commonest first. Runs that it reads are shelved."""
    keys = selection.keys
    tally = _Tally(keys, run_ids)
    if len(run_ids) > _FEW_RUNS and selection.is_everything and len(run_ids) == selection.count():
        tally.read_totals()
    else:
        tally.read_runs(sharing, shelf)
    tally.resolve()
    known = keys.known({*tally.params, *tally.metrics})
    varied = [k.term(ParamTerm) for k in known if k.id in tally.params and tally.varies(k.id)]
    hidden = only_on_request(keys, known)
    results = [keys.metric(k) for k in known if k.id in tally.metrics and k.key not in hidden]
    varied.sort(key=lambda term: -tally.params[term.key_id])
    results.sort(key=lambda term: -tally.metrics[term.key_id])
    return [*varied, *results]
