"""A shortcut for YAML as dumpers write it: block style, with one short scalar to a line.

Runs repeat nearly all of each other's lines, so each line is worked out once. Whatever is not plainly
of this form goes to the event parser, and a property test holds the two equal.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from runlens.files.yaml_events import (
    DECIMAL,
    PLAIN_SCALARS,
    PlainScalars,
    Remembered,
    key_text,
    parse_events,
)

# A document within these bounds cannot exceed MAX_NODES or MAX_DEPTH, so this parser need not count
# either.
_LONGEST_TEXT, _DEEPEST_INDENT = 400_000, 40
_LINE = re.compile(
    rf"( {{0,{_DEEPEST_INDENT}}})(- )?"
    r"(?:([\w/.][\w/.@+-]{0,200}):(?: (?=.)|$))?"
    r"(?:([\w/.$~(+-][!-~]*(?: +[!-~]+)*)|'((?:[ -&(-~]|'')*)'|(\[\]|\{\}))?",
    re.A,
)


class _UnsuitedError(Exception):
    """The text cannot safely be read line by line, and needs the full parser."""


# A parsed line: its level, its key, its scalar value, and a function that makes the value if it is
# not a scalar. The level is twice the indent, plus one for a list item, because YAML lets an item
# have the same indent as its parent key.
_Line = tuple[int, str | None, Any, Callable[[], Any] | None]


def _opening() -> None:
    """Marks a key with nothing after it. Its value is null unless the next lines nest under it."""


class _Lines(Remembered[_Line]):
    def __init__(self, scalars: PlainScalars) -> None:
        self._scalars = scalars

    def resolve(self, text: str) -> _Line:
        head, colon, value = text.rpartition(": ")
        if colon and DECIMAL.fullmatch(value):  # a metric: its number is new, but its key is not
            level, key, _, _ = self[head + ":"]
            return level, key, float(value), None
        match = _LINE.fullmatch(text)
        if match is None:
            raise _UnsuitedError
        indent, dash, key, plain, quoted, empty = match.groups()
        level = 2 * len(indent) + bool(dash)
        if key is not None:
            key = key_text(self._scalars[key])
        elif not dash or match.lastindex == 2:
            raise _UnsuitedError
        if plain is not None:
            if ": " in plain or " #" in plain or plain[-1] == ":" or plain[:2] in ("-", "- "):
                raise _UnsuitedError
            return level, key, self._scalars.resolve(plain), None
        if quoted is not None:
            return level, key, quoted.replace("''", "'"), None
        return level, key, None, {"[]": list, "{}": dict}.get(empty, _opening)


_LINES = {choice: _Lines(scalars) for choice, scalars in PLAIN_SCALARS.items()}


def parse_lines(text: str, *, bare_exponents: bool) -> dict[str, Any] | None:
    """The mapping in `text`, or None if the shortcut does not apply."""
    if len(text) > _LONGEST_TEXT:
        return None
    try:
        return _build(text.removesuffix("\n").split("\n"), _LINES[bare_exponents])
    except _UnsuitedError:
        return None


def _build(texts: list[str], lines: _Lines) -> dict[str, Any]:
    document: dict[str, Any] = {}
    container: Any = document
    above: list[tuple[Any, int]] = []
    current, open_key = 0, None
    for level, key, value, make in map(lines.__getitem__, texts):
        if level != current:
            if open_key is not None and level > current:
                above.append((container, current))
                container[open_key] = [] if level & 1 else {}
                container, current = container[open_key], level
            while level < current:
                container, current = above.pop()
            if level != current:
                raise _UnsuitedError
        open_key = None
        if make is not None:
            value, open_key = make(), key if make is _opening else None
        if not level & 1:
            container[key] = value
        elif key is None:
            container.append(value)
        else:  # an item that begins a mapping, two columns further in
            above.append((container, current))
            container.append({key: value})
            container, current = container[-1], level + 3
    return document


def parse_yaml(text: str, *, bare_exponents: bool) -> Any:
    """What `parse_events` gives, by the shortcut where it applies."""
    found = parse_lines(text, bare_exponents=bare_exponents)
    return parse_events(text, bare_exponents=bare_exponents) if found is None else found
