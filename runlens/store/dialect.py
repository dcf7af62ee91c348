"""The few fragments of SQL that differ between databases."""

from __future__ import annotations

import re

from runlens.model.natural import WHOLE_NUMBER

_GLOB_PART = re.compile(r"\[(?P<not>[!^]?+)(?P<set>.[^\]]*)\]|\W", re.S)


class Dialect:
    """The fragments as SQLite spells them. Other databases override those that differ."""

    name = "sqlite"
    infinity = "9e999"

    def param_value(self, row: str) -> str:
        """The param in `row` as a number if a float holds it exactly, and otherwise as text."""
        return f"CASE WHEN abs({row}.num) < 9e15 THEN {row}.num ELSE {row}.text END"

    def has_materialized(self) -> bool:
        import sqlite3

        return sqlite3.sqlite_version_info >= (3, 35)

    def materialized(self, query: str) -> str:
        """What follows `WITH name AS`, so that each of the query's values is computed only once."""
        if self.has_materialized():
            return f"MATERIALIZED (\n{query}\n)"
        # SQLite never merges a subquery that has an OFFSET into the query around it.
        return f"(\n{query}\nLIMIT -1 OFFSET 0\n)"

    def through_index(self, table: str, index: str) -> str:
        """A table for FROM. Without statistics, SQLite cannot tell that a partial index is small."""
        return f"{table} INDEXED BY {index}"

    def contains(self, text: str, part: str) -> str:
        return f"instr({text}, {part}) > 0"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {pattern}"

    def pattern(self, glob: str) -> str:
        """The value to bind for `matches`."""
        return glob.replace("[!", "[^")

    def seconds(self, later: str, earlier: str) -> str:
        return f"((julianday({later}) - julianday({earlier})) * 86400.0)"

    def period(self, unit: str, moment: str, offset_s: str) -> str:
        """The `day`, `week` or `month` of a moment as text, on a clock that is so far from UTC."""
        to_monday = ", '-6 days', 'weekday 1'" if unit == "week" else ""
        day = f"date({moment}, ({offset_s}) || ' seconds'{to_monday})"
        return f"substr({day}, 1, 7)" if unit == "month" else day

    def natural(self, text: str) -> str:
        """A key that sorts `job2` before `job10`."""
        return f"rl_natural({text})"

    def share_an_item(self, one: str, other: str) -> str:
        """A test that two JSON lists of scalars have an item in common."""
        return (
            f"EXISTS (SELECT 1 FROM json_each({one}) a, json_each({other}) b "
            "WHERE a.type = b.type AND a.atom IS b.atom)"
        )

    def total(self, number: str) -> str:
        return f"sum({number})"

    def mean(self, number: str) -> str:
        return f"avg({number})"

    def deviation(self, number: str) -> str:
        return f"stddev({number})"

    def whole_sum(self, integer: str) -> str:
        return f"sum({integer})"

    def joined_numbers(self, integer: str) -> str:
        """An aggregate of the integers that are not NULL, joined by commas in any order."""
        return f"group_concat({integer})"

    def exact_text(self, number: str) -> str:
        return f"nullif(quote({number}), 'NULL')"

    def joined_ids(self, column: str) -> str:
        """An aggregate that joins integers by commas. It is much quicker to fetch than their rows."""
        return f"group_concat({column})"

    def json_list(self, text: str) -> str:
        """An aggregate of texts as JSON, in the same order as the other aggregates of its group."""
        return f"json_group_array({text})"

    def joined_text(self, item: str, source: str, order: str) -> str:
        """A subquery for the texts of the rows of `source`, in order and joined by commas."""
        items = f"SELECT {item} AS item FROM {source} ORDER BY {order}"
        return f"(SELECT group_concat(item) FROM ({items}))"


