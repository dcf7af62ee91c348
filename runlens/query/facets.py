"""The keys that vary among some runs, with how many runs have each value or range of values."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from runlens.answers.rows import Row
from runlens.model.lookalikes import NULL, spell_param
from runlens.model.natural import natural_key
from runlens.model.values import EXACT_LIMIT, encode_param, spelled_number
from runlens.query.cells import comparable, fetch_cells, fetch_params
from runlens.query.default_columns import gives_way, telling_metrics, telling_params
from runlens.query.filter.parser import quote_text
from runlens.query.filter.terms import ColumnTerm, MetricTerm, ParamTerm, TagTerm, Term
from runlens.query.questions.ls import Listing
from runlens.query.run_metrics import all_metrics

_MOST_VALUES, _MOST_UNRANGED, _RANGES = 100, 12, 5
_MOST_PARAMS, _MOST_METRICS = 60, 12
_COLUMNS = [ColumnTerm(name, name) for name in ("status", "source", "project")]
_PLAIN = re.compile(r"(?!(?:true|false|null|none|and|or|not)\Z)[a-z_][\w./:+-]*", re.I | re.A)


def varying_facets(listing: Listing) -> list[Row]:
    """Status, source, project and tag, then params and metrics, the most telling first."""
    keys, sample = listing.selection.keys, listing.sample()
    params = keys.merged(fetch_params(listing.database, sample, None))
    metrics = all_metrics(keys, sample)
    known = keys.known({*params, *metrics})
    facets = [*_column_facets(listing, _COLUMNS), _tag_facet(listing)]
    for ranked, by_key, most in (
        (telling_params(keys, known, params, []), params, _MOST_PARAMS),
        (telling_metrics(keys, known, metrics), metrics, _MOST_METRICS),
    ):
        for term in [term for term, worth in ranked if not gives_way(worth)][:most]:
            values = [NULL if value is None else value for value in by_key[term.key_id].values()]
            facets.append(_of_sample(listing, term, values))
    return [facet for facet in facets if _varies(facet)]


def _varies(facet: Row) -> bool:
    # That only some runs have a param mostly tells which tool wrote them.
    return bool(facet["distinct"] > 1 or (facet["distinct"] and facet["key"] in ("status", "tag")))


def facet_of(listing: Listing, term: Term, containing: str | None = None) -> Row:
    """One key's values. With `containing`, those that hold this text, and never ranges."""
    if isinstance(term, TagTerm):
        return _tag_facet(listing, containing)
    if any(term.identity == each.identity for each in _COLUMNS):
        return _column_facets(listing, [term], containing)[0]
    cells = fetch_cells(listing.database, listing.sample(), [term])
    values = [row[term.label] for row in cells if row[term.label] is not None]
    return _of_sample(listing, term, values, containing)


def _column_facets(
    listing: Listing, terms: Sequence[Term], containing: str | None = None
) -> list[Row]:
    """These are counted exactly, in one pass, since a sample would miss the few runs that failed."""
    sql, columns = listing.selection.new_sql(), ", ".join(f"r.{term.key}" for term in terms)
    rows = listing.database.rows(
        f"SELECT {columns}, count(*) FROM runs r WHERE {listing.where(sql)} GROUP BY {columns}",
        sql.params,
    )
    facets = []
    for at, term in enumerate(terms):
        counts = Counter[str]()
        for row in (row for row in rows if row[at] is not None):
            counts[row[at]] += row[-1]
        facets.append(_facet(term, list(counts.items()), containing))
    return facets


def _tag_facet(listing: Listing, containing: str | None = None) -> Row:
    sql = listing.selection.new_sql()
    rows = listing.database.rows(
        "SELECT t.tag, count(DISTINCT r.id) FROM tags t CROSS JOIN runs r WHERE r.id = t.run_id "
        f"AND {listing.where(sql)} GROUP BY t.tag",
        sql.params,
    )
    return _facet(TagTerm("tag", "tag"), [(tag, count) for tag, count in rows], containing)


