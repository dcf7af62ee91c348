"""The columns of a block of CSV whose lines all have the same cells, with no work for each cell."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from runlens.series.points import Floats
from runlens.sources.parsers.numbers import plain_numbers
from runlens.sources.parsers.table import Column, Rows

DELIMITERS = ",;\t|"

# For each delimiter, a table that gives 1 for the bytes that no line of numbers has.
_OTHERS = {
    between: bytes(byte not in b"0123456789+-.eEnaN \n" + between for byte in range(256))
    for between in map(str.encode, DELIMITERS)
}
_QUOTED_DELIMITER = "\x1f"  # stands for a delimiter inside a quoted cell


class CsvColumn:
    """A column's cells. `numbers` is given if each is known to be empty or a plain number."""

    numbers: Column | None = None

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)


class _Slices(CsvColumn):
    """Cells that are cut from their block only if they are asked for."""

    def __init__(self, data: bytes, starts: Rows, ends: Rows, delimiter: str) -> None:
        self._data, self._starts, self._ends, self._delimiter = data, starts, ends, delimiter

    def __iter__(self) -> Iterator[str]:
        # A look at the first cell is often enough.
        yield self._text(self._data[self._starts[0] : self._ends[0]])
        yield from self.cells[1:]

    @cached_property
    def cells(self) -> Sequence[str]:  # type: ignore[override]
        data, bounds = self._data, zip(self._starts.tolist(), self._ends.tolist(), strict=True)
        return self._text(b"\n".join([data[start:end] for start, end in bounds])).split("\n")

    def _text(self, data: bytes) -> str:
        return data.decode(errors="replace").replace(_QUOTED_DELIMITER, self._delimiter)


def grid_columns(data: bytes, delimiter: str, width: int) -> tuple[list[CsvColumn], int] | None:
    """The columns and the number of lines, or None if the lines must be read one by one."""
    between = delimiter.encode()
    if _QUOTED_DELIMITER.encode() in data or not (data := _unquoted(data, between)):
        return None
    array = np.frombuffer(data, np.uint8)
    feeds = array == ord("\n")
    ends = np.flatnonzero(feeds | (array == ord(between)))
    count = int(np.count_nonzero(feeds))
    if len(ends) != count * width or not feeds[ends[width - 1 :: width]].all():
        return None
    sizes = np.diff(ends, prepend=-1)  # each with the delimiter after it
    if sizes.max() > csv.field_size_limit():
        return None
    starts = ends + 1 - sizes
    columns: list[CsvColumn] = [
        _Slices(data, starts[at::width], ends[at::width], delimiter) for at in range(width)
    ]
    is_plain = _plain_columns(data, between, ends, width)
    wanted = (sizes > 1).reshape(count, width) & is_plain
    if (grid := _numbers(array, ends, sizes, wanted)) is not None:
        for at in np.flatnonzero(is_plain).tolist():
            rows = np.flatnonzero(wanted[:, at])
            columns[at].numbers = Column(rows, grid[:, at][rows])
    return columns, count


def _unquoted(data: bytes, between: bytes) -> bytes:
    """The lines without their quotes, or nothing unless each pair is around a cell of one line."""
    if b'"' not in data:
        return data
    parts = data.split(b'"')
    inside = b'"'.join(parts[1::2])
    outside = (b"\n" + b'"'.join(parts[::2])).replace(b"\n", between)
    pairs = len(parts) // 2
    if (
        b"\n" in inside
        or not outside.count(between + b'"') == outside.count(b'"' + between) == pairs
    ):
        return b""
    parts[1::2] = inside.replace(between, _QUOTED_DELIMITER.encode()).split(b'"')
    return b"".join(parts)


def _plain_columns(data: bytes, between: bytes, ends: Rows, width: int) -> NDArray[np.bool_]:
    """Which columns hold only what numbers are written with."""
    is_plain = np.ones(width, np.bool_)
    is_other = data.translate(_OTHERS[between])
    if b"\1" in is_other:
        others = np.flatnonzero(np.frombuffer(is_other, np.bool_))
        is_plain[np.searchsorted(ends, others) % width] = False
    return is_plain


def _numbers(
    array: NDArray[np.uint8], ends: Rows, sizes: Rows, wanted: NDArray[np.bool_]
) -> Floats | None:
    """The wanted cells, read as one list."""
    listed = array.copy()
    listed[ends] = ord(",")
    count = int(np.count_nonzero(wanted))
    if count < wanted.size:
        listed = listed[np.repeat(wanted.ravel(), sizes)]
    values = plain_numbers(listed[:-1].tobytes(), count)
    if values is None:
        return None
    grid = np.empty(wanted.shape)
    grid[wanted] = values
    return grid
