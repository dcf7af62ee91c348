"""Puts runs in the order of their params, reading no more of those than it takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from runlens.model.natural import natural_key
from runlens.model.values import EXACT_LIMIT, FLOAT, NULL, param_identity_of, param_number
from runlens.query.filter.alias_terms import recorded_keys
from runlens.query.filter.terms import ParamTerm
from runlens.query.param_values import Values, read_values
from runlens.store.param_totals import Value
from runlens.store.reading import ReadConnection

_FEW_ENOUGH = 1000  # runs, for all their params to be read


def values_under(term: ParamTerm, values: dict[int, Values]) -> Values:
    """An alias has the value of the first of its keys that a run has."""
    first, *others = recorded_keys(term)
    found = values[first]
    for key_id in others:
        found = values[key_id] | found
    return found


def _rank(value: Value | None) -> tuple[Any, ...]:
    """The order of `ParamTerm.order`: numbers by value, then text, then NaN, null and absence."""
    if value is None:
        return (3,)
    identity = param_identity_of(*value)
    if (number := param_number(*value)) is not None:
        # Huge integers that share a float are told apart by their digits.
        digits = [len(value[1]), *map(ord, identity)] if abs(number) >= EXACT_LIMIT else []
        return 0, number, digits if number > 0 else [-each for each in digits], identity
    return (2, identity) if value[0] in (FLOAT, NULL) else (1, natural_key(value[1]), identity)


def places_by(values: Values, run_ids: Sequence[int]) -> list[int]:
    """A number for each run, in the order of the values and equal for equal ones."""
    own = list(map(values.get, run_ids))
    ranks = {value: _rank(value) for value in set(own)}
    places, last, place = {}, None, 0
    for value in sorted(ranks, key=ranks.__getitem__):
        place += ranks[value] != last
        places[value], last = place, ranks[value]
    return list(map(places.__getitem__, own))


def contenders(
    database: ReadConnection, run_ids: Sequence[int], terms: Sequence[ParamTerm], count: int
) -> list[int]:
    """Some of the runs, among which are the first `count` in the order of the terms.

    Each term is read only for the runs that still tie for the last place.
    """
    ahead, tied = list[int](), list(run_ids)
    for term in terms:
        if len(tied) <= max(_FEW_ENOUGH, count - len(ahead)):
            break
        values = values_under(term, read_values(database, tied, recorded_keys(term)))
        by_place = defaultdict(list)
        for run, place in zip(tied, places_by(values, tied), strict=True):
            by_place[place].append(run)
        for place in sorted(by_place):
            if len(ahead) + len(tied := by_place[place]) >= count:
                break
            ahead += tied
    return ahead + tied
