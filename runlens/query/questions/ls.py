"""`ls`: runs in order, with the chosen columns or else those in which the runs differ."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING

from runlens.answers.rows import Batches, Rows, hints_of, rows_in
from runlens.model.status import Status
from runlens.query.cells import ByKey, comparable, fetch_cells, fetch_params, packed_ids
from runlens.query.default_columns import gives_way, telling_metrics, telling_params
from runlens.query.filter import relations
from runlens.query.filter.parser import KeyList
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ColumnTerm, KeyedTerm, MetricTerm, ParamTerm, Term
from runlens.query.globs import resolve_columns
from runlens.query.naming import namings
from runlens.query.run_metrics import all_metrics
from runlens.query.sampling import sample_of, spread
from runlens.query.statement import Sql, limit_clause, quote_name
from runlens.store.reading import id_list

if TYPE_CHECKING:
    from runlens.query.sharing import Sharing

_FOR_PEOPLE = ("name", "status", "started_at", "duration_s")
_FOR_PROGRAMS = ("id", "name", "path", "source", "kind", "status", "started_at", "duration_s")
_TIE_BREAK = ("r.started_at DESC NULLS LAST", "r.name_order", "r.name", "r.root_id")


class Listing:
    def __init__(self, selection: Selection, columns: KeyList, sort: KeyList) -> None:
        self.selection = selection
        self.database = selection.database
        self.chosen = resolve_columns(selection, columns)
        self.order = selection.keys.resolve_order(sort)
        self.left_out: list[int] = []  # the sweeps whose tasks stand for them
        self.shown: list[Term] = []  # the columns of the rows that were last made
        self._only: list[int] | None = None

    def _order_by(self, sql: Sql, skip: int = 0) -> str:
        terms = [part for term, down in self.order[skip:] for part in term.order(sql, down)]
        return ", ".join([*terms, *_TIE_BREAK])

    def ids(self, limit: int | None, offset: int = 0) -> list[int]:
        return list(self.ordered_ids(limit, offset))

    def ordered_ids(self, limit: int | None, offset: int = 0) -> Sequence[int]:
        """The same in a fifth of the memory."""
        page = limit_clause(limit) + (f" OFFSET {offset:d}" if offset and limit is not None else "")
        if limit and self.order and type(best := self.order[0][0]) is MetricTerm:
            # Walk the metric's index and stop early. Runs without it sort last, and are only
            # needed if this comes up short.
            sql = self.selection.new_sql()
            ids = packed_ids(
                self.database,
                f"SELECT r.id FROM rl_metric m CROSS JOIN runs r WHERE r.id = m.run_id "
                f"AND m.key_id = {best.key_id:d} AND m.value IS NOT NULL "
                f"AND {self.where(sql)} "
                f"ORDER BY m.value {'DESC' if self.order[0][1] else 'ASC'}, "
                f"{self._order_by(sql, skip=1)}{page}",
                sql.params,
            )
            if len(ids) == limit:
                return ids
        sql = self.selection.new_sql()
        statement = (
            f"SELECT r.id FROM runs r WHERE {self.where(sql)} ORDER BY {self._order_by(sql)}"
        )
        return packed_ids(self.database, statement + page, sql.params)

    def leave_out_sweeps(self, *, of_any_tasks: bool = False) -> list[str]:
        """Leave out the masters that have no results and whose tasks are listed. Returns any note.

        With `of_any_tasks` their tasks need not be listed, so a narrower filter brings none back.
        """
        selection = self.selection
        if selection.has_words or any(
            t.is_column("kind") for t in (*selection.terms, *self.chosen)
        ):
            return []
        sql = selection.new_sql()
        # Naming every value of the index's first columns lets it be searched by `kind`.
        masters = (
            f"SELECT id FROM rl_run WHERE status IN ({', '.join(repr(s.value) for s in Status)}) "
            "AND counted IN (0, 1) AND kind = 'sweep_master'"
        )
        tasks = "1 = 1" if of_any_tasks else selection.where(sql)
        has_no_results = "NOT EXISTS (SELECT 1 FROM rl_metric m WHERE m.run_id = own.id)"
        members = f"l.parent_id = own.id AND l.type IN {relations.MEMBERSHIP}"
        statement = (
            f"SELECT r.id FROM ({masters}) own CROSS JOIN runs r WHERE r.id = own.id "
            f"AND {selection.where(sql)} AND {has_no_results} AND EXISTS (SELECT 1 FROM rl_link l "
            f"CROSS JOIN runs r WHERE {members} AND r.id = l.child_id AND {tasks})"
        )
        if selection.is_everything:  # no run's own row is needed, and there may be thousands
            statement = (
                f"SELECT own.id FROM ({masters}) own WHERE {has_no_results} "
                f"AND EXISTS (SELECT 1 FROM rl_link l WHERE {members} AND l.child_id IS NOT NULL)"
            )
        rows = self.database.rows(statement, sql.params)
        self.left_out = [run_id for (run_id,) in rows]
        sweeps = "1 sweep" if len(rows) == 1 else f"{len(rows):,} sweeps"
        note = f"Only the tasks of {sweeps} are listed; `ls kind=sweep_master` lists sweeps."
        return [note] if rows else []

    def keep_only(self, run_ids: list[int]) -> None:
        """List just these of the selected runs, such as those of one group."""
        self._only = run_ids

    def where(self, sql: Sql) -> str:
        if self._only is not None:
            return f"r.id IN ({id_list(self._only)})"
        left_out = f" AND r.id NOT IN ({id_list(self.left_out)})" if self.left_out else ""
        return self.selection.where(sql) + left_out

    @cached_property
    def _sample(self) -> tuple[list[int], int]:
        if self._only is not None:
            return spread(self._only), len(self._only)
        return sample_of(self.selection)

    def sample(self) -> list[int]:
        """Up to a thousand of the listed runs."""
        left_out = set(self.left_out)
        return [run for run in self._sample[0] if run not in left_out]

    def count(self) -> int:
        """How many runs are listed. Drawing a sample has counted them already."""
        is_counted = self._only is not None or "_sample" in vars(self)
        selected = self._sample[1] if is_counted else self.selection.count()
        return selected - len(self.left_out)

    def rows(self, limit: int | None, *, for_people: bool = False, counted: bool = True) -> Rows:
        """The first runs. A caller that never reads `total` can turn `counted` off to save time."""
        ids = self.ids(limit)
        rows = self.rows_of(ids, for_people=for_people, is_whole=len(ids) != limit)
        rows.sql = rows.sql and rows.sql + limit_clause(limit)
        if counted and len(rows) == limit:
            rows.total = self.count()
        return rows

    def rows_of(self, ids: list[int], *, for_people: bool, is_whole: bool = False) -> Rows:
        """`is_whole` says that these are all the selected runs, so that no others are sampled."""
        if for_people:
            return self._for_people(ids, is_whole)
        columns, batches = self._batches(ids)
        rows = Rows(columns, (dict(zip(columns, row, strict=True)) for row in rows_in(batches)))
        rows.sql = self._public_sql(self.shown)
        return rows

    def stream(self, sharing: Sharing, limit: int | None) -> tuple[list[str], Batches]:
        """The columns that `rows` has for programs, and their values a batch at a time."""
        ids = self.ordered_ids(limit)
        sharing.expect(len(ids))
        return self._batches(ids, sharing)

    def _batches(
        self, ids: Sequence[int], sharing: Sharing | None = None
    ) -> tuple[list[str], Batches]:
        from runlens.query.data_columns import data_columns
        from runlens.query.sharing import Sharing
        from runlens.query.streaming import RunBatches, Shelf

        sharing, shelf = sharing or Sharing(self.database), Shelf()
        self.shown = self.chosen
        if not self.chosen:
            fixed = [ColumnTerm(name, name) for name in _FOR_PROGRAMS]
            keyed = data_columns(self.selection, sharing, ids, shelf)
            self.shown = _unique([*fixed, *self._asked(), *keyed, self._label()])
        return [term.label for term in self.shown], RunBatches(sharing, ids, self.shown, shelf)

    def _for_people(self, ids: list[int], is_whole: bool) -> Rows:
        terms, droppable, fetched = self.chosen, list[str](), None
        if not terms:
            keys = self.selection.keys
            fetched = keys.merged(fetch_params(self.database, ids, None)), all_metrics(keys, ids)
            terms, droppable = self._telling_columns(*fetched, [] if is_whole else self._sample[0])
        cells = fetch_cells(self.database, ids, terms, fetched)
        empty = {label for label in droppable if cells and all(r[label] is None for r in cells)}
        empty -= {term.label for term in self._asked()}
        self.shown = terms = [term for term in terms if term.label not in empty]
        rows = Rows([term.label for term in terms], cells)
        # With `--at` the SQL spells out the values of every run, which a table has no use for.
        if not self.selection.keys.picks:
            rows.sql = self._public_sql(terms)
        hints = hints_of(rows)
        hints.droppable = [label for label in droppable if label not in empty]
        hints.remarks = self._remarks(ids)
        # Beside a column of labels, the names stay as they are.
        if "name" in rows.columns and not any(term.is_column("label") for term in terms):
            named = namings(self.database, ids)
            for run_id, row in zip(ids, rows, strict=True):
                row["name"] = named[run_id].name
        return rows

    def _public_sql(self, terms: list[Term]) -> str:
        sql = self.selection.new_sql(public=True)
        cells = ",\n  ".join(f"{term.display(sql)} AS {quote_name(term.label)}" for term in terms)
        return (
            f"SELECT\n  {cells}\nFROM runs r\nWHERE {self.selection.where(sql)}\n"
            f"ORDER BY {self._order_by(sql)}"
        )

    def _remarks(self, ids: list[int]) -> list[str | None]:
        sql = self.selection.new_sql()
        remark = relations.remark(sql, self.selection.stale_after_s)
        statement = f"SELECT r.id, {remark} FROM runs r WHERE r.id IN ({id_list(ids)})"
        return list(map(dict(self.database.rows(statement, sql.params)).get, ids))

    def _label(self) -> Term:
        """A user's own key called `label` keeps that name."""
        return ColumnTerm("run.label" if self.selection.keys.is_used("label") else "label", "label")

    def _asked(self) -> list[Term]:
        """The keys that are sorted by, and the params and metrics that the filter tests."""
        tested = [term for term in self.selection.terms if isinstance(term, KeyedTerm)]
        return [*(term for term, _ in self.order), *tested]

    def _telling_columns(
        self, params: ByKey, metrics: ByKey, sample: list[int]
    ) -> tuple[list[Term], list[str]]:
        """For people: the terms to show, and the labels that a narrow table drops, first to last."""
        keys = self.selection.keys
        known = keys.known({*params, *metrics})
        varied = telling_params(keys, known, params, sample)
        results = telling_metrics(keys, known, metrics)
        name, status, started, duration = (ColumnTerm(name, name) for name in _FOR_PEOPLE)
        asked = self._asked()
        terms = _unique([name, status, started, duration, *asked, *dict(varied + results)])
        settings, scores = ([t for t, w in own if not gives_way(w)] for own in (varied, results))
        # Rank the columns as metric, param, param, and so on, so that a narrow table keeps about
        # two params for each metric.
        trios = zip_longest(scores, settings[::2], settings[1::2])
        by_worth = [term for trio in trios for term in trio if term is not None]
        asked_metrics = [term for term in asked if isinstance(term, MetricTerm)]
        # A param that the filter pins to one value tells nothing.
        pinned = {
            t.identity
            for t in asked
            if isinstance(t, ParamTerm)
            and len(set(map(comparable, params.get(t.key_id, {}).values()))) < 2
        }
        tested = [term for term in asked if term.identity not in pinned]
        ranked = [*asked_metrics, *tested, *by_worth[:3], started, *by_worth[3:6], duration]
        ranked = _unique([*ranked, *by_worth[6:], *terms])
        kept = {term.identity for term in (name, status, *(term for term, _ in self.order))}
        labels = {term.identity: term.label for term in terms}
        return terms, [labels[t.identity] for t in reversed(ranked) if t.identity not in kept]


def _unique(terms: Iterable[Term]) -> list[Term]:
    found: dict[tuple[type, str], Term] = {}
    for term in terms:
        found.setdefault(term.identity, term)
    return list(found.values())
