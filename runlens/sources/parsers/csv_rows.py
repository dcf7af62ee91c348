"""Curves from a CSV, as a program wrote it or as a spreadsheet saved it again."""

from __future__ import annotations

import copy
import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from runlens.files.limits import BadInputError
from runlens.model.values import strict_value
from runlens.sources.axes import AXES
from runlens.sources.parsers.base import MOST_KEYS, TOO_MANY_KEYS, Cursor, Piece, StartOverError
from runlens.sources.parsers.csv_cells import Cells, Fault
from runlens.sources.parsers.csv_grid import DELIMITERS, CsvColumn, grid_columns
from runlens.sources.parsers.lines import TOO_LONG, Block, bad_line
from runlens.sources.parsers.numbers import is_empty, plain_number
from runlens.sources.parsers.table import AXIS_RANKS, TableParser

_LINES_ABOVE_HEADER = 50
_MOST_LINES_IN_A_RECORD = 200
_MOST_CELLS_AT_ONCE = 500_000  # short rows are padded, so a block's bytes do not bound its cells
_TOO_LONG = TOO_LONG.decode()
_TOO_WIDE = (
    "has more cells than the header, as when two lines are joined, or commas both part the cells "
    "and mark decimals: save it with semicolons"
)


class _OpenQuoteError(Exception):
    """The lines end inside a quoted cell."""


