"""Whole tables for `export`, streamed, with a type for each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from runlens.answers.rows import Batch, TypedStream, batches_of, values_of
from runlens.model.times import answered
from runlens.model.values import BOOL, EXACT_LIMIT, FLOAT, INT, NULL
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import BARE_COLUMNS, COLUMNS, ColumnTerm, ParamTerm, TagTerm
from runlens.query.run_metrics import curve_key_ids
from runlens.query.streaming import batches_from, packed_ids, pieces_of
from runlens.store.reading import id_list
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

    def batches() -> Iterator[Batch]:
        for batch in batches_of(rows, len(types)):
            columns = zip(types, batch, strict=True)
            yield [list(map(answered, own)) if kind == "time" else own for kind, own in columns]

    return TypedStream(list(declared), types, batches())


def wide_table(selection: Selection, *, typed: bool) -> TypedStream:
    """A row for each run, and a column for each param and metric.

    Finding the params' types takes a pass over them all. Unless `typed`, they are given as text.
    """
    database, keys = selection.database, selection.keys
    param_types = (
        _param_types(selection) if typed else dict.fromkeys(_key_ids(selection, "rl_param"), "text")
    )
    metric_ids = _key_ids(selection, "rl_metric")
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

    def batches() -> Iterator[Batch]:
        sql, tag = selection.new_sql(), len(RUN_COLUMNS)
        statement = f"SELECT r.id FROM runs r WHERE {selection.where(sql)} ORDER BY r.id"
        pieces = pieces_of(database, packed_ids(database, statement, sql.params))
        for batch in batches_from(database, pieces, terms):
            tags = [own or None for own in values_of(batch[tag])]
            yield [*batch[:tag], tags, *batch[tag + 1 :]]

    return TypedStream([term.label for term in terms], types, batches())


def _key_ids(selection: Selection, table: str) -> set[int]:
    sql = selection.new_sql()
    statement = f"SELECT DISTINCT key_id FROM {table} WHERE {selection.among(sql, 'run_id')}"
    return {key_id for (key_id,) in selection.database.rows(statement, sql.params)}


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


def _param_types(selection: Selection) -> dict[int, str]:
    """The narrowest type that holds every value of each param exactly."""
    sql = selection.new_sql()
    kinds: dict[int, set[int]] = defaultdict(set)
    # The widest integer of each key: 0 fits a float, 1 fits only an int64, and 2 fits neither.
    widest: dict[int, int] = defaultdict(int)
    width = (
        f"CASE WHEN type <> {INT} OR abs(num) < {EXACT_LIMIT} THEN 0 "
        f"WHEN abs(num) / 2 < {2**62} THEN 1 ELSE 2 END"
    )
    # The "+ 0" keeps the planner from the index on keys, by which it would look up every row.
    for key_id, kind, own_width in selection.database.rows(
        f"SELECT DISTINCT key_id + 0, type, {width} FROM rl_param "
        f"WHERE {selection.among(sql, 'run_id')}",
        sql.params,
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
