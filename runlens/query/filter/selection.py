"""The runs that a filter picks."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from runlens.model.errors import UsageError
from runlens.model.times import parse_duration, parse_moment, stored
from runlens.query.filter import relations, sweep_hints
from runlens.query.filter.conditions import any_of, condition_sql
from runlens.query.filter.curve_terms import PickedTerm
from runlens.query.filter.keys import Keys
from runlens.query.filter.lookup import find_run
from runlens.query.filter.parser import (
    Call,
    Condition,
    Junction,
    LoneWordError,
    Node,
    Not,
    parse_filter,
)
from runlens.query.filter.picking import At, picks_at
from runlens.query.filter.terms import ParamTerm, Term
from runlens.query.filter.unneeded import unneeded, unneeded_notes, used_by_path
from runlens.query.statement import Sql
from runlens.store.reading import Params, ReadConnection

Filter = str | Sequence[str] | None
Since = str | datetime | None
Duration = str | float


def _asks_for(word: Call, node: Node | None, *, negated: bool = False) -> bool:
    if isinstance(node, Not):
        return _asks_for(word, node.operand, negated=not negated)
    if isinstance(node, Junction):
        return any(_asks_for(word, operand, negated=negated) for operand in node.operands)
    return node == word and not negated


def _has_words(node: Node | None) -> bool:
    if isinstance(node, Junction):
        return any(map(_has_words, node.operands))
    return _has_words(node.operand) if isinstance(node, Not) else isinstance(node, Call)


# Finds a row unless some run's status is unknown and none is complete.
_ANY_SIGN_OF_COMPLETION = """
    SELECT 1 WHERE EXISTS (SELECT 1 FROM rl_run WHERE status = 'complete')
        OR NOT EXISTS (SELECT 1 FROM rl_run WHERE status = 'unknown')"""
_NONE_COMPLETE = "no run is complete: where a tool does not record how a run ended, it is unknown"


class Selection:
    """A filter, ready to go into any statement that calls the `runs` view `r`."""

    def __init__(
        self,
        database: ReadConnection,
        words: Filter = None,
        since: Since = None,
        stale_after: Duration | None = None,
        at: At = None,
    ) -> None:
        self.database = database
        self.notes: list[str] = []
        self.keys = Keys(database, self.notes)
        self.terms: list[Term] = []  # the keys that the filter tests
        self.stale_after_s = (
            relations.DEFAULT_STALE_AFTER_S if stale_after is None else parse_duration(stale_after)
        )
        try:
            self._tree = parse_filter(words)
        except LoneWordError as error:
            raise sweep_hints.for_lone_word(database, error) from None
        self._since = stored(parse_moment(since, bare_span=True)) if since else None
        self._run_ids: dict[str, int] = {}
        self._checked: set[str] = set()
        self._used_by_path: set[int] = set()
        if at is not None:
            self.keys.picks = picks_at(at, self.keys, self._candidates)
        self.where(self.new_sql())  # so that a wrong filter fails at once

    @property
    def is_everything(self) -> bool:
        return self._tree is None and self._since is None

    @property
    def asks_for_unneeded(self) -> bool:
        """Whether the filter picks runs for being unneeded, as `not unneeded` does not."""
        return _asks_for(Call("unneeded"), self._tree)

    @property
    def has_words(self) -> bool:
        """Whether the filter asks about runs' state or relations, as `dead` does."""
        return _has_words(self._tree)

    def narrowed(self, words: str) -> Selection:
        """The selected runs that also pass another filter."""
        narrower = Selection(self.database, words, None, self.stale_after_s)
        trees = tuple(filter(None, (self._tree, narrower._tree)))
        narrower._tree, narrower._since = Junction("AND", trees) if trees else None, self._since
        if self.keys.picks:
            narrower.keys, narrower.terms = self.keys, []
        narrower.where(narrower.new_sql())
        return narrower

    def _candidates(self) -> list[int]:
        """The runs that pass the conditions which need no curve, so that no other's is loaded."""
        sql, tree = self.new_sql(), self._tree
        parts = tree.operands if isinstance(tree, Junction) and tree.word == "AND" else (tree,)
        tests = [self._compile(sql, part) for part in parts if part and not self._picks(part)]
        where = any_of([*tests, *self._age_tests(sql)] or ["1 = 1"], "AND")
        rows = self.database.rows(f"SELECT r.id FROM runs r WHERE {where} ORDER BY 1", sql.params)
        return [run_id for (run_id,) in rows]

    def _picks(self, node: Node) -> bool:
        """Whether it tests a value at the point of `--at`."""
        if isinstance(node, Junction):
            return any(map(self._picks, node.operands))
        if isinstance(node, Not):
            return self._picks(node.operand)
        return isinstance(node, Condition) and isinstance(self._tested(node), PickedTerm)

    def new_sql(self, *, public: bool = False) -> Sql:
        return Sql(self.database.dialect, public=public)

    def mentions(self, column: str) -> bool:
        return any(term.is_column(column) for term in self.terms)

    def tests_only(self, column: str) -> bool:
        is_simple = isinstance(self._tree, Condition) and self._since is None
        return is_simple and self.mentions(column)

    def where(self, sql: Sql, *, of_any_age: bool = False) -> str:
        tests = [self._compile(sql, self._tree)] if self._tree else []
        return " AND ".join(tests + ([] if of_any_age else self._age_tests(sql))) or "1 = 1"

    def _age_tests(self, sql: Sql) -> list[str]:
        if not self._since:
            return []
        since = sql.value(self._since)
        return [f"(r.started_at >= {since} OR r.finished_at >= {since})"]

    def counts(self, sql: Sql, *, of_any_age: bool = False) -> str:
        """A test that a selected run belongs in totals and means.

        A run that was set aside does not. Nor does a duplicate, unless the run that it repeats is
        not selected.
        """
        if self.is_everything or not self.has_duplicates:
            return "r.counted = 1"
        repeats = self.repeats(sql, of_any_age=of_any_age)
        stands_in = f"r.duplicate_of IS NOT NULL AND NOT {repeats}"
        stands_in += f" AND NOT {relations.DUPLICATE_SET_ASIDE}" if self.has_set_aside else ""
        return f"(r.counted = 1 OR ({stands_in}))"

    @cached_property
    def has_set_aside(self) -> bool:
        """Whether a person has set aside any run of the index."""
        return bool(self.database.rows(f"{relations.SET_ASIDE} LIMIT 1"))

    def note_older_marks(self) -> None:
        """Names the selected runs that were set aside, and have been run again since."""
        if not self.has_set_aside:
            return
        sql = self.new_sql()
        rows = self.database.rows(
            "SELECT r.name FROM runs r WHERE r.id IN (SELECT run_id FROM rl_mark "
            f"WHERE kind = 'set_aside' AND rerun <> '') AND {self.where(sql)} ORDER BY r.name",
            sql.params,
        )
        if rows:
            names = rows[0][0] + (f" and {len(rows) - 1:,} more" if rows[1:] else "")
            self.notes.append(
                f"the mark that sets aside {names} is older than the run, which was run again: "
                "`runlens set-aside --undo` counts it"
            )

    def repeats(self, sql: Sql, *, of_any_age: bool = False) -> str:
        """A test that the run is a duplicate of a selected run."""
        if self.is_everything:
            return "(r.duplicate_of IS NOT NULL)"
        outer = "SELECT duplicate_of FROM runs WHERE duplicate_of IS NOT NULL"
        return (
            "(r.duplicate_of IS NOT NULL AND r.duplicate_of IN (SELECT r.id FROM runs r "
            f"WHERE r.id IN ({outer}) AND {self.where(sql, of_any_age=of_any_age)}))"
        )

    def once(self, sql: Sql) -> str:
        """`where`, less the duplicates of selected runs, so that each training is there once."""
        return self.where(sql) + (f" AND NOT {self.repeats(sql)}" if self.has_duplicates else "")

    @cached_property
    def has_duplicates(self) -> bool:
        """Whether the index has any. Without them, statements need not test the filter twice."""
        statement = "SELECT min(duplicate_of) FROM rl_run WHERE duplicate_of IS NOT NULL"
        return self.database.value(statement) is not None

    def count_duplicates(self) -> int:
        """How many runs `once` leaves out."""
        if not self.has_duplicates:
            return 0
        sql = self.new_sql()
        statement = f"SELECT count(*) FROM runs r WHERE {self.repeats(sql)} AND {self.where(sql)}"
        return int(self.database.value(statement, sql.params))

    def note_duplicates(self) -> None:
        if count := self.count_duplicates():
            self.notes.append(f"not counted: duplicates ({count:,})")

    def among(self, sql: Sql, run_id: str, *, once: bool = False) -> str:
        """The test of `where`, or of `once`, for a column that holds a run's id."""
        if once and self.has_duplicates:
            return f"{run_id} IN (SELECT r.id FROM runs r WHERE {self.once(sql)})"
        if self.is_everything:
            return "1 = 1"
        return f"{run_id} IN (SELECT r.id FROM runs r WHERE {self.where(sql)})"

    def counting(self) -> tuple[str, Params]:
        """The statement that counts the runs, and its parameters."""
        sql = self.new_sql()
        where = "" if self.is_everything else f" WHERE {self.where(sql)}"
        return f"SELECT count(*) FROM runs r{where}", sql.params

    def count(self) -> int:
        return int(self.database.value(*self.counting()))

    def _compile(self, sql: Sql, node: Node) -> str:
        if isinstance(node, Condition):
            term = self._tested(node)
            if term not in self.terms:
                self.terms.append(term)
            return condition_sql(sql, term, node)
        if isinstance(node, Call):
            return self._call(sql, node)
        if isinstance(node, Not):
            return f"({self._compile(sql, node.operand)}) IS NOT TRUE"  # unknown counts as false
        return any_of([self._compile(sql, operand) for operand in node.operands], node.word)

    def _tested(self, condition: Condition) -> Term:
        try:
            term = self.keys.resolve(condition.key)
        except UsageError as error:
            raise sweep_hints.for_unknown_key(condition, error) from None
        if condition.op == "has" and isinstance(term, ParamTerm):
            sql = self.new_sql()
            lists = f"SELECT 1 FROM runs r WHERE {term.exists(sql, sql.type_in('list'))}"
            warning = f"{term.label} is a list in no run; = and contains test other values"
            self._warn_if_none(lists, sql.params, warning)
        if term.is_column("status") and any(v.text == "complete" for v in condition.values):
            self._warn_if_none(_ANY_SIGN_OF_COMPLETION, {}, _NONE_COMPLETE)
        return term

    def _run_id(self, ref: str) -> int:
        if ref not in self._run_ids:
            self._run_ids[ref] = find_run(self.database, ref)
        return self._run_ids[ref]

    def _warn_if_none(self, statement: str, params: Params, warning: str) -> None:
        """Warn if the statement finds nothing, so that an empty answer is not taken for good news."""
        if warning not in self._checked:
            self._checked.add(warning)
            if not self.database.rows(f"{statement} LIMIT 1", params):
                self.notes.append(warning)

    def _call(self, sql: Sql, call: Call) -> str:
        if call.name == "stale":
            return relations.stale()
        if call.name == "diverged":
            if call.name not in self._checked and self.keys.is_used(call.name):
                self.notes.append(
                    "diverged alone means a NaN or infinite result; the runs' own key of that name "
                    "takes a comparison, as in diverged = true"
                )
            self._checked.add(call.name)
            return relations.diverged(sql, self.database)
        if call.name == "dead":
            return relations.looks_dead(sql, self.stale_after_s)
        if call.name == "unneeded":
            if call.name not in self._checked:
                self._checked.add(call.name)
                self.notes += unneeded_notes(self.database)
                self._used_by_path = used_by_path(self.database)
            return unneeded(self._used_by_path)
        argument = call.argument or ""
        if call.name in ("used", "depends_on"):
            probe = self.new_sql()
            warning = f"no run records an input with the name, path or hash {argument}"
            self._warn_if_none(relations.users_of(probe, argument), probe.params, warning)
            users = relations.users_of(sql, argument)
            return f"r.id IN ({users if call.name == 'used' else relations.closure(users, upward=False)})"
        run_id = self._run_id(argument)
        if call.name == "in_sweep":
            tasks = relations.sweep_tasks(run_id)
            self._warn_if_none(tasks, {}, f"{argument} is no sweep, or has no tasks")
            return f"r.id IN ({tasks})"
        if call.name == "same_as":
            own = f"SELECT fingerprint FROM runs WHERE id = {run_id:d} AND fingerprint IS NOT NULL"
            self._warn_if_none(own, {}, f"{argument} has no fingerprint to look for")
            return f"(r.fingerprint IN ({own}) AND r.id <> {run_id:d})"
        return f"r.id IN ({relations.beyond(run_id, upward=call.name == 'upstream_of')})"
