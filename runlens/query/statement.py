"""Helps to build one SQL statement: its parameters, joins, quoting and limit."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from runlens.model.errors import UsageError
from runlens.model.values import EXACT_LIMIT, PARAM_TYPES, clean_text
from runlens.store.dialect import Dialect

_MOST_JOINS = 7  # PostgreSQL plans no more than eight tables at once
# Each database limits the number of parameters, and SQLite binds them in quadratic time. So the
# values of a long list, and those past the first thousand, are spelled out in the statement.
_LONGEST_BOUND_LIST, _MOST_BOUND = 20, 1000


class Sql:
    """Collects a statement's parameters.

    A `public` statement is for an analyst: it names only the views, and spells its values out.
    Otherwise params and metrics are found by key id, which halves the lookups.
    """

    def __init__(self, dialect: Dialect, *, public: bool = False) -> None:
        self.dialect = dialect
        self.public = public
        self.params: dict[str, Any] = {}
        self._names: dict[tuple[type, str | float | None], str] = {}
        self.has_value_subquery = False  # whether some value is looked up by a subquery per run
        self._joins: dict[tuple[str, int, str], str] | None = None
        self._join_test = ""

    def begin_joins(self) -> None:
        """Until `end_joins`, reach params and metrics by joins, which is faster over many runs."""
        self._joins = None if self.public else {}

    @contextmanager
    def joining_if(self, test: str) -> Iterator[None]:
        """The joins that are asked for meanwhile find no row for a run that fails the test."""
        self._join_test = f" AND {test}"
        try:
            yield
        finally:
            self._join_test = ""

    def joined(self, table: str, key_id: int) -> str | None:
        """The alias of the run's row for that key, if it can be joined."""
        joins, join = self._joins, (table, key_id, self._join_test)
        if joins is None or (len(joins) >= _MOST_JOINS and join not in joins):
            return None
        return joins.setdefault(join, f"j{len(joins)}")

    def end_joins(self) -> str:
        """The joins that were collected, to be written after `FROM runs r`."""
        joins, self._joins = self._joins or {}, None
        return "".join(
            f" LEFT JOIN {table} {alias} ON {alias}.run_id = r.id AND {alias}.key_id = {key_id:d}"
            + test
            for (table, key_id, test), alias in joins.items()
        )

    def value(self, value: str | float | None) -> str:
        if isinstance(value, str):
            value = clean_text(value)
        if self.public:
            return self._spell(value)
        return self._bound(value) if len(self.params) < _MOST_BOUND else self._exactly(value)

    def one_of(self, expression: str, values: Iterable[str | float]) -> list[str]:
        """Tests, one of which holds if the expression equals any of the values."""
        distinct = [clean_text(v) if isinstance(v, str) else v for v in dict.fromkeys(values)]
        if len(distinct) <= 1:
            return [f"{expression} = {self.value(value)}" for value in distinct]
        if self.public or len(distinct) <= _LONGEST_BOUND_LIST:
            return [f"{expression} IN ({', '.join(map(self.value, distinct))})"]
        lists = defaultdict(list)
        for value in distinct:
            if scaled := self._scaled(value):
                lists[f"{expression} / {scaled[1]}"].append(scaled[0])
            else:
                lists[expression].append(self._exactly(value))
        return [f"{tested} IN ({', '.join(items)})" for tested, items in lists.items()]

    def _bound(self, value: str | float | None) -> str:
        name = self._names.setdefault((type(value), value), f"p{len(self.params)}")
        self.params[name] = value
        return f":{name}"

    def _scaled(self, value: str | float | None) -> tuple[str, str] | None:
        """A float as an integer and a bound power of two, if SQLite might misread its digits.

        SQLite does not always turn a decimal into the nearest float, and then equality fails.
        """
        if self.dialect.name != "sqlite" or not isinstance(value, float):
            return None
        if math.isinf(value) or (value.is_integer() and abs(value) < EXACT_LIMIT):
            return None
        unit = math.ulp(value)
        return str(int(value / unit)), self._bound(unit)

    def _exactly(self, value: str | float | None) -> str:
        """The value spelled out, in a form that the database cannot misread."""
        if scaled := self._scaled(value):
            return "({} * {})".format(*scaled)
        if isinstance(value, str) and "\\" in value and self.dialect.name != "sqlite":
            # What a backslash means in plain quotes depends on a setting of the server.
            return "E" + self._spell(value.replace("\\", "\\\\"))
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < EXACT_LIMIT
        return f"{value:.0f}" if is_whole else self._spell(value)

    def _spell(self, value: str | float | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        if math.isinf(value):
            return ("-" if value < 0 else "") + self.dialect.infinity
        return repr(value)

    def natural(self, text: str) -> str:
        """What to sort a text by. A public statement must run in any client, so it has the text."""
        return text if self.public else self.dialect.natural(text)

    def type_in(self, *names: str, row: str = "p") -> str:
        """A test that the param in `row` has one of these types."""
        codes = (repr(name) if self.public else str(PARAM_TYPES.index(name)) for name in names)
        return f"{row}.type IN ({', '.join(codes)})"


def is_joined_column(expression: str) -> bool:
    """Whether it is just a column of `Sql.joined`, and so NULL where the join finds no row."""
    return bool(re.fullmatch(r"j\d+\.\w+", expression))


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def require_count(count: int | None) -> None:
    if count is not None and count < 0:
        raise UsageError(f"a limit or depth cannot be negative, as {count} is")


def limit_clause(limit: int | None) -> str:
    require_count(limit)
    return "" if limit is None else f"\nLIMIT {min(limit, 2**62):d}"


def counting_limit(sql: Sql, limit: int | None) -> str:
    """The limit of a statement whose rows each carry the total.

    For a limit of 0 it fetches one row, to learn the total. The caller drops that row.
    """
    return limit_clause(1 if limit == 0 and not sql.public else limit)
