"""The values of chosen runs, fetched in a fixed number of statements."""

from __future__ import annotations

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from runlens.answers.rows import Row, Rows
from runlens.model.lookalikes import marked
from runlens.model.times import answered
from runlens.model.values import decode_param
from runlens.query.filter.alias_terms import ParamAliasTerm
from runlens.query.filter.curve_terms import CurveTerm
from runlens.query.filter.periods import PeriodTerm
from runlens.query.filter.selection import Selection
from runlens.query.filter.tag_values import TagValueTerm
from runlens.query.filter.terms import (
    ColumnTerm,
    MetricTerm,
    ParamTerm,
    TagTerm,
    Term,
)
from runlens.query.statement import Sql, counting_limit
from runlens.store.reading import Params, ReadConnection, id_list
from runlens.store.views import VIEWS

ByKey = dict[int, dict[int, Any]]  # values by key id and then by run id

# The columns that hold times: those of the views, and those that questions compute.
_TIMES = {"first_at", "last_at", "last_run_at"} | {
    name for view in VIEWS.values() for name, kind in view.column_types.items() if kind == "time"
}


def table_of(database: ReadConnection, sql: str, params: Params | None = None) -> Rows[Any]:
    """A statement's rows, with its times in the form that answers use.

    The rows are untyped here. A caller gives them their type by annotating the result.
    """
    columns, found = database.stream(sql, params)
    rows = Rows(columns, (dict(zip(columns, row, strict=True)) for row in found))
    for column in _TIMES.intersection(columns):
        for row in rows:
            row[column] = answered(row[column])
    return rows


def packed_ids(database: ReadConnection, statement: str, params: Params) -> Sequence[int]:
    """The ids that a statement selects, in eight bytes each."""
    return array("q", chain.from_iterable(database.stream(statement, params)[1]))


def take_column(rows: Rows[Any], column: str) -> list[Any]:
    """Remove a column that the question needs but does not answer with, and return its values."""
    rows.columns.remove(column)
    return [row.pop(column) for row in rows]


def answer(selection: Selection, statement: Callable[[Sql], str]) -> Rows[Any]:
    """The rows of a statement, with the same statement over the public views as their `sql`."""
    sql = selection.new_sql()
    rows = table_of(selection.database, statement(sql), sql.params)
    rows.sql = statement(selection.new_sql(public=True))
    return rows


def limited_answer(
    selection: Selection, statement: Callable[[Sql, str, str], str], limit: int | None
) -> Rows[Any]:
    """The same for a statement with a limit, whose `total` is counted in the same pass.

    `statement` also gets the text that must end its select list, and its LIMIT clause.
    """

    def counting(sql: Sql) -> str:
        total = "" if sql.public else ", count(*) OVER () AS _total"
        return statement(sql, total, counting_limit(sql, limit))

    rows = answer(selection, counting)
    rows.total = max(take_column(rows, "_total"), default=0)
    rows[:] = rows[:limit]
    return rows


def _chosen(run_ids: Iterable[int], key_ids: Iterable[int] | None) -> str:
    # The "+ 0" stops the planner from using the index on keys. A run has few rows, a key has many.
    keys = "" if key_ids is None else f" AND key_id + 0 IN ({id_list(key_ids)})"
    return f"run_id IN ({id_list(run_ids)}){keys}"


def fetch_params(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Sequence[int] | None
) -> ByKey:
    found: ByKey = defaultdict(dict)
    if key_ids is None or key_ids:
        statement = (
            f"SELECT key_id, run_id, type, text FROM rl_param WHERE {_chosen(run_ids, key_ids)}"
        )
        for key_id, run_id, kind, text in database.stream(statement)[1]:
            found[key_id][run_id] = decode_param(kind, text)
    return found


def fetch_metrics(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Sequence[int] | None
) -> ByKey:
    found: ByKey = defaultdict(dict)
    if key_ids is None or key_ids:
        statement = f"SELECT key_id, run_id, value FROM rl_metric WHERE {_chosen(run_ids, key_ids)}"
        for key_id, run_id, value in database.rows(statement):
            found[key_id][run_id] = math.nan if value is None else value
    return found


