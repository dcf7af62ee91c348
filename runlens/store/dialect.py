"""The few fragments of SQL that differ between databases."""

from __future__ import annotations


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

    def summable(self, number: str) -> str:
        return number

    def whole_sum(self, integer: str) -> str:
        return f"sum({integer})"

    def exact_text(self, number: str) -> str:
        return f"nullif(quote({number}), 'NULL')"


SQLITE = Dialect()