class PostgresDialect(Dialect):
    name = "postgresql"
    infinity = "CAST('Infinity' AS double precision)"

    def param_value(self, row: str) -> str:
        # PostgreSQL cannot mix numbers and text in one column.
        return f"{row}.text"

    def has_materialized(self) -> bool:
        return True

    def through_index(self, table: str, index: str) -> str:
        return table

    def contains(self, text: str, part: str) -> str:
        return f"strpos({text}, {part}) > 0"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {pattern}"

    def pattern(self, glob: str) -> str:
        return f"^{_GLOB_PART.sub(_as_regex, glob)}$"

    def seconds(self, later: str, earlier: str) -> str:
        span = f"CAST({later} AS timestamptz) - {earlier}"
        return f"CAST(extract(epoch FROM {span}) AS double precision)"

    def period(self, unit: str, moment: str, offset_s: str) -> str:
        local = f"({moment} AT TIME ZONE 'UTC') + ({offset_s}) * interval '1 second'"
        form = "YYYY-MM" if unit == "month" else "YYYY-MM-DD"
        return f"to_char(date_trunc('{unit}', {local}), '{form}')"

    def share_an_item(self, one: str, other: str) -> str:
        # Items are compared as they are written, since `jsonb` refuses some escapes.
        return (
            f"EXISTS (SELECT 1 FROM json_array_elements(CAST({one} AS json)) a, "
            f"json_array_elements(CAST({other} AS json)) b WHERE CAST(a AS text) = CAST(b AS text))"
        )

    def total(self, number: str) -> str:
        return f"CAST(sum({self._exact(number)}) AS double precision)"

    def natural(self, text: str) -> str:
        """Each whole number is given more zeros than it needs, and then cut to 20 digits."""
        number = WHOLE_NUMBER.replace("\\.", "[.]")
        padded = f"regexp_replace({text}, '{number}', chr(2) || '{'0' * 20}' || E'\\\\&', 'g')"
        cut = f"regexp_replace({padded}, chr(2) || '0*([0-9]{{20,}})', E'\\\\1', 'g')"
        return f'({cut} || chr(1) || {text}) COLLATE "C"'

    def _exact(self, number: str) -> str:
        # Squaring a large float overflows, which is an error in PostgreSQL, so work in `numeric`.
        # A direct cast would keep only 15 digits, and the cast through text keeps them all.
        return f"CAST(CAST({number} AS text) AS numeric)"

    def mean(self, number: str) -> str:
        return f"CAST(avg({self._exact(number)}) AS double precision)"

    def deviation(self, number: str) -> str:
        return f"CAST(stddev({self._exact(number)}) AS double precision)"

    def whole_sum(self, integer: str) -> str:
        return f"CAST(sum({integer}) AS bigint)"

    def joined_numbers(self, integer: str) -> str:
        return f"string_agg(CAST({integer} AS text), ',')"

    def exact_text(self, number: str) -> str:
        return f"CAST({number} AS text)"

    def joined_ids(self, column: str) -> str:
        return f"string_agg(CAST({column} AS text), ',')"

    def json_list(self, text: str) -> str:
        return f"CAST(json_agg({text}) AS text)"

    def joined_text(self, item: str, source: str, order: str) -> str:
        return f"(SELECT string_agg({item}, ',' ORDER BY {order}) FROM {source})"


def _as_regex(part: re.Match[str]) -> str:
    """Translate one part of a glob. As in SQLite, an unclosed bracket matches nothing."""
    if part["set"] is None:
        return {"*": ".*", "?": ".", "[": "(?!)"}.get(part[0]) or _escaped(part[0])
    members = [
        f"{_escaped(low)}-{_escaped(high)}" if high > low else _escaped(low)
        for low, high in re.findall(r"(.)(?:-(.))?", part["set"], re.S)
    ]
    return f"[{'^' * bool(part['not'])}{''.join(members)}]"


def _escaped(character: str) -> str:
    return "\\" + character if character.isascii() and not character.isalnum() else character


SQLITE, POSTGRESQL = Dialect(), PostgresDialect()
