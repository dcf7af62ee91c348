"""`keys`: the params and metrics that the selected runs have."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from typing import TYPE_CHECKING

from runlens.answers.rows import Rows
from runlens.model.values import (
    CURVE_FIGURES,
    FLOAT,
    INT,
    PARAM_TYPES,
    decode_param,
    param_identity_of,
    param_number,
)
from runlens.query.filter.selection import Selection
from runlens.query.filter.tag_values import tag_keys
from runlens.query.filter.terms import MetricTerm, ParamTerm, param_identity
from runlens.query.param_values import Counts, count_values, ids_of

if TYPE_CHECKING:
    from runlens.answers.keys import KeyRow

COLUMNS = ("key", "kind", "types", "n", "distinct", "min", "max", "mean", "nan", "common", "curve")
_COMMONEST = 5
_TAGS_NAMED = 20


def list_keys(selection: Selection) -> Rows[KeyRow]:
    """Params, then metrics, each by name. A key is spelled as a filter takes it."""
    params, metrics = _params(selection), _metrics(selection)
    known = sorted(selection.keys.known({*params, *metrics}), key=lambda each: each.key)
    curves = {each.key: each.term(MetricTerm).typed for each in known if each.is_curve}
    for each in (each for each in known if each.id in metrics):
        stem = each.key.rpartition(":")[0] if each.key.endswith(CURVE_FIGURES) else None
        metrics[each.id]["curve"] = curves.get(each.key) or curves.get(stem or "")
    selection.note_duplicates()
    selection.keys.aliases_among({*params, *metrics})  # listed as recorded, with a note
    rows: Rows[KeyRow] = Rows(COLUMNS)
    for kind, found in ((ParamTerm, params), (MetricTerm, metrics)):
        rows += [
            found[each.id] | {"key": each.term(kind).typed} for each in known if each.id in found
        ]
    _note_tags(selection)
    sql = selection.new_sql(public=True)
    chosen = selection.among(sql, "p.run_id", once=True)
    rows.sql = (
        f"SELECT p.key, 'param' AS kind, count(*) AS n,\n"
        f'  count(DISTINCT {param_identity(sql)}) AS "distinct",\n'
        f"  min(p.num) AS min, max(p.num) AS max\nFROM params p WHERE {chosen} GROUP BY p.key\n"
        "UNION ALL\n"
        "SELECT p.key, 'metric', count(*), count(DISTINCT p.value), min(p.value), max(p.value)\n"
        f"FROM metrics p WHERE {chosen} GROUP BY p.key\nORDER BY 2 DESC, 1"
    )
    return rows


def _note_tags(selection: Selection) -> None:
    sql = selection.new_sql()
    if keys := tag_keys(
        selection.database, selection.among(sql, "t.run_id", once=True), sql.params
    ):
        more = f" and {len(keys) - _TAGS_NAMED:,} more" if len(keys) > _TAGS_NAMED else ""
        selection.notes.append(
            f"these tags work as keys too: {', '.join(keys[:_TAGS_NAMED])}{more}"
        )


def _params(selection: Selection) -> dict[int, KeyRow]:
    """Each param's row by its key id. The caller fills in `key`."""
    database, sql = selection.database, selection.new_sql()
    run_ids = ids_of(database, f"SELECT r.id FROM runs r WHERE {selection.once(sql)}", sql.params)
    return {key_id: _param_row(counts) for key_id, counts in count_values(database, run_ids)}


def _param_row(counts: Counts) -> KeyRow:
    kinds = sorted({kind for kind, _ in counts})
    if FLOAT in kinds:
        counts = _merged(counts)
    numbers = {value: n for value in counts if (n := param_number(*value)) is not None}
    # Most values of a key may occur once, so only those that can be among the commonest are ranked.
    enough = heapq.nlargest(_COMMONEST, counts.values())[-1]
    ranked = (
        (-runs, value not in numbers, numbers.get(value, 0.0), value[1], value[0])
        for value, runs in counts.items()
        if runs >= enough
    )
    return {
        "key": "",
        "kind": "param",
        "types": [PARAM_TYPES[kind] for kind in kinds],
        "n": sum(counts.values()),
        "distinct": len(counts),
        "min": min(numbers.values(), default=None),
        "max": max(numbers.values(), default=None),
        "mean": None,
        "nan": None,
        "common": [
            decode_param(kind, text.removesuffix(".0") if kind == INT else text)
            for *_, text, kind in heapq.nsmallest(_COMMONEST, ranked)
        ],
        "curve": None,
    }


def _merged(counts: Counts) -> Counts:
    """1.0 and 1 count as one value, which is shown as the integer if any run has that."""
    merged, spellings = dict(counts), defaultdict(list)
    for kind, text in counts:
        if kind == INT or (kind == FLOAT and text.endswith(".0")):
            spellings[param_identity_of(kind, text)].append((kind, text))
    for equal in spellings.values():
        runs = sum(map(merged.pop, equal))
        merged[min(kind for kind, _ in equal), min(text for _, text in equal)] = runs
    return merged


def _metrics(selection: Selection) -> dict[int, KeyRow]:
    """Each metric's row by its key id. The caller fills in `key`."""
    sql = selection.new_sql()
    rows = selection.database.dicts(
        'SELECT key_id, count(*) AS n, count(DISTINCT value) AS "distinct", min(value) AS min, '
        f"max(value) AS max, {sql.dialect.mean('value')} AS mean, "
        "count(*) - count(value) AS nan "
        f"FROM rl_metric WHERE {selection.among(sql, 'run_id', once=True)} GROUP BY key_id",
        sql.params,
    )
    return {
        row["key_id"]: {
            "key": "",
            "kind": "metric",
            "types": ["float"],
            "n": row["n"],
            "distinct": row["distinct"],
            "min": row["min"],
            "max": row["max"],
            "mean": math.nan if row["mean"] is None else row["mean"],
            "nan": row["nan"],
            "common": None,
            "curve": None,
        }
        for row in rows
    }
