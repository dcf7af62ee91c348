"""Rows for programs: JSON, JSON Lines and CSV, whole and streamed.

A table is written a batch at a time, and a batch is spelled a column at a time. `_json_cell` and
`_csv_cell` say how a value is spelled; the rest are quicker ways to the same text.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import chain, repeat
from json.encoder import encode_basestring
from types import NoneType
from typing import Any, TextIO

from runlens.answers.rows import FEWEST_IN_BATCH, Batch, Batches, Coded, Column, RowBatches
from runlens.model.times import Moment
from runlens.model.values import spell_float, strict_value
from runlens.render.text import harmless

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_MAY_BE_FORMULA = re.compile("\0[ " + re.escape("".join(_FORMULA_STARTS)) + "]")  # after a NUL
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
    joined = "\0" + "\0".join(texts)
    is_plain = _quoted(joined) == joined and not _MAY_BE_FORMULA.search(joined)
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
        if NoneType not in kinds:
            return list(spell_texts(column))
        texts, null = iter(spell_texts([text for text in column if text is not None])), spell(None)
        return [null if text is None else next(texts) for text in column]
    return list(map(spell, column))


def _woven(before: Sequence[str], cells: Sequence[list[str]], end: str) -> str:
    """The rows as one text, in which each cell comes after the text that is `before` its column."""
    row = [*chain.from_iterable(zip(before, repeat(""))), end]
    parts = row * len(cells[0])
    for at, column in enumerate(cells):
        parts[2 * at + 1 :: len(row)] = column
    return "".join(parts)


def _json_objects(columns: Sequence[str], end: str, batch: Batch) -> str:
    """The rows as objects, with `end` after each."""
    by_name = dict(zip(columns, batch, strict=True))  # an object has each name once
    before = [f"{', ' if n else '{'}{encode_basestring(name)}: " for n, name in enumerate(by_name)]
    cells = [_spelled(_json_cell, _json_texts, column) for column in by_name.values()]
    return _printable(_woven(before, cells, "}" + end))


def _csv_lines(is_screen: bool, batch: Batch) -> str:
    spell = _csv_screen_cell if is_screen else _csv_cell
    spell_texts = partial(map, spell) if is_screen else _csv_texts
    rows = zip(*(_spelled(spell, spell_texts, column) for column in batch), strict=True)
    # Readers skip an empty line, so a row of one empty cell has quotes.
    return "\n".join([line or '""' for line in map(",".join, rows)]) + "\n"


def _write_json_lines(out: TextIO, columns: Sequence[str], batches: Batches) -> None:
    for text in batches.converted(partial(_json_objects, columns, "\n")):
        out.write(text)


def _write_json(out: TextIO, columns: Sequence[str], batches: Batches) -> None:
    opening, between = "[\n ", ",\n "
    for text in batches.converted(partial(_json_objects, columns, between)):
        out.write(opening)
        out.write(text.removesuffix(between))
        opening = between
    out.write("\n]\n" if opening == between else "[]\n")


def _write_csv(out: TextIO, columns: Sequence[str], batches: Batches) -> None:
    lines = partial(_csv_lines, out.isatty())
    out.write(lines([[name] for name in columns]))
    for text in batches.converted(lines):
        out.write(text)


WRITERS = {"json": _write_json, "jsonl": _write_json_lines, "csv": _write_csv}


def write_rows(
    out: TextIO, format: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    WRITERS[format](out, columns, RowBatches(rows, len(columns)))
