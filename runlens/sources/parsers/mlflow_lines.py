"""A metric's file in MLflow's store: lines of `<ms> <value> [<step> [<dataset> <digest>]]`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from runlens.files.limits import BadInputError
from runlens.series.points import Points
from runlens.sources.parsers.base import MOST_KEYS, TOO_MANY_KEYS, Cursor, Parser, Piece
from runlens.sources.parsers.lines import Block, Lines, bad_line
from runlens.sources.parsers.numbers import as_floats, plain_number, plain_numbers
from runlens.sources.parsers.table import note_rows

_TIME_DIGITS = 13
_INTEGER = re.compile(r"[-+]?\d{1,19}", re.A)
_DIGEST = re.compile(r"[0-9a-f]{6,}")
_LINE_INSIDE = re.compile(r"1\d{12} \S+ -?\d+( |$)")
_PLAIN_LINES = re.compile(rb"(?:\d{1,13} [^ \n]+ \d{1,15}\n)+")


class _Entry(NamedTuple):
    milliseconds: int
    value: float
    step: int
    dataset: str


class MlflowParser(Parser):
    """Every point is under the key "", and a dataset's points are under its name as well."""

    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self._lines = Lines(cursor)

    def pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        for block in self._lines.blocks(file, size):
            yield from self._plain_pieces(block.data) or self._entry_pieces(self._entries(block))

    def unended(self, file: BinaryIO, size: int) -> list[Piece]:
        words = self._lines.rest(file, size).data.decode(errors="replace").split()
        entry = _entry(words)
        if entry is None or (len(words) == 2 and self.cursor.state.get("has_steps")):
            return []
        return self._entry_pieces([entry])

    def _plain_pieces(self, data: bytes) -> list[Piece]:
        """Nothing, unless every line is a time, a value and a step."""
        if not _PLAIN_LINES.fullmatch(data):
            return []
        listed = data[:-1].replace(b" ", b",").replace(b"\n", b",")
        numbers = plain_numbers(listed, 3 * data.count(b"\n"))
        if numbers is None:
            return []
        self.cursor.state["has_steps"] = True
        times = numbers[0::3] / 1000
        note_rows(self.cursor.facts, len(times), times)
        return [Piece("", "step", Points(numbers[2::3].copy(), numbers[1::3].copy(), times))]

    def _entries(self, block: Block) -> list[_Entry]:
        entries = []
        for number, line in enumerate(block.data.split(b"\n"), block.line):
            words = line.decode(errors="replace").split()
            if entry := _entry(words):
                entries.append(entry)
                if len(words) > 2:
                    self.cursor.state["has_steps"] = True
            elif words:
                self.cursor.skipped(bad_line(number, line, "is not a time, a value and a step"))
        return entries

    def _entry_pieces(self, entries: list[_Entry]) -> list[Piece]:
        if not entries:
            return []
        milliseconds, values, steps, datasets = zip(*entries, strict=True)
        points = Points(as_floats(steps), as_floats(values), as_floats(milliseconds) / 1000)
        note_rows(self.cursor.facts, points.size, points.times)
        rows = defaultdict(list)
        for row, dataset in enumerate(datasets):
            if dataset:
                rows[dataset].append(row)
        if rows:
            seen = self.cursor.state["datasets"] = sorted(
                {*self.cursor.state.get("datasets", ()), *rows}
            )
            if len(seen) >= MOST_KEYS:
                raise BadInputError(TOO_MANY_KEYS)
        of_datasets = [Piece(name, "step", points.pick(np.array(at))) for name, at in rows.items()]
        return [Piece("", "step", points), *of_datasets]


def _entry(words: list[str]) -> _Entry | None:
    if len(words) in (0, 1, 4) or _is_glued(words):
        return None
    time, value, step = words[0], plain_number(words[1]), words[2] if words[2:] else "0"
    if value is None or not (_INTEGER.fullmatch(time) and _INTEGER.fullmatch(step)):
        return None
    return _Entry(int(time), value, int(step), " ".join(words[3:-1]))


def _is_glued(words: list[str]) -> bool:
    """Whether a line was cut short, and the next one written on after it."""
    torn, time = words[0][:-_TIME_DIGITS], words[0][-_TIME_DIGITS:]
    if torn and time.startswith(torn[:4]):
        return True
    if len(words) < 5:
        return False
    # A user may give a dataset any digest, but two numbers at the end are a value and a step.
    if plain_number(words[-2]) is not None and not _DIGEST.fullmatch(words[-1]):
        return True
    return bool(_LINE_INSIDE.search(" ".join(words[1:])))
