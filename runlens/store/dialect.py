"""The few fragments of SQL that differ between databases."""

from __future__ import annotations

import re

_GLOB_PART = re.compile(r"\[(?P<not>[!^]?+)(?P<set>.[^\]]*)\]|\W", re.S)


class Dialect:
    """SQLite's forms."""

    name = "sqlite"
    infinity = "9e999"
    # The param `p` as a number, wherever a float holds it exactly.
    param_value = "CASE WHEN abs(p.num) < 9e15 THEN p.num ELSE p.text END"

    def contains(self, text: str, part: str) -> str:
        return f"instr({text}, {part}) > 0"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {pattern}"

    def pattern(self, glob: str) -> str:
        """The value to bind for `matches`."""
        return glob.replace("[!", "[^")

    def seconds(self, later: str, earlier: str) -> str:
        return f"((julianday({later}) - julianday({earlier})) * 86400.0)"

    def mean(self, number: str) -> str:
        return f"avg({number})"

    def deviation(self, number: str) -> str:
        return f"stddev({number})"

    def whole_sum(self, integer: str) -> str:
        return f"sum({integer})"

    def exact_text(self, number: str) -> str:
        return f"nullif(quote({number}), 'NULL')"


class PostgresDialect(Dialect):
    name = "postgresql"
    infinity = "CAST('Infinity' AS double precision)"
    param_value = "p.text"  # a column has one type

    def contains(self, text: str, part: str) -> str:
        return f"strpos({text}, {part}) > 0"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {pattern}"

    def pattern(self, glob: str) -> str:
        return f"^{_GLOB_PART.sub(_as_regex, glob)}$"

    def seconds(self, later: str, earlier: str) -> str:
        span = f"CAST({later} AS timestamptz) - {earlier}"
        return f"CAST(extract(epoch FROM {span}) AS double precision)"

    def _exact(self, number: str) -> str:
        # The squares of large floats would overflow, which here is an error. Text loses no digit.
        return f"CAST(CAST({number} AS text) AS numeric)"

    def mean(self, number: str) -> str:
        return f"CAST(avg({self._exact(number)}) AS double precision)"

    def deviation(self, number: str) -> str:
        return f"CAST(stddev({self._exact(number)}) AS double precision)"

    def whole_sum(self, integer: str) -> str:
        return f"CAST(sum({integer}) AS bigint)"

    def exact_text(self, number: str) -> str:
        return f"CAST({number} AS text)"


def _as_regex(part: re.Match[str]) -> str:
    """A part of a glob, as SQLite reads it: an unclosed bracket matches nothing."""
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
