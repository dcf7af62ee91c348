"""A results table for people: what each place shows, and that in a terminal and in Markdown."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from runlens.answers.table import Entry, Heading, ResultsTable, spell_key, spell_keys
from runlens.model.spread import SPREADS
from runlens.model.values import spell_float
from runlens.render.table import Screen
from runlens.render.text import markdown_text, one_line, paint, width_of

NOTHING = "–"  # noqa: RUF001
_GAP = "   "
_MOST_DECIMALS, _LARGEST_FIXED = 8, 1e9


class Shown(NamedTuple):
    """A mean or a difference, as it is printed."""

    value: str | None = None
    spread: str | None = None
    n: int | None = None
    is_best: bool = False
    marks: str = ""


class Column(NamedTuple):
    group: int  # the table's column
    title: str
    places: list[Shown]  # one for each row


class Sheet:
    """What all the printed forms share: the rounded figures, the best, the caption, the marks."""

    def __init__(self, table: ResultsTable) -> None:
        self.table = table
        self.stubs = _labels(table.rows)
        self.groups = [", ".join(own) for own in _labels(table.columns)]
        entries = [entry for cell in table.cells.values() for entry in cell.entries.values()]
        footnotes = dict.fromkeys(footnote for entry in entries for footnote in entry.footnotes)
        self.marks = dict(zip(footnotes, ascii_lowercase, strict=False))
        self.counts = {entry.n for entry in entries if entry.n}
        self.columns: list[Column] = []
        writers = {metric: self._writer(metric) for metric in table.metrics}
        for group in range(len(table.columns)):
            cells = [table.cells.get((row, group)) for row in range(len(table.rows))]
            for metric, write in writers.items():
                own = [cell.entries[metric] if cell else None for cell in cells]
                self.columns.append(Column(group, metric, self._means(own, metric, write)))
                if table.baseline is not None:
                    self.columns.append(Column(group, "Δ", self._differences(own, write)))

    def _writer(self, metric: str) -> Callable[[float], str]:
        """By default, three figures of a typical mean, and one of a typical spread."""
        entries = [cell.entries[metric] for cell in self.table.cells.values()]
        digits, is_tiny = self.table.digits, False
        if digits is None:
            digits = 2 - _magnitude([entry.mean for entry in entries], 0)
            spread = _magnitude([entry.spreads[self.table.spread] for entry in entries], -digits)
            digits = max(0, digits, min(-spread, digits + 3))
            is_tiny = digits > _MOST_DECIMALS

        def write(number: float) -> str:
            if not math.isfinite(number):
                return spell_float(number)
            vanishes = self.table.digits is None and number and not round(number, digits)
            if is_tiny or abs(number) >= _LARGEST_FIXED:
                return f"{number:.2e}"
            return f"{number:.0e}" if vanishes else f"{number:z.{digits}f}"

        return write

    def _means(
        self, entries: Sequence[Entry | None], metric: str, write: Callable[[float], str]
    ) -> list[Shown]:
        def shown(entry: Entry) -> Shown:
            marks = ",".join(sorted(self.marks[footnote] for footnote in entry.footnotes))
            if entry.mean is None:
                return Shown(marks=marks)
            spread = entry.spreads[self.table.spread]
            has_spread = spread is not None and math.isfinite(entry.mean)
            return Shown(
                write(entry.mean), write(spread or 0) if has_spread else None, entry.n, marks=marks
            )

        places = [shown(entry) if entry else Shown() for entry in entries]
        # The printed figures are compared, so that a reader never sees one of two equals in bold.
        printed = {at: float(own.value) for at, own in enumerate(places) if own.value}
        finite = list(filter(math.isfinite, printed.values()))
        direction = self.table.metrics[metric]
        if not (direction and finite and len(printed) > 1):
            return places
        best = min(finite) if direction == "lower" else max(finite)
        return [own._replace(is_best=printed.get(at) == best) for at, own in enumerate(places)]

    def _differences(
        self, entries: Sequence[Entry | None], write: Callable[[float], str]
    ) -> list[Shown]:
        def shown(row: int, entry: Entry | None) -> Shown:
            if entry is None or entry.difference is None or row == self.table.baseline:
                return Shown()
            interval, sign = entry.difference_ci95, "+" if entry.difference > 0 else ""
            if interval is None or not math.isfinite(interval):
                return Shown(sign + write(entry.difference))
            marks = "*" if abs(entry.difference) > interval else ""
            return Shown(sign + write(entry.difference), write(interval), marks=marks)

        return [shown(row, entry) for row, entry in enumerate(entries)]

    def header(self, column: Column) -> str:
        """A column's name in one line."""
        if not self.table.column_keys:
            return column.title
        if len(self.table.metrics) == 1:
            return column.title if column.title not in self.table.metrics else self._named(column)
        return f"{self._named(column)}: {column.title}"

    def _named(self, column: Column) -> str:
        return spell_keys(self.table.columns[column.group])

    def caption(self, *, best: str = "In bold", n: int | None = None) -> str:
        table = self.table
        over, *chosen = table.method
        spread = SPREADS[table.spread]
        count = f" (n={n})" if n else ""
        text = "; ".join([f"{', '.join(table.metrics)}: mean ± {spread} {over}{count}", *chosen])
        if any(own.is_best for column in self.columns for own in column.places):
            ends = []
            for direction, end in (("higher", "greatest"), ("lower", "least")):
                named = [metric for metric, own in table.metrics.items() if own == direction]
                ends += [f"the {end} {', '.join(named)}"] if named else []
            text += f". {best}: {' and '.join(ends)} of each column"
        if table.baseline is not None:
            text += (
                f". Δ: the difference from {spell_keys(table.rows[table.baseline])} ± Welch's "
                "95% interval, with * where that excludes zero"
            )
        return text + "."

    def choices(self) -> list[str]:
        cells = self.table.cells.items()
        return [f"{self.table.name(*place)}: {cell.choice}" for place, cell in cells if cell.choice]