class CsvParser(TableParser):
    """The header is the first row that names an axis, until another such row follows."""

    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self._state = cursor.state
        self._cells = Cells(cursor.state)
        self._faults: list[Fault] = []

    def pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        yield from self._read(file, size)
        if self._cells.is_in_doubt():
            last = self.lines.rest(file, size).data.decode(errors="replace").rpartition("\n")[2]
            with suppress(_OpenQuoteError):
                self._cells.consult(_record([last], 0, self._state["delimiter"])[0] or ())
        if (choices := self._cells.choices()) is not None:
            raise StartOverError(self._settled(choices, file, size))
        self._cells.require_a_mark()
        count, first = self._state.get("too_wide", (0, 0))
        if count > 1 and 4 * count > self.cursor.facts.get("rows", 0):
            # With so many, the rows that happen to fit cannot be trusted either.
            raise BadInputError(f"line {first} {_TOO_WIDE}")
        if (best := self.best_axes()) != self.axes:
            raise StartOverError(self._cells.presumed() | {"axes": best})

    def unended(self, file: BinaryIO, size: int) -> list[Piece]:
        first, data = self.lines.rest(file, size)
        if "header" not in self._state or not data:
            return []
        lines = data.decode(errors="replace").split("\n")
        found = list(self._pieces_by_row(first, lines, is_last=True))
        try:
            self._cells.require_a_mark()
        except BadInputError as doubt:
            self.cursor.skipped(str(doubt))
            return []
        self._name_faults()
        return found

    def _read(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        if not self._state.get("has_no_steps"):
            for block in self.lines.blocks(file, size):
                yield from self._block_pieces(block)
                self._name_faults()
                if self._state.get("has_no_steps"):
                    break
        if self._state.get("has_no_steps"):
            self.cursor.offset = size

    def _settled(self, choices: dict[str, Any], file: BinaryIO, size: int) -> dict[str, Any]:
        """The mark decides which columns are text, and those the axes: a trial read finds them."""
        try:
            for _ in type(self)(Cursor(state=copy.deepcopy(choices))).pieces(file, size):
                pass
        except StartOverError as better:
            return better.state
        return choices

    def _name_faults(self) -> None:
        for _, message in sorted(self._faults):
            self.cursor.skipped(message)
        self._faults.clear()

    def _block_pieces(self, block: Block) -> Iterator[Piece]:
        first, data = block
        if "header" not in self._state:
            above = self._find_header(block)
            if "header" not in self._state:
                return
            first, data = first + above, data.split(b"\n", above)[-1]
        grid = grid_columns(data, self._state["delimiter"], len(self._state["header"]))
        if grid and self._are_all_data(*grid):
            columns, count = grid
            yield from self._column_pieces(columns, range(first, first + count))
        else:
            lines = data.decode(errors="replace").split("\n")[:-1]
            yield from self._pieces_by_row(first, lines, is_last=False)

    def _find_header(self, block: Block) -> int:
        """How many of the block's lines it takes to get past the header."""
        most = _LINES_ABOVE_HEADER + _MOST_LINES_IN_A_RECORD + 1
        *raw, rest = block.data.split(b"\n", most)
        lines = [line.decode(errors="replace") for line in raw]
        for at in range(min(len(lines), _LINES_ABOVE_HEADER + 1 - block.line)):
            for delimiter in DELIMITERS:
                try:
                    cells, end = _record(lines, at, delimiter)
                except _OpenQuoteError:
                    if not any(name in lines[at].lower() for name in AXIS_RANKS):
                        continue
                    self.lines.give_back(len(lines) - at + rest.count(b"\n"))
                    return 0
                if cells and _names_an_axis(cells):
                    if "\ufffd" in lines[at] and "\ufffd".encode() not in raw[at]:
                        raise BadInputError(f"not UTF-8 or UTF-16 text (line {block.line + at})")
                    self._state["delimiter"] = delimiter
                    self._obey(cells)
                    return end
        if block.line + len(lines) > _LINES_ABOVE_HEADER:
            self._state["has_no_steps"] = True
        return 0

    def _obey(self, cells: list[str]) -> None:
        if len(cells) > 2 * MOST_KEYS:
            raise BadInputError(TOO_MANY_KEYS)
        spellings = self._state.setdefault("spellings", {})
        header = self._state["header"] = [
            spellings.setdefault(name.lower(), name) if name.lower() in AXIS_RANKS else name
            for name in map(str.strip, cells)
        ]
        places = [at for at, name in enumerate(header) if name.lower() in AXIS_RANKS]
        # The first of them tells a row of data from a row of totals.
        self._state["axis_places"] = sorted(places, key=lambda at: header[at].lower() not in AXES)

    def _are_all_data(self, columns: list[CsvColumn], count: int) -> bool:
        """Whether no line is a comment, a header or a row of totals."""
        if columns[0].numbers is None and "#" in "".join(columns[0].cells):
            return False
        steps = [columns[at] for at in self._state["axis_places"]]
        if steps[0].numbers is None and any(map(_is_word, set(steps[0].cells))):
            return False
        return any(_has_every_step(column, count) for column in steps)

    def _pieces_by_row(self, first: int, lines: list[str], is_last: bool) -> Iterator[Piece]:
        """With `is_last`, nothing follows, and the last of the lines has no line end."""
        rows: list[list[str]] = []
        numbers: list[int] = []
        for number, cells, is_unended in self._records(first, lines, is_last):
            width = len(self._state["header"])
            if is_unended and (len(cells) < width or any(map(str.strip, cells[width:]))):
                break
            cells += [""] * (width - len(cells))
            if cells[0].lstrip().startswith("#"):
                continue
            steps = [cells[at] for at in self._state["axis_places"]]
            has_step = any(map(_is_step, steps)) and not _is_word(steps[0])
            is_header = not has_step and self._is_header(cells)
            if rows and (is_header or is_unended or len(rows) * width > _MOST_CELLS_AT_ONCE):
                yield from self._column_pieces(_transposed(rows), numbers)
                rows, numbers = [], []
            if is_header:
                self._obey(cells)
            elif not (has_step or self._is_data_without_step(cells)):
                continue
            elif any(map(str.strip, cells[width:])):
                self._state.setdefault("too_wide", [0, number])[0] += 1
                self._faults.append((number, f"line {number} {_TOO_WIDE}"))
            elif is_unended:
                faults = len(self._faults)
                last = list(self._column_pieces(_transposed([cells[:width]]), [number]))
                yield from last if len(self._faults) == faults else ()
            else:
                rows.append(cells[:width])
                numbers.append(number)
        if rows:
            yield from self._column_pieces(_transposed(rows), numbers)

    def _records(
        self, first: int, lines: list[str], is_last: bool
    ) -> Iterator[tuple[int, list[str], bool]]:
        """Each record's line, its cells, and whether it lacks a line end."""
        at = 0
        while at < len(lines):
            try:
                cells, end = _record(lines, at, self._state["delimiter"])
            except _OpenQuoteError:
                if not is_last:
                    self.lines.give_back(len(lines) - at)
                    return
                cells, end = None, at + 1
            is_unended = is_last and end == len(lines)
            if cells is not None:
                yield first + at, cells, is_unended
            elif not is_unended:
                cause = "has a quoted cell that does not end, or is too long"
                self._faults.append((first + at, bad_line(first + at, lines[at].encode(), cause)))
            at = end

    def _is_header(self, cells: list[str]) -> bool:
        known = self._state["header"]
        return _names_an_axis(cells) and all(
            cell in known or plain_number(cell) is None for cell in map(str.strip, cells)
        )

    def _is_data_without_step(self, cells: list[str]) -> bool:
        """Empty rows, totals and footnotes are no data."""
        if any(cells[at].lstrip()[:1].isalpha() for at in self._state["axis_places"]):
            return False
        start = cells[0].strip()
        is_caption = start[:1].isalpha() and start.lower() not in ("nan", "inf")
        return not is_caption and any(map(str.strip, cells))

    def _column_pieces(self, columns: Sequence[CsvColumn], lines: Sequence[int]) -> Iterator[Piece]:
        named = dict(zip(self._state["header"], columns, strict=True))
        for name in self.latest:
            cells = named[name].cells if name in named else ()
            if last := next(filter(None, map(str.strip, reversed(cells))), None):
                self.cursor.facts[name] = _fact(last)
        kept = {name: each for name, each in named.items() if name and not self.is_left_out(name)}
        yield from self.table_pieces(len(lines), *self._cells.read(kept, lines, self._faults))


def _record(lines: list[str], at: int, delimiter: str) -> tuple[list[str] | None, int]:
    """The cells of the record that begins at a line, or None if it is bad, and the line after it."""
    line = lines[at]
    if '"' not in line:
        return None if line == _TOO_LONG else line.split(delimiter), at + 1
    try:
        cells = next(csv.reader([line + "\n"], delimiter=delimiter, skipinitialspace=True))
        if not cells[-1].endswith("\n"):
            return cells, at + 1
        # Strictly, or a torn line would swallow the good ones up to the next quote.
        reader = csv.reader(
            _continued(lines, at), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        return next(reader), at + reader.line_num
    except csv.Error:
        return None, at + 1


def _continued(lines: list[str], start: int) -> Iterator[str]:
    for at in range(start, start + _MOST_LINES_IN_A_RECORD):
        if at == len(lines):
            raise _OpenQuoteError
        if lines[at] == _TOO_LONG:
            return
        yield lines[at] + "\n"


def _names_an_axis(cells: list[str]) -> bool:
    names = [name for cell in cells if (name := cell.strip().lower())]
    return len(names) > 1 and not AXIS_RANKS.keys().isdisjoint(names)


def _is_step(cell: str) -> bool:
    """Whether a cell under an axis makes its row one of data, even if it proves to be no number."""
    cell = cell.strip()
    return not cell[:1].isalpha() and not is_empty(cell)


def _is_word(cell: str) -> bool:
    cell = cell.strip()
    return cell[:1].isalpha() and not is_empty(cell) and plain_number(cell) is None


def _has_every_step(column: CsvColumn, count: int) -> bool:
    if column.numbers is None:
        return all(map(_is_step, column.cells))
    return len(column.numbers.rows) == count and not np.isnan(column.numbers.values).any()


def _transposed(rows: list[list[str]]) -> list[CsvColumn]:
    cells, width = list(chain.from_iterable(rows)), len(rows[0])
    return [CsvColumn(cells[at::width]) for at in range(width)]


def _fact(cell: str) -> Any:
    number = plain_number(cell)
    if number is not None:
        return strict_value(number)
    return {"true": True, "false": False}.get(cell.lower(), cell)