def fetch_tags(database: ReadConnection, run_ids: Sequence[int]) -> dict[int, list[str]]:
    found = defaultdict(list)
    statement = f"SELECT run_id, tag FROM tags WHERE run_id IN ({id_list(run_ids)}) ORDER BY tag"
    for run_id, tag in database.rows(statement):
        found[run_id].append(tag)
    return found


def _fetch_facts(
    database: ReadConnection, run_ids: Sequence[int], names: set[str]
) -> dict[str, Sequence[Any]]:
    """Columns of `runs`, each in the order of `run_ids`."""
    listed = ["id", *sorted(names - {"id"})]
    statement = f"SELECT {', '.join(listed)} FROM runs WHERE id IN ({id_list(run_ids)})"
    by_run = {row[0]: row for row in database.rows(statement)}
    columns = zip(*map(by_run.__getitem__, run_ids), strict=True)
    facts: dict[str, Sequence[Any]] = dict(zip(listed, columns, strict=True))
    for name in names & _TIMES:
        facts[name] = list(map(answered, facts[name]))
    for name in names & {"config", "results"}:
        facts[name] = [json.loads(text or "null") for text in facts[name]]
    return facts


def fetch_columns(
    database: ReadConnection,
    run_ids: Sequence[int],
    terms: Sequence[Term],
    fetched: tuple[ByKey, ByKey] | None = None,
    *,
    plain: bool = False,
) -> list[Sequence[Any]]:
    """For each term, its values in the order of `run_ids`.

    `fetched` holds the runs' params and metrics, if the caller has already read them. Unless `plain`,
    params that would print like other values are marked, as `model.lookalikes` describes.
    """
    if not run_ids:
        return [() for _ in terms]

    def lacking(kind: type, found: ByKey) -> list[int]:
        return [term.key_id for term in terms if type(term) is kind and term.key_id not in found]

    # What was fetched has an alias in the place of its keys, which a term may yet name.
    params, metrics = fetched or ({}, {})
    params = params | fetch_params(database, run_ids, lacking(ParamTerm, params))
    metrics = metrics | fetch_metrics(database, run_ids, lacking(MetricTerm, metrics))
    params |= {t.key_id: t.fetch(database, run_ids) for t in terms if isinstance(t, ParamAliasTerm)}
    names = {term.key for term in terms if isinstance(term, ColumnTerm)}
    facts = _fetch_facts(database, run_ids, names) if names else {}
    nothing = (None,) * len(run_ids)
    columns: list[Sequence[Any]] = []
    for term in terms:
        if isinstance(term, ColumnTerm):
            columns.append(facts[term.key])
        elif isinstance(term, TagTerm):
            tags = fetch_tags(database, run_ids)
            columns.append([tags.get(run_id, []) for run_id in run_ids])
        elif isinstance(term, (CurveTerm, TagValueTerm, PeriodTerm)):
            columns.append(list(map(term.fetch(database, run_ids).get, run_ids)))
        else:
            by_run = (params if isinstance(term, ParamTerm) else metrics).get(term.key_id, {})
            if isinstance(term, ParamTerm) and not plain:
                by_run = {run_id: marked(value) for run_id, value in by_run.items()}
            columns.append(list(map(by_run.get, run_ids)) if by_run else nothing)
    return columns


def fetch_cells(
    database: ReadConnection,
    run_ids: Sequence[int],
    terms: Sequence[Term],
    fetched: tuple[ByKey, ByKey] | None = None,
    *,
    plain: bool = False,
) -> list[Row]:
    """The same as a row for each run, keyed by the terms' labels."""
    columns = fetch_columns(database, run_ids, terms, fetched, plain=plain)
    labels = [term.label for term in terms]
    rows = [dict(zip(labels, row, strict=True)) for row in zip(*columns, strict=True)]
    return rows if terms else [{} for _ in run_ids]


def comparable(value: Any) -> Any:
    """A hashable stand-in that is equal for equal values: 1 and 1.0, but not 1 and true."""
    is_plain = isinstance(value, (str, int, float)) and not isinstance(value, bool)
    return value if is_plain and value == value else (repr(value),)


def varies(by_run: dict[int, Any], run_count: int) -> bool:
    """Whether the runs differ in a value, or in having it."""
    return len(by_run) < run_count or len(set(map(comparable, by_run.values()))) > 1
