"""Whole tables for `export`, streamed, with a type for each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from runlens.answers.rows import RowBatches, TypedStream
from runlens.model.times import answered
from runlens.model.values import BOOL, EXACT_LIMIT, FLOAT, INT, NULL
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import BARE_COLUMNS, COLUMNS, ColumnTerm, ParamTerm, TagTerm
from runlens.query.run_metrics import curve_key_ids
from runlens.query.sharing import Sharing
from runlens.query.streaming import RunBatches, packed_ids, pieces
from runlens.store.reading import ReadConnection, id_list
from runlens.store.views import View

RUN_COLUMNS = tuple(name for name in BARE_COLUMNS if name not in ("config", "results"))


def _stream_types(declared: Iterable[str]) -> list[str]:
    """The views' column types as a `TypedStream` names them, in which an id is a plain integer."""
    return ["int" if kind in ("run", "root") else kind for kind in declared]


def view_table(selection: Selection, view: View) -> TypedStream:
    """The view's rows that belong to the selected runs, or all if its rows belong to no run."""
    sql, declared = selection.new_sql(), view.column_types
    where = selection.among(sql, view.run) if view.run else "1 = 1"
    listed = ", ".join(f"v.{name}" for name in declared)
    statement = f"SELECT {listed} FROM {view.name} v WHERE {where}"
    types = _stream_types(declared.values())
    rows = selection.database.stream(statement, sql.params)[1]

    return TypedStream(list(declared), types, RowBatches(_with_times(types, rows), len(types)))


def _with_times(types: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    places = [at for at, kind in enumerate(types) if kind == "time"]

    def with_times(stored: Sequence[Any]) -> list[Any]:
        row = list(stored)
        for at in places:
            row[at] = answered(row[at])
        return row

    return map(with_times, rows) if places else rows


def wide_table(selection: Selection, sharing: Sharing, *, typed: bool) -> TypedStream:
    """A row for each run, and a column for each param and metric.

    Finding the params' types takes a pass over them all. Unless `typed`, they are given as text.
    """
    database, keys, sql = selection.database, selection.keys, selection.new_sql()
    statement = f"SELECT r.id FROM runs r WHERE {selection.where(sql)} ORDER BY r.id"
    run_ids = packed_ids(database, statement, sql.params)
    sharing.expect(len(run_ids))
    if selection.is_everything:
        every = keys.known()
        param_types = {each.id: "text" for each in every if each.is_param}
        metric_ids = {each.id for each in every if each.is_stored_metric}
    else:
        metric_ids = {n for (n,) in _distinct(sharing, run_ids, "rl_metric", "key_id + 0")}
        held = set() if typed else _distinct(sharing, run_ids, "rl_param", "key_id + 0")
        param_types = {key_id: "text" for (key_id,) in held}
    if typed:
        param_types = _param_types(sharing, run_ids)
    if keys.picks:
        metric_ids |= curve_key_ids(database, id_list(keys.picks.runs))
    _add_aliases(selection, param_types, metric_ids)
    known = sorted(keys.known({*param_types, *metric_ids}), key=lambda each: each.key)
    params = [each.term(ParamTerm) for each in known if each.id in param_types]
    metrics = [keys.metric(each) for each in known if each.id in metric_ids]
    typed_terms = [
        *zip(
            [ColumnTerm(name, name) for name in RUN_COLUMNS],
            _stream_types(COLUMNS[name] for name in RUN_COLUMNS),
            strict=True,
        ),
        (TagTerm("tag", "tag"), "text"),
        *((term, param_types[term.key_id]) for term in params),
        *((term, "float") for term in metrics),
        (ColumnTerm("run.label" if keys.is_used("label") else "label", "label"), "text"),
    ]
    terms, types = zip(*typed_terms, strict=True)

    batches = RunBatches(sharing, run_ids, terms, is_export=True)
    return TypedStream([term.label for term in terms], types, batches)


def _distinct(sharing: Sharing, run_ids: Sequence[int], table: str, columns: str) -> set[Any]:
    """With `key_id + 0` the planner keeps off the index on keys, by which it would seek each row."""
    statements = (
        (f"SELECT DISTINCT {columns} FROM {table} WHERE run_id IN ({id_list(ids)})",)
        for ids in pieces(run_ids, 4000)
    )
    return {row for rows in sharing.map(_rows, statements) for row in rows}


def _rows(database: ReadConnection, statement: str) -> list[Any]:
    return database.rows(statement)


def _add_aliases(selection: Selection, param_types: dict[int, str], metric_ids: set[int]) -> None:
    """An alias takes the column of its own name. Its other keys keep theirs, so no value is lost."""
    for alias in selection.keys.aliases_among(param_types):
        kinds = {param_types[each.id] for each in alias.members if each.id in param_types}
        wider = "float" if kinds == {"int", "float"} else "text"
        param_types[alias.id] = wider if len(kinds) > 1 else kinds.pop()
        if alias.members[0].key == alias.key:
            param_types.pop(alias.members[0].id, None)
    for alias in selection.keys.aliases_among(metric_ids):
        metric_ids -= {each.id for each in alias.members if each.key == alias.key}
        metric_ids.add(alias.id)


def _param_types(sharing: Sharing, run_ids: Sequence[int]) -> dict[int, str]:
    """The narrowest type that holds every value of each param exactly."""
    kinds: dict[int, set[int]] = defaultdict(set)
    # The widest integer of each key: 0 fits a float, 1 fits only an int64, and 2 fits neither.
    widest: dict[int, int] = defaultdict(int)
    width = (
        f"CASE WHEN type <> {INT} OR abs(num) < {EXACT_LIMIT} THEN 0 "
        f"WHEN abs(num) / 2 < {2**62} THEN 1 ELSE 2 END"
    )
    for key_id, kind, own_width in _distinct(
        sharing, run_ids, "rl_param", f"key_id + 0, type, {width}"
    ):
        kinds[key_id] |= {kind} - {NULL}
        widest[key_id] = max(widest[key_id], own_width)

    def narrowest(key_id: int, found: set[int]) -> str:
        if found == {INT} and widest[key_id] < 2:
            return "int"
        if FLOAT in found and found <= {INT, FLOAT} and not widest[key_id]:
            return "float"
        return "bool" if found == {BOOL} else "text"

    return {key_id: narrowest(key_id, found) for key_id, found in kinds.items()}
