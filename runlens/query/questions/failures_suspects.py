"""The value or threshold that sets a cause's runs apart from the runs that did not fail.

Reading every param of every run is slow. So the keys are tried on a sample, and only those that
stand out there are counted over all the runs.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from runlens.model.lookalikes import marked
from runlens.model.values import FLOAT, INT, STR, decode_param
from runlens.model.worth import ParamSpread, is_setting
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ParamTerm
from runlens.query.packed_params import fetch_packed, value_counts
from runlens.query.sampling import spread
from runlens.store.reading import ReadConnection, id_list

if TYPE_CHECKING:
    from runlens.answers.failures import Suspect

_NODE = 0  # the key id under which a run's node is counted; real key ids start at 1
_CHANCE = {"=": 0.05, ">=": 0.01, "<=": 0.01}
_GAP, _GAP_IN_A_SAMPLE = 0.25, 0.15
_SAMPLED_OTHERS, _SAMPLED_FAILURES, _FEWEST_PER_CAUSE = 1500, 3000, 150
_KEYS_CONFIRMED = 2
_RUNS_AT_ONCE = 5000

Value = tuple[int, str]  # a param's type and text


class Tally:
    """How many of some runs have each value of one key."""

    def __init__(self) -> None:
        self.counts: Counter[Value] = Counter()
        self.spellings: dict[Value, Value] = {}

    def add(self, kind: int, text: str, count: int) -> None:
        is_whole = kind == FLOAT and text.endswith(".0")
        value = (INT, "0" if text == "-0.0" else text[:-2]) if is_whole else (kind, text)
        self.counts[value] += count
        self.spellings.setdefault(value, (kind, text))

    @cached_property
    def numbers(self) -> list[tuple[float, Value]]:
        found = ((float(value[1]), value) for value in self.counts if value[0] in (INT, FLOAT))
        return sorted(each for each in found if not math.isnan(each[0]))

    @cached_property
    def below(self) -> list[int]:
        """How many runs have a number before each of `numbers`, and last how many have any."""
        return [0, *accumulate(self.counts[value] for _, value in self.numbers)]

    def beyond(self, op: str, number: float) -> int:
        if op == ">=":
            return self.below[-1] - self.below[bisect_left(self.numbers, (number,))]
        return self.below[bisect_left(self.numbers, (number, (STR, "")))]

    def spread(self, key: str) -> ParamSpread:
        examples = tuple(text for _, text in list(self.counts)[:5])
        least = self.numbers[0][0] if self.numbers else None
        return ParamSpread(key, self.counts.total(), len(self.counts), examples, least)


def tally(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Collection[int] | None = None
) -> defaultdict[int, Tally]:
    """By key id, the values of those runs' params and their nodes."""
    found, run_ids = defaultdict[int, Tally](Tally), sorted(run_ids)
    params = None if key_ids is None else [key_id for key_id in key_ids if key_id != _NODE]
    for start in range(0, len(run_ids), _RUNS_AT_ONCE):
        packed = fetch_packed(database, run_ids[start : start + _RUNS_AT_ONCE], params)
        for _, key_id, kind, text, count in value_counts(packed):
            found[key_id].add(kind, text, count)
    if key_ids is None or _NODE in key_ids:
        nodes = f"SELECT node FROM rl_run WHERE id IN ({id_list(run_ids)}) AND node IS NOT NULL"
        for (node,), count in Counter(database.stream(nodes)[1]).items():
            found[_NODE].add(STR, node, count)
    return found


class _Share(NamedTuple):
    """How many of a cause's runs, and of the runs that did not fail, pass one test of one key."""

    key_id: int
    op: str
    value: Value
    failed: int
    failed_of: int
    others: int
    others_of: int
    tries: int = 1  # how many tests of this key it was picked from

    def is_marked(self, least_gap: float) -> bool:
        gap = self.failed / self.failed_of - self.others / max(self.others_of, 1)
        return self.failed >= 2 and self.others_of > 0 and gap >= least_gap

    def contrast(self) -> float:
        """Chi squared, up to a factor. It ranks a key's thresholds much faster than `log_chance`."""
        having, total = self.failed + self.others, self.failed_of + self.others_of
        difference = self.failed * self.others_of - self.others * self.failed_of
        return difference**2 / (having * (total - having))

    def log_chance(self) -> float:
        """Fisher's exact test: how likely this many failures are if the value makes no difference."""
        total, having = self.failed_of + self.others_of, self.failed + self.others
        first = (
            _log_choose(having, self.failed)
            + _log_choose(total - having, self.failed_of - self.failed)
            - _log_choose(total, self.failed_of)
        )
        # Each term is taken relative to the first, which is too small for a float with many runs.
        term = tail = 1.0
        for count in range(self.failed, min(having, self.failed_of)):
            term *= (having - count) * (self.failed_of - count)
            term /= (count + 1) * (total - having - self.failed_of + count + 1)
            tail += term
        return first + math.log(tail * self.tries)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


