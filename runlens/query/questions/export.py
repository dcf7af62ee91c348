"""Whole tables for `export`, streamed, with a type for each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from runlens.answers.rows import RowBatches, TypedStream
from runlens.model.times import answered
from runlens.model.values import BOOL, EXACT_LIMIT, FLOAT, INT, NULL, as_float
from runlens.query.cells import packed_ids
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import BARE_COLUMNS, COLUMNS, ColumnTerm, ParamTerm, TagTerm
from runlens.query.run_metrics import curve_key_ids
from runlens.query.sharing import Sharing
from runlens.query.streaming import RunBatches, pieces
from runlens.store.param_totals import decode_counts
from runlens.store.reading import ReadConnection, id_list
from runlens.store.views import View

RUN_COLUMNS = tuple(name for name in BARE_COLUMNS if name not in ("config", "results"))
_INTEGER_LIMITS = (EXACT_LIMIT, 2**63)  # of a float column, and of an integer column
_FEW_KEYS = 8  # are sought in a run sooner than all its params are read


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

    Finding the params' types may take a pass over them all. Unless `typed`, they are given as text.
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
        param_types = _param_types(
            _kinds_held(sharing, run_ids, is_everything=selection.is_everything)
        )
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


def _distinct(
    sharing: Sharing, run_ids: Sequence[int], table: str, columns: str, test: str = "1 = 1"
) -> set[Any]:
    """With `key_id + 0` the planner keeps off the index on keys, by which it would seek each row."""
    statements = (
        (f"SELECT DISTINCT {columns} FROM {table} WHERE run_id IN ({id_list(ids)}) AND {test}",)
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


def _kinds_held(
    sharing: Sharing, run_ids: Sequence[int], *, is_everything: bool
) -> Iterator[tuple[int, int, int]]:
    """Key ids with a type that they have, and how many of `_INTEGER_LIMITS` such a value reaches."""
    test = "1 = 1"
    if is_everything:  # the sync has listed the values of most keys
        listed = dict(sharing.database.rows("SELECT key_id, counts FROM rl_param_count"))
        for key_id, counts in listed.items():
            for kind, text in decode_counts(counts or "[]"):
                size = abs(as_float(int(text))) if kind == INT else 0
                yield key_id, kind, sum(size >= limit for limit in _INTEGER_LIMITS)
        if not (unlisted := [key_id for key_id, counts in listed.items() if counts is None]):
            return
        test = f"key_id{' + 0' * (len(unlisted) > _FEW_KEYS)} IN ({id_list(unlisted)})"
    # Half the size is compared, since the larger limit itself is no integer in SQL.
    exact, widest = (f"abs(num) / 2 < {limit // 2}" for limit in _INTEGER_LIMITS)
    reached = f"CASE WHEN type <> {INT} OR {exact} THEN 0 WHEN {widest} THEN 1 ELSE 2 END"
    yield from _distinct(sharing, run_ids, "rl_param", f"key_id + 0, type, {reached}", test)


def _param_types(held: Iterable[tuple[int, int, int]]) -> dict[int, str]:
    """The narrowest type that holds every value of each param exactly."""
    kinds: dict[int, set[int]] = defaultdict(set)
    widest: dict[int, int] = defaultdict(int)
    for key_id, kind, reached in held:
        kinds[key_id] |= {kind} - {NULL}
        widest[key_id] = max(widest[key_id], reached)

    def narrowest(key_id: int, found: set[int]) -> str:
        if found == {INT} and widest[key_id] < 2:
            return "int"
        if FLOAT in found and found <= {INT, FLOAT} and not widest[key_id]:
            return "float"
        return "bool" if found == {BOOL} else "text"

    return {key_id: narrowest(key_id, found) for key_id, found in kinds.items()}
