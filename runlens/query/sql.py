"""A statement in the making."""

from __future__ import annotations

import math
from typing import Any

from runlens.store.dialect import Dialect
from runlens.values import PARAM_TYPES, clean_text


class Sql:
    """Collects a statement's parameters.

    A `public` statement is for an analyst: it names only the views, and spells its values out.
    Otherwise params and metrics are found by key id, which halves the lookups.
    """

    def __init__(self, dialect: Dialect, *, public: bool = False) -> None:
        self.dialect = dialect
        self.public = public
        self.params: dict[str, Any] = {}

    def value(self, value: str | float | None) -> str:
        if isinstance(value, str):
            value = clean_text(value)
        if self.public:
            return self._spell(value)
        name = f"p{len(self.params)}"
        self.params[name] = value
        return f":{name}"

    def _spell(self, value: str | float | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        if math.isinf(value):
            return ("-" if value < 0 else "") + self.dialect.infinity
        return repr(value)

    def type_in(self, *names: str) -> str:
        """A test of the type of the param `p`."""
        codes = (repr(name) if self.public else str(PARAM_TYPES.index(name)) for name in names)
        return f"p.type IN ({', '.join(codes)})"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def limit_clause(limit: int | None) -> str:
    return "" if limit is None else f"\nLIMIT {min(limit, 2**62):d}"
