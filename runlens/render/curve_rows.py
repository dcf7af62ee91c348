"""The lines of `curves` as rows, a point to each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from runlens.answers.curves import Line
from runlens.model.spread import SPREADS
from runlens.model.values import EXACT_LIMIT

_AT_ONCE = 10_000
_TYPES = {"run": "text", "key": "text", "run_id": "int", "n": "int"}


def point_rows(columns: Sequence[str], lines: Iterable[Line]) -> Iterator[Sequence[Any]]:
    for line in lines:
        for start in range(0, len(line.x), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            yield from zip(*(_cells(line, name, part) for name in columns), strict=False)


def _cells(line: Line, name: str, part: slice) -> Iterable[Any]:
    if name in line.cells:
        return repeat(line.cells[name])
    values: list[Any] = line.arrays[name][part].tolist()
    if name == "step":
        return [int(x) if x.is_integer() and abs(x) < EXACT_LIMIT else x for x in values]
    if name in SPREADS:
        counts = line.arrays["n"][part].tolist()
        return [value if n > 1 else None for value, n in zip(values, counts, strict=True)]
    return values


def column_types(columns: Sequence[str], groups: Sequence[Mapping[str, Any]]) -> list[str]:
    """A group's key is a number or a boolean if all its values are, and otherwise text."""

    def of_key(name: str) -> str:
        values = [group[name] for group in groups if group[name] is not None]
        kinds = set(map(type, values))
        if kinds == {bool}:
            return "bool"
        if kinds and kinds <= {int, float}:
            is_exact = all(type(value) is float or abs(value) < EXACT_LIMIT for value in values)
            return "text" if not is_exact else "int" if kinds == {int} else "float"
        return "text"

    keys = groups[0] if groups else ()
    return [of_key(name) if name in keys else _TYPES.get(name, "float") for name in columns]