class _Side(NamedTuple):
    """The failed runs of one cause, or the runs that did not fail."""

    runs: int
    tallies: defaultdict[int, Tally]


class Suspects:
    def __init__(self, selection: Selection, others: Sequence[int]) -> None:
        self._selection, self._others = selection, others
        self._terms = {each.id: each.term(ParamTerm) for each in selection.keys.known()}

    def _side(self, run_ids: Sequence[int], key_ids: Collection[int] | None = None) -> _Side:
        return _Side(len(run_ids), tally(self._selection.database, run_ids, key_ids))

    def of(self, causes: Mapping[str | None, Sequence[int]]) -> dict[str | None, Suspect]:
        causes = {cause: ids for cause, ids in causes.items() if len(ids) >= 2}
        if not (causes and self._others):
            return {}
        others = self._side(spread(self._others, _SAMPLED_OTHERS))
        each = max(min(_SAMPLED_FAILURES // len(causes), _SAMPLED_OTHERS), _FEWEST_PER_CAUSE)
        found: dict[str | None, list[_Share]] = {}
        unconfirmed: dict[str | None, tuple[list[int], int]] = {}
        for cause, ids in causes.items():
            failed = self._side(spread(ids, each))
            varying = _count_varying(failed, others)
            if failed.runs == len(ids) and others.runs == len(self._others):
                found[cause] = self._standing_out(failed, others, varying, _GAP)
            elif shares := self._standing_out(failed, others, varying, _GAP_IN_A_SAMPLE):
                keys = list(dict.fromkeys(share.key_id for share in shares))
                unconfirmed[cause] = keys[:_KEYS_CONFIRMED], varying
        if unconfirmed:
            others = self._side(self._others, {k for keys, _ in unconfirmed.values() for k in keys})
        for cause, (keys, varying) in unconfirmed.items():
            found[cause] = self._standing_out(
                self._side(causes[cause], keys), others, varying, _GAP
            )
        return {cause: self._suspect(shares[0]) for cause, shares in found.items() if shares}

    def _standing_out(self, failed: _Side, others: _Side, varying: int, gap: float) -> list[_Share]:
        """The shares that chance does not explain, allowing for the keys tried; the least likely first."""
        shares: list[_Share] = []
        for key_id, own in failed.tallies.items():
            rest = others.tallies[key_id]
            # A node is often recorded only on failure, so a run without one is no evidence.
            is_node = key_id == _NODE
            size = own.counts.total() if is_node else failed.runs
            of = rest.counts.total() if is_node else others.runs
            for value, n in sorted(own.counts.items(), key=lambda item: (-item[1], item[0]))[:2]:
                shares.append(
                    _Share(key_id, "=", own.spellings[value], n, size, rest.counts[value], of)
                )
            if own.numbers and rest.numbers and is_setting(rest.spread(self._terms[key_id].key)):
                shares += _thresholds(key_id, own, rest, gap)
        ranked = sorted((share.log_chance(), share) for share in shares if share.is_marked(gap))
        return [s for log, s in ranked if math.exp(log) * varying <= _CHANCE[s.op] + 1e-12]

    def _suspect(self, share: _Share) -> Suspect:
        value: Any = decode_param(*share.value)
        return {
            "suspect_key": "node" if share.key_id == _NODE else self._terms[share.key_id].typed,
            "suspect_value": value if share.key_id == _NODE else marked(value),
            "suspect_failed": share.failed,
            "suspect_failed_of": share.failed_of,
            "suspect_others": share.others,
            "suspect_others_of": share.others_of,
            "suspect_op": share.op,
        }


def _count_varying(failed: _Side, others: _Side) -> int:
    def varies(key_id: int) -> bool:
        own, rest = failed.tallies[key_id].counts, others.tallies[key_id].counts
        is_lacked = key_id != _NODE and own.total() + rest.total() < failed.runs + others.runs
        return is_lacked or len(own) > 1 or not rest.keys() <= own.keys()

    return sum(map(varies, failed.tallies))


def _thresholds(key_id: int, failed: Tally, others: Tally, gap: float) -> Iterator[_Share]:
    """The best threshold in each direction, among the runs that have a number for the key."""
    distinct = len(others.numbers) + sum(v not in others.counts for _, v in failed.numbers)
    # If the failed runs beyond a threshold all have one value, that value says it better.
    for op, cuts in ((">=", failed.numbers[:-1]), ("<=", failed.numbers[1:])):
        shares = (
            _Share(
                key_id,
                op,
                failed.spellings[value],
                *(failed.beyond(op, number), failed.below[-1]),
                *(others.beyond(op, number), others.below[-1]),
                tries=max(2 * (distinct - 2), 1),
            )
            for number, value in cuts
        )
        if best := max((s for s in shares if s.is_marked(gap)), key=_Share.contrast, default=None):
            yield best