def _labels(headings: Sequence[Heading]) -> list[list[str]]:
    """Text such as `[CLS]` or `7` is in quotes only where another value would look the same."""
    others = {
        (key, spell_key(value))
        for heading in headings
        for key, value in heading.items()
        if not isinstance(value, str)
    }

    def label(key: str, value: object) -> str:
        if (
            isinstance(value, str)
            and value
            and value == value.strip()
            and (key, value) not in others
        ):
            return str(value)
        return spell_key(value)

    return [[label(key, value) for key, value in heading.items()] for heading in headings]


def _magnitude(numbers: Sequence[float | None], default: int) -> int:
    sizes = [abs(number) for number in numbers if number and math.isfinite(number)]
    return math.floor(math.log10(statistics.median_low(sizes))) if sizes else default


def _figures(shown: Shown) -> str:
    return (shown.value or NOTHING) + (f" ± {shown.spread}" if shown.spread else "")


def _count(shown: Shown) -> str:
    return f" (n={shown.n})" if shown.n else ""


def terminal_results(table: ResultsTable, screen: Screen) -> Iterator[str]:
    """No figure is cut: columns that do not fit go into a further block below."""
    sheet = Sheet(table)

    def padded(texts: list[tuple[str, bool]]) -> tuple[int, list[str]]:
        width = max(width_of(text) for text, _ in texts)
        return width, [
            paint(text, "1" if is_bold else None, screen.colour) + " " * (width - width_of(text))
            for text, is_bold in texts
        ]

    def place(shown: Shown) -> tuple[str, bool]:
        best = " <" if shown.is_best and not screen.colour else ""
        marks = shown.marks if shown.marks in ("", "*") else f"[{shown.marks}]"
        return f"{_figures(shown)}{_count(shown)} {marks}".rstrip() + best, shown.is_best

    stubs = [
        padded([(one_line(text), False) for text in (key, *(stub[at] for stub in sheet.stubs))])
        for at, key in enumerate(table.row_keys)
    ]
    blocks = [list(stubs)]
    for at, column in enumerate(sheet.columns):
        own = padded([(one_line(sheet.header(column)), False), *map(place, column.places)])
        width = sum(each + len(_GAP) for each, _ in blocks[-1]) + own[0]
        is_difference = table.baseline is not None and at % 2
        if screen.width and width > screen.width and len(blocks[-1]) > len(stubs):
            # A difference means nothing without its metric, so they move together.
            moved = blocks[-1][-1:] if is_difference else []
            if len(blocks[-1]) - len(moved) > len(stubs):
                del blocks[-1][len(blocks[-1]) - len(moved) :]
                blocks.append([*stubs, *moved])
        blocks[-1].append(own)
    for block in blocks:
        yield from (_GAP.join(row).rstrip() for row in zip(*(own for _, own in block), strict=True))
        yield ""
    yield one_line(sheet.caption() if screen.colour else sheet.caption(best="Marked <"))
    yield from (one_line(f"[{mark}] {footnote}") for footnote, mark in sheet.marks.items())
    yield from map(one_line, sheet.choices())


def markdown_results(table: ResultsTable) -> Iterator[str]:
    sheet = Sheet(table)

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def place(shown: Shown) -> str:
        figures = f"**{_figures(shown)}**" if shown.is_best else _figures(shown)
        marks = f" <sup>{markdown_text(shown.marks)}</sup>" if shown.marks else ""
        return figures + _count(shown) + marks

    yield line([*map(markdown_text, (*table.row_keys, *map(sheet.header, sheet.columns)))])
    yield "|" + "---|" * len(table.row_keys) + "---:|" * len(sheet.columns)
    for row, stub in enumerate(sheet.stubs):
        yield line([*map(markdown_text, stub), *(place(own.places[row]) for own in sheet.columns)])
    yield from ("", markdown_text(sheet.caption()))
    items = [f"<sup>{mark}</sup> {markdown_text(text)}" for text, mark in sheet.marks.items()]
    if items := items + [markdown_text(choice) for choice in sheet.choices()]:
        yield from ("", *(f"- {item}" for item in items))
