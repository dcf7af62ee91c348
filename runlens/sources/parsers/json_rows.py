"""Curves from JSON Lines, or from one JSON array of rows."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import Any, BinaryIO

import numpy as np
import orjson

from runlens.files.limits import MAX_DEPTH, MAX_DOCUMENT_BYTES, TOO_DEEP, BadInputError
from runlens.files.text import decode, parse_json
from runlens.model.values import as_float, flatten, short_key, strict_value
from runlens.sources.parsers.base import Piece, StartOverError
from runlens.sources.parsers.lines import Block, bad_line
from runlens.sources.parsers.numbers import as_floats, is_empty, iso_seconds, plain_number
from runlens.sources.parsers.table import LABELS, TIMES, Column, Rows, TableParser, merged

_HEAD_BYTES = 4096
_ARRAY = re.compile(r"\s*\[\s*[{\]]")
_TOO_EARLY_TO_TELL = re.compile(r"\s*(\[\s*)?\ufffd?")
# orjson refuses these bare, and in quotes they read the same. Inside a string the added quotes
# always break the line, which is then read as it was written.
_BARE = (b"NaN", b"Infinity", b"-Infinity")
_ROWS_AT_ONCE = 20_000

Row = dict[str, Any]
Leaf = tuple[Rows, Sequence[Any], set[type]]  # rows, their values, and the types of those
Leaves = dict[str, list[Leaf]]  # by path


class JsonLinesParser(TableParser):
    def pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        state = self.cursor.state
        if "array" not in state:
            file.seek(0)
            head = decode(file.read(min(size, _HEAD_BYTES)), "replace")
            if size < 4 or (size < _HEAD_BYTES and _TOO_EARLY_TO_TELL.fullmatch(head)):
                return
            state["array"] = bool(_ARRAY.match(head))
        if state["array"]:
            yield from self._array_pieces(file, size)
        else:
            for block in self.lines.blocks(file, size):
                yield from self._row_pieces(self._rows(block))
        if self.cursor.fault_count > 1 and not self.cursor.facts.get("rows"):
            raise BadInputError("none of its lines is a JSON object")
        if (best := self.best_axes()) != self.axes:
            raise StartOverError({"axes": best})

    def unended(self, file: BinaryIO, size: int) -> list[Piece]:
        line = self.lines.rest(file, size).data
        row = _row(line, _quoted(line))
        return [] if row is None else list(self._row_pieces([row]))

    def _array_pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        if self.cursor.offset == size:
            return
        if self.cursor.offset:
            raise StartOverError({})
        if size > MAX_DOCUMENT_BYTES:
            raise BadInputError(
                f"it is one JSON array of over {MAX_DOCUMENT_BYTES >> 20} MiB: write a row a line"
            )
        file.seek(0)
        rows = [row for row in parse_json(decode(file.read(size), "replace")) if type(row) is dict]
        self.cursor.offset = size
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield from self._row_pieces(rows[start : start + _ROWS_AT_ONCE])

    def _rows(self, block: Block) -> list[Row]:
        quoted = _quoted(block.data).split(b"\n")[:-1]
        try:
            rows = list(map(orjson.loads, filter(None, quoted)))
        except orjson.JSONDecodeError:
            rows = []
        if set(map(type, rows)) == {dict}:
            return rows
        rows = []
        for at, line in enumerate(block.data.split(b"\n")[:-1]):
            if (row := _row(line, quoted[at])) is not None:
                rows.append(row)
            elif line.strip():
                self.cursor.skipped(bad_line(block.line + at, line, "is not a JSON object"))
        return rows

    def _row_pieces(self, rows: list[Row]) -> Iterator[Piece]:
        if not rows:
            return
        for name in self.latest:
            if last := next((row for row in reversed(rows) if name in row), None):
                self.cursor.facts[name] = strict_value(last[name])
        columns, texts = {}, {}
        for name, parts in self._leaves(rows).items():
            columns[name] = merged([_numbers(*part, is_time=name in TIMES) for part in parts])
            if name.lower() in LABELS:
                texts[name] = _labels(parts, len(rows))
        yield from self.table_pieces(len(rows), columns, texts)

    def _leaves(self, rows: list[Row]) -> Leaves:
        """What `flatten` gives for each row, found for all the rows of one shape at once."""
        leaves: Leaves = defaultdict(list)
        self._gather(rows, np.arange(len(rows)), "", 0, leaves)
        if any(len(parts) > 1 and _overlap(parts) for parts in leaves.values()):
            # A row has both `a.b` and `a: {b: ...}`, which `flatten` tells apart.
            leaves.clear()
            try:
                flat = [flatten({k: row[k] for k in row if k not in self.left_out}) for row in rows]
            except RecursionError:
                raise BadInputError(TOO_DEEP) from None
            self._gather(flat, np.arange(len(rows)), "", 0, leaves)
        return leaves

    def _gather(
        self, objects: Sequence[Row], rows: Rows, prefix: str, depth: int, leaves: Leaves
    ) -> None:
        for names, group, at in _by_shape(objects, rows):
            cells = list(chain.from_iterable(map(dict.values, group)))
            for place, name in enumerate(names):
                path, values = prefix + name, cells[place :: len(names)]
                if depth > MAX_DEPTH or self.is_left_out(path):
                    continue
                types = set(map(type, values))
                if dict not in types and list not in types:
                    leaves[path].append((at, values, types))
                    continue
                nested = [type(value) is dict for value in values]
                inner = list(compress(values, nested))
                self._gather(inner, at[nested], short_key(path) + ".", depth + 1, leaves)
                nested = list(map(_has_branches, values))
                inner = [_by_index(items) for items in compress(values, nested)]
                self._gather(inner, at[nested], short_key(path), depth + 1, leaves)
                plain = [type(value) not in (dict, list) for value in values]
                if any(plain):
                    leaves[path].append((at[plain], list(compress(values, plain)), types))


def _quoted(data: bytes) -> bytes:
    if b"N" in data or b"I" in data:
        for word in _BARE if b"I" in data else _BARE[:1]:
            data = data.replace(b": " + word, b':"%b"' % word)
    return data


def _row(line: bytes, quoted: bytes) -> Row | None:
    try:
        row = orjson.loads(quoted.rstrip().removesuffix(b","))
    except orjson.JSONDecodeError:
        try:
            row = json.loads(line.decode(errors="replace").strip().removesuffix(","))
        except (ValueError, RecursionError):
            return None
    return row if type(row) is dict else None


def _by_shape(
    objects: Sequence[Row], rows: Rows
) -> Iterator[tuple[tuple[str, ...], Sequence[Row], Rows]]:
    """The objects that have the same names in the same order, and their rows."""
    shapes = list(map(tuple, objects))
    if shapes and shapes.count(shapes[0]) == len(shapes):
        yield shapes[0], objects, rows
        return
    groups = defaultdict(list)
    for at, shape in enumerate(shapes):
        groups[shape].append(at)
    for shape, group in groups.items():
        yield shape, [objects[at] for at in group], rows[group]


def _has_branches(value: Any) -> bool:
    return type(value) is list and not {dict, list}.isdisjoint(map(type, value))


def _by_index(items: list[Any]) -> Row:
    return {f"[{index}]": item for index, item in enumerate(items)}


def _overlap(parts: Sequence[Leaf]) -> bool:
    return bool(np.bincount(np.concatenate([rows for rows, _, _ in parts])).max() > 1)


def _numbers(rows: Rows, values: Sequence[Any], types: set[type], is_time: bool) -> Column:
    if types <= {float, int}:
        try:
            return Column(rows, as_floats(values))
        except OverflowError:
            pass
    spelled = {
        text: _spelled(text.strip(), is_time) for text in set(values) if isinstance(text, str)
    }
    numbers = [
        value
        if type(value) is float
        else as_float(value)
        if type(value) is int
        else spelled.get(value)
        for value in values
    ]
    known = [number is not None for number in numbers]
    return Column(rows[known], as_floats(list(compress(numbers, known))))


def _spelled(text: str, is_time: bool) -> float | None:
    number = plain_number(text)
    return iso_seconds(text) if is_time and number is None else number


def _labels(parts: Sequence[Leaf], count: int) -> list[str]:
    labels = [""] * count
    for rows, values, _ in parts:
        texts = {
            value: text
            for value in set(values)
            if isinstance(value, str)
            and not is_empty(text := value.strip())
            and plain_number(text) is None
        }
        for row, value in zip(rows.tolist(), values, strict=True):
            labels[row] = texts.get(value, "")
    return labels
