"""Rows for programs: JSON, JSON Lines and CSV, whole and streamed.

A table is written a batch at a time, and a batch is spelled a column at a time. `_json_cell` and
`_csv_cell` say how a value is spelled; the rest are quicker ways to the same text.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from json.encoder import encode_basestring
from types import NoneType
from typing import Any, TextIO

from runlens.answers.rows import FEWEST_IN_BATCH, Batch, Coded, Column, batches_of
from runlens.model.times import Moment
from runlens.model.values import spell_float, strict_value
from runlens.render.text import harmless

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

Spell = Callable[[Any], str]
SpellTexts = Callable[[Collection[str]], Iterable[str]]


def _other(value: Any) -> str:
    return bytes(value).hex() if isinstance(value, (bytes, memoryview)) else str(value)


def _printable(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_text(value: Any, indent: int | None = None) -> str:
    """Strict JSON, which is also safe to print."""
    options: dict[str, Any] = {"ensure_ascii": False, "indent": indent, "default": _other}
    try:
        text = json.dumps(value, allow_nan=False, **options)
    except ValueError:
        text = json.dumps(strict_value(value), **options)
    return _printable(text)


def _json_cell(value: Any) -> str:
    if value is None:
        return "null"
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    return encode_basestring(value) if isinstance(value, str) else json_text(value)


def _csv_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        # A spreadsheet would run such a cell as a formula. A leading apostrophe marks it as text.
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return spell_float(value)
    return json_text(value) if isinstance(value, (list, dict)) else _other(value)


def _quoted(text: str) -> str:
    is_plain = not ("," in text or '"' in text or "\n" in text or "\r" in text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def _csv_cell(value: Any) -> str:
    return _quoted(_csv_text(value))


def _csv_screen_cell(value: Any) -> str:
    return _quoted(harmless(_csv_text(value)))


def _json_texts(texts: Collection[str]) -> Iterable[str]:
    return map(encode_basestring, texts)


def _csv_texts(texts: Collection[str]) -> Iterable[str]:
    joined, starts = "".join(texts), {text[:1] for text in texts}
    is_plain = _quoted(joined) == joined and starts.isdisjoint((" ", *_FORMULA_STARTS))
    return texts if is_plain else map(_csv_cell, texts)


def _numbers(values: Sequence[Any], spell: Spell, *, has_floats: bool) -> list[str]:
    """Numbers, booleans and None. orjson finds a float's digits six times as fast as `repr`."""
    import orjson

    try:
        text = orjson.dumps(values).decode()
    except orjson.JSONEncodeError:  # an integer of more than 64 bits
        return list(map(spell, values))
    cells = text[1:-1].replace("null", spell(None)).split(",")
    # It has its own way with exponents, and writes null for NaN and the infinities.
    if has_floats and (
        "e" in text or "0.0000" in text or ("n" in text and text.count("n") > values.count(None))
    ):
        pairs = zip(cells, values, strict=True)
        return [cell if not v or 1e-4 <= abs(v) < 1e16 else spell(v) for cell, v in pairs]
    return cells


def _spelled(spell: Spell, spell_texts: SpellTexts, column: Column) -> list[str]:
    """What `spell` makes of each value, though a column of one kind need not call it for each."""
    if isinstance(column, Coded):
        return column.through(partial(_spelled, spell, spell_texts))
    if len(column) < FEWEST_IN_BATCH:  # too few to pay for loading orjson
        return list(map(spell, column))
    if column[0] is None and column.count(None) == len(column):
        return [spell(None)] * len(column)
    kinds = set(map(type, column))
    if kinds <= {int, float, bool, NoneType}:
        return _numbers(column, spell, has_floats=float in kinds)
    if kinds <= {str, Moment, NoneType}:
        texts = set(column) - {None}
        spellings: dict[str | None, str] = dict(zip(texts, spell_texts(texts), strict=True))
        spellings[None] = spell(None)
        return list(map(spellings.__getitem__, column))
    return list(map(spell, column))


def _woven(before: Sequence[str], cells: Sequence[list[str]], end: str) -> str:
    """The rows as one text, in which each cell comes after the text that is `before` its column."""
    row = [*chain.from_iterable(zip(before, repeat(""))), end]
    parts = row * len(cells[0])
    for at, column in enumerate(cells):
        parts[2 * at + 1 :: len(row)] = column
    return "".join(parts)


def _json_objects(columns: Sequence[str], batches: Iterable[Batch], end: str) -> Iterator[str]:
    """For each batch, its rows as objects with `end` after each."""
    places = {name: at for at, name in enumerate(columns)}  # an object has each name once
    before = [f"{', ' if n else '{'}{encode_basestring(name)}: " for n, name in enumerate(places)]
    for batch in batches:
        cells = [_spelled(_json_cell, _json_texts, batch[at]) for at in places.values()]
        yield _printable(_woven(before, cells, "}" + end))


def _write_json_lines(out: TextIO, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    for text in _json_objects(columns, batches, "\n"):
        out.write(text)


def _write_json(out: TextIO, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    opening, between = "[\n ", ",\n "
    for text in _json_objects(columns, batches, between):
        out.write(opening)
        out.write(text.removesuffix(between))
        opening = between
    out.write("\n]\n" if opening == between else "[]\n")


def _write_csv(out: TextIO, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    spelled = partial(_spelled, _csv_cell, _csv_texts)
    if out.isatty():
        spelled = partial(_spelled, _csv_screen_cell, partial(map, _csv_screen_cell))
    # Readers skip an empty line, so a row of one empty cell has quotes.
    empty = '""' if columns else ""
    out.write((",".join(spelled(columns)) or empty) + "\n")
    for batch in batches:
        rows = zip(*map(spelled, batch), strict=True)
        out.write("\n".join([line or empty for line in map(",".join, rows)]) + "\n")


WRITERS = {"json": _write_json, "jsonl": _write_json_lines, "csv": _write_csv}


def write_rows(
    out: TextIO, format: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    WRITERS[format](out, columns, batches_of(rows, len(columns)))
