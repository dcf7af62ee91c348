"""The params and metrics that data formats hold when none are named: those that vary, and results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from runlens.query.cells import ByKey, comparable, fetch_params
from runlens.query.filter.curve_terms import CurveTerm
from runlens.query.filter.keys import Keys
from runlens.query.filter.terms import ParamTerm, Term
from runlens.query.packed_params import distinct_values, key_counts
from runlens.query.run_metrics import curve_key_ids, only_on_request, with_computed
from runlens.query.streaming import Piece
from runlens.store.reading import id_list


class _Tally:
    """How many runs have each key, and which params differ, added up a piece at a time."""

    def __init__(self, keys: Keys, pieces: Iterable[Piece]) -> None:
        self.params: Counter[int] = Counter()
        self.metrics: Counter[int] = Counter()
        # A sweep master has no params, and would make every key seem to vary if it were counted.
        self._with_params = 0
        self._firsts: dict[int, Any] = {}
        self._differing: set[int] = set()
        for ids, packed, metrics in pieces:
            counts = key_counts(packed)
            self._with_params += len(packed)
            self.params.update(counts)
            self._see(distinct_values(packed, {n for n in counts if not self.varies(n)}))
            self.metrics.update(_counts(metrics))
            if keys.picks:
                self.metrics.update(dict.fromkeys(curve_key_ids(keys.database, id_list(ids)), 0))
        self._merge_params(keys, pieces)
        self._compute_metrics(keys, pieces)

    def varies(self, key_id: int) -> bool:
        return self.params[key_id] < self._with_params or key_id in self._differing

    def _see(self, values: Iterable[tuple[int, Any]]) -> None:
        for key_id, value in values:
            if self._firsts.setdefault(key_id, own := comparable(value)) != own:
                self._differing.add(key_id)

    def _merge_params(self, keys: Keys, pieces: Iterable[Piece]) -> None:
        """Put the aliases in the place of their keys. Which apply depends on all the runs."""
        aliases = keys.aliases_among(self.params)
        if members := sorted({each.id for a in aliases for each in a.members} & self.params.keys()):
            for key_id in members:
                del self.params[key_id]
            for ids, _, _ in pieces:
                found = fetch_params(keys.database, ids, members)
                merged = keys.merged({key_id: found.get(key_id, {}) for key_id in members})
                self.params.update(_counts(merged))
                self._see((n, value) for n, by_run in merged.items() for value in by_run.values())

    def _compute_metrics(self, keys: Keys, pieces: Iterable[Piece]) -> None:
        """The same for the metrics, and for the keys of curves whose values are not stored."""
        stored = list(self.metrics)
        terms = map(keys.metric, keys.known(stored))
        if keys.aliases_among(stored) or any(isinstance(term, CurveTerm) for term in terms):
            self.metrics = Counter()
            for ids, _, found in pieces:
                every = {key_id: found.get(key_id, {}) for key_id in stored}
                self.metrics.update(_counts(with_computed(keys, every, stored, ids)))


def _counts(by_key: ByKey) -> dict[int, int]:
    return {key_id: len(by_run) for key_id, by_run in by_key.items()}


def data_columns(keys: Keys, pieces: Iterable[Piece]) -> list[Term]:
    """Every param that varies and every metric, the commonest first. It may reread `pieces`."""
    tally = _Tally(keys, pieces)
    known = keys.known({*tally.params, *tally.metrics})
    varied = [k.term(ParamTerm) for k in known if k.id in tally.params and tally.varies(k.id)]
    hidden = only_on_request(keys, known)
    results = [keys.metric(k) for k in known if k.id in tally.metrics and k.key not in hidden]
    varied.sort(key=lambda term: -tally.params[term.key_id])
    results.sort(key=lambda term: -tally.metrics[term.key_id])
    return [*varied, *results]
