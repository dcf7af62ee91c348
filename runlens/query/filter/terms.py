"""Terms: the column, param, metric or tags that a key names, and the SQL that reads each."""

from __future__ import annotations

from collections.abc import Callable

from runlens.model.errors import UsageError
from runlens.model.values import EXACT_LIMIT
from runlens.query.filter.parser import quote_key
from runlens.query.statement import Sql, is_joined_column
from runlens.store.views import VIEWS

COLUMNS = VIEWS["runs"].column_types
TIME_COLUMNS = frozenset(name for name, kind in COLUMNS.items() if kind == "time")
NUMBER_COLUMNS = frozenset(name for name, kind in COLUMNS.items() if kind not in ("text", "time"))
# These columns can be named without `run.` before them. The list is closed, so that a new column
# never hides a user's param of the same name.
BARE_COLUMNS = (
    *("id", "source", "root_id", "name", "path", "native_id", "project", "kind", "owner_id"),
    *("task_id", "status", "native_status", "status_detail", "has_problem", "started_at"),
    *("finished_at", "duration_s", "last_activity_at", "target", "note", "node", "fingerprint"),
    *("code_hash", "data_hash", "error_type", "error_message", "error_signature"),
    *("config", "results"),
)
# The columns that hold names, whose numbers count. The digits of a hash do not.
NAMING_COLUMNS = ("project", "label", "node", "note", "target")


def _whole_text(row: str) -> str:
    """The text of the param in `row`, with a whole float such as 1.0 spelled as its integer."""
    return (
        f"CASE WHEN {row}.num = 0 THEN '0' WHEN {row}.text LIKE '%.0' "
        f"THEN substr({row}.text, 1, length({row}.text) - 2) ELSE {row}.text END"
    )


def ordered(expression: str, descending: bool) -> str:
    return f"{expression} {'DESC' if descending else 'ASC'} NULLS LAST"


def param_identity(sql: Sql, row: str = "p") -> str:
    """A text that is equal for equal values of a param: 1 and 1.0, but not 1 and "1"."""
    is_text = sql.type_in("str", row=row)
    return f"CASE WHEN {is_text} THEN '\"' || {row}.text ELSE {_whole_text(row)} END"


class Term:
    """`label` is the key as it was asked for. Expressions are about the run `r`."""

    def __init__(self, label: str, key: str, key_id: int = 0) -> None:
        self.label = label
        self.key = key
        self.key_id = key_id

    @property
    def identity(self) -> tuple[type, str]:
        return type(self), self.key

    @property
    def typed(self) -> str:
        return quote_key(self.label)

    def is_column(self, name: str) -> bool:
        return self.identity == (ColumnTerm, name)

    def display(self, sql: Sql) -> str:
        raise NotImplementedError

    def order(self, sql: Sql, descending: bool) -> list[str]:
        return [ordered(self.display(sql), descending)]

    def number(self, sql: Sql) -> str:
        raise UsageError(f"{self.label} is not a number: choose a metric, a param or duration_s")

    def group_key(self, sql: Sql) -> str:
        """An expression that is equal for runs whose values are equal."""
        return self.display(sql)


class ColumnTerm(Term):
    def display(self, sql: Sql) -> str:
        return f"r.{self.key}"

    def number(self, sql: Sql) -> str:
        return self.display(sql) if self.key in NUMBER_COLUMNS else super().number(sql)

    def order(self, sql: Sql, descending: bool) -> list[str]:
        if self.key == "name":
            return [f"r.{key}{' DESC' * descending}" for key in ("name_order", "name")]
        if self.key == "path":
            # A path mostly ends in the run's name, whose key is stored. That leaves a few roots.
            start = "substr(r.path, 1, length(r.path) - length(r.name))"
            ends = "substr(r.path, length(r.path) - length(r.name) + 1) = r.name"
            root = f"CASE WHEN {ends} THEN {start} ELSE r.path END"
            parts = (sql.natural(root), "r.name_order", "r.name")
            return [ordered(part, descending) for part in parts]
        if self.key in NAMING_COLUMNS:
            return [ordered(sql.natural(self.display(sql)), descending)]
        return super().order(sql, descending)


class TagTerm(Term):
    def display(self, sql: Sql) -> str:
        sql.has_value_subquery = True
        return "(SELECT min(t.tag) FROM tags t WHERE t.run_id = r.id)"


class KeyedTerm(Term):
    """A param or metric. Each run's value is a row of `table`, which subqueries call `p`."""

    view: str
    table: str
    is_stored = True  # whether its values are just the rows with its key id

    def source(self, sql: Sql) -> str:
        """The table and WHERE clause that find this key's rows, to be written after FROM."""
        if sql.public:
            return f"{self.view} p WHERE p.key = {sql.value(self.key)}"
        return f"{self.table} p WHERE p.key_id = {self.key_id:d}"

    def select(self, sql: Sql, value_in: Callable[[str], str]) -> str:
        """A value from the run's row for this key. `value_in` writes it, given the row's alias."""
        if self.is_stored and (alias := sql.joined(self.table, self.key_id)):
            value = value_in(alias)
            if is_joined_column(value):
                return value
            return f"CASE WHEN {alias}.run_id IS NOT NULL THEN {value} END"
        # A subquery, because SQLite materialises a LEFT JOIN to a view and allows only 64 joins.
        sql.has_value_subquery = True
        return f"(SELECT {value_in('p')} FROM {self.source(sql)} AND p.run_id = r.id)"

    def exists(self, sql: Sql, test: str | None = None) -> str:
        condition = f" AND {test}" if test else ""
        return f"EXISTS (SELECT 1 FROM {self.source(sql)} AND p.run_id = r.id{condition})"


class MetricTerm(KeyedTerm):
    view, table = "metrics", "rl_metric"

    def display(self, sql: Sql) -> str:
        return self.select(sql, lambda row: f"{row}.value")

    def number(self, sql: Sql) -> str:
        return self.display(sql)

    def group_key(self, sql: Sql) -> str:
        exact = sql.dialect.exact_text
        return self.select(sql, lambda row: f"coalesce({exact(f'{row}.value')}, 'NaN')")


class ParamTerm(KeyedTerm):
    view, table = "params", "rl_param"

    def display(self, sql: Sql) -> str:
        return self.select(sql, sql.dialect.param_value)

    def number(self, sql: Sql) -> str:
        return self.select(sql, lambda row: f"{row}.num")

    def text(self, sql: Sql) -> str:
        return self.select(sql, lambda row: f"{row}.text")

    def order(self, sql: Sql, descending: bool) -> list[str]:
        """Numbers by value, then text, then NaN, null and absence.

        Huge integers that share a float are told apart by their digits.
        """

        def padded(row: str) -> str:
            return f"CAST(length({row}.text) + 10000 AS TEXT) || {_whole_text(row)}"

        def large(row: str) -> str:
            is_words = sql.type_in("str", "bool", "list", "dict", row=row)
            return (
                f"CASE WHEN {is_words} THEN {sql.natural(row + '.text')} "
                f"WHEN {row}.num >= {EXACT_LIMIT} THEN {padded(row)} END"
            )

        def small(row: str) -> str:
            return f"CASE WHEN {row}.num <= -{EXACT_LIMIT} THEN {padded(row)} END"

        return [
            ordered(self.number(sql), descending),
            ordered(self.select(sql, large), descending),
            ordered(self.select(sql, small), not descending),
        ]

    def group_key(self, sql: Sql) -> str:
        return self.select(sql, lambda row: param_identity(sql, row))