def _of_sample(
    listing: Listing, term: Term, values: Sequence[Any], containing: str | None = None
) -> Row:
    examples = {comparable(value): value for value in values}
    counts = [(examples[same], n) for same, n in Counter(map(comparable, values)).items()]
    numbers = sorted(filter(_is_number, values))
    most = _RANGES if isinstance(term, MetricTerm) else _MOST_UNRANGED
    ranges = _ranges(numbers) if containing is None and len(set(numbers)) > most else []
    listed = [pair for pair in counts if not (ranges and _is_number(pair[0]))]
    sampled = len(listing.sample())
    return _facet(term, listed, containing) | {
        "ranges": ranges,
        "distinct": len(counts),
        "missing": sampled - len(values),
        "scale": listing.count() / sampled if sampled else 1,
    }


def _facet(term: Term, counts: list[tuple[Any, int]], containing: str | None) -> Row:
    def order(pair: tuple[Any, int]) -> tuple[float, int, Any]:
        value, count = pair
        return (value, 0, "") if _is_number(value) else (math.inf, -count, natural_key(str(value)))

    spell = spell_param if isinstance(term, ParamTerm | MetricTerm) else str
    wanted = (containing or "").lower()
    fitting = [pair for pair in counts if wanted in spell(pair[0]).lower()]
    commonest = sorted(fitting, key=lambda pair: -pair[1])[:_MOST_VALUES]
    is_param, is_metric = isinstance(term, ParamTerm), isinstance(term, MetricTerm)
    # In a filter, a bare 1 or null also finds the text that is spelled so.
    texts = {value: count for value, count in counts if isinstance(value, str)}
    texts.pop("NaN", None)  # a NaN is found by `is nan`, which finds no text
    commonest = [
        (value, count if isinstance(value, str) else count + texts.get(spell(value), 0))
        for value, count in commonest
    ]
    return {
        "key": term.label,
        "kind": "param" if is_param else "metric" if is_metric else "run",
        "values": [
            {"text": spell(value), "literal": _literal(value), "count": count}
            for value, count in sorted(commonest, key=order)
        ],
        "more": len(fitting) - len(commonest),
        "ranges": [],
        "distinct": len(counts),
        "missing": 0,
        "scale": 1,
    }


def _is_number(value: Any) -> bool:
    """Whether it can lie in a range, as NaN, an infinity and an integer that no float holds cannot."""
    if type(value) is int:
        return abs(value) < EXACT_LIMIT
    return type(value) is float and math.isfinite(value)


def _literal(value: Any) -> str | None:
    """The value as a filter takes it after `=`. None for NaN, which equals nothing."""
    if isinstance(value, str):
        is_plain = _PLAIN.fullmatch(value) and spelled_number(value) is None
        return str(value) if is_plain else quote_text(value)
    if isinstance(value, list | dict):
        return quote_text(encode_param(list(value) if isinstance(value, list) else value)[2])
    return None if value != value else spell_param(value)


def _ranges(numbers: Sequence[float]) -> list[Row]:
    """Ranges with round ends and about as many of the sorted numbers in each.

    Each holds its `low` and not its `high`. The first has no `low` and the last no `high`, so that
    they also cover what a sample missed.
    """
    distinct = sorted(set(numbers))
    cuts = set()
    for part in range(1, _RANGES):
        at = len(numbers) * part // _RANGES
        slack = len(numbers) // (4 * _RANGES)
        below = distinct[max(bisect_left(distinct, numbers[at - slack]) - 1, 0)]
        above = distinct[min(bisect_right(distinct, below), len(distinct) - 1)]
        cuts.add(_round_between(below, max(above, numbers[at + slack])))
    ends: Iterable[tuple[float | None, float | None]] = pairwise([None, *sorted(cuts), None])
    ranges = []
    for low, high in ends:
        first = 0 if low is None else bisect_left(numbers, low)
        end = len(numbers) if high is None else bisect_left(numbers, high)
        ranges += [{"low": low, "high": high, "count": end - first}] if end > first else []
    return ranges


def _round_between(below: float, top: float) -> float:
    """The number of fewest digits that is above `below` and at most `top`."""
    roundings = (
        float(f"{near:.{n}g}") for n in range(1, 16) for near in (below / 2 + top / 2, top)
    )
    return next((number for number in roundings if below < number <= top), top)
