"""Tables for a terminal, and in Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from runlens.model.lookalikes import Null
from runlens.render.text import (
    STATUS_COLOURS,
    markdown_text,
    one_line,
    paint,
    shorten,
    spell,
    width_of,
)

_GAP = "  "
_NARROWEST = 12
_WIDEST_EXTRA = 28
_MEASURED_ROWS = 1000
_WIDEST_PIPE = 200  # characters, beyond which a table for no terminal gives up columns
_KEPT_IN_A_PIPE = 6
_PATH_COLUMNS = frozenset({"name", "path", "run", "owner", "root", "example", "best"})


class Screen(NamedTuple):
    width: int | None = None  # None if the output is not a terminal, and then nothing is cut
    colour: bool = False


class Grid:
    """Rows laid out to fit. Only the first thousand are measured, so that the rest can stream."""

    def __init__(
        self,
        columns: Sequence[str],
        rows: Iterable[Sequence[Any]],
        screen: Screen,
        droppable: Sequence[str] = (),
    ) -> None:
        self.columns, self.screen = list(columns), screen
        self._rest = iter(rows)
        first = list(islice(self._rest, _MEASURED_ROWS))
        self._first = [self._cells(row) for row in first]
        self._numeric = [
            all(isinstance(row[at], (int, float, Null, type(None))) for row in first)
            for at in range(len(columns))
        ]
        self._header = [one_line(name) for name in columns]
        self.widths = {
            at: max(width_of(row[at]) for row in (self._header, *self._first))
            for at in range(len(columns))
        }
        places = [self.columns.index(name) for name in droppable]
        if screen.width:
            self._fit(screen.width, places)
        else:
            self._drop_for_a_pipe(places)
        self.dropped = [name for at, name in enumerate(columns) if at not in self.widths]

    def _cells(self, row: Sequence[Any]) -> list[str]:
        return [one_line(spell(value, name)) for name, value in zip(self.columns, row, strict=True)]

    def _drop_for_a_pipe(self, droppable: list[int]) -> None:
        """Nothing is cut, but a person still has to read it."""
        for at in droppable[:-_KEPT_IN_A_PIPE]:
            if sum(self.widths.values()) + len(_GAP) * (len(self.widths) - 1) > _WIDEST_PIPE:
                del self.widths[at]

    def _fit(self, room: int, droppable: list[int]) -> None:
        widths = self.widths

        def excess() -> int:
            return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - room

        natural = dict(widths)
        if droppable and excess() > 0:
            for at in widths:  # one long value must not push out several columns
                roomy = max(room // 3, _WIDEST_EXTRA) if at not in droppable else _WIDEST_EXTRA
                widths[at] = min(widths[at], max(roomy, width_of(self._header[at])))
            over = excess()
            for at in droppable:
                if over > 0:
                    over -= widths.pop(at) + len(_GAP)
            for at in widths:
                widths[at] = min(natural[at], widths[at] + max(-excess(), 0))
        text_columns = [at for at in widths if not self._numeric[at]]
        for _ in range(max(excess(), 0) if text_columns else 0):
            widest = max(text_columns, key=widths.__getitem__)
            if widths[widest] <= _NARROWEST:
                break
            widths[widest] -= 1

    def _colour(self, at: int, text: str) -> str | None:
        is_status = self.columns[at].endswith("status")
        return STATUS_COLOURS.get(text.partition(" ")[0]) if is_status else None

    def _line(self, cells: list[str], *, is_header: bool = False) -> str:
        parts = []
        for at, width in self.widths.items():
            text = cells[at]
            if self.screen.width and not self._numeric[at]:
                text = shorten(text, width, keep_end=self.columns[at] in _PATH_COLUMNS)
            padding = " " * (width - width_of(text))
            code = "1" if is_header else self._colour(at, text)
            text = paint(text, code, self.screen.colour)
            parts.append(padding + text if self._numeric[at] else text + padding)
        return _GAP.join(parts).rstrip()

    def lines(self) -> Iterator[str]:
        yield self._line(self._header, is_header=True)
        yield from map(self._line, chain(self._first, map(self._cells, self._rest)))


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(markdown_text, cells)) + " |"

    yield line(columns)
    yield "|" + "---|" * len(columns)
    for row in rows:
        yield line(spell(value, name) for name, value in zip(columns, row, strict=True))
