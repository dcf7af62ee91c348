"""The formats of curves that any run may hold, and the naming of a file's keys."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from runlens.sources.base import CurveFormat
from runlens.sources.catalog import CSV, JSON_LINES

if TYPE_CHECKING:
    from runlens.sources.parsers.base import Cursor, Parser


class CurveFile(NamedTuple):
    path: str
    format: CurveFormat
    # The curve that a key of the file belongs to, or None to leave it out. By default, that key.
    naming: Callable[[str], str | None] | None = None


class CsvCurves(CurveFormat):
    name, version = CSV.name, CSV.version

    def claims(self, name: str) -> bool:
        return name == "metrics.csv"

    def parser(self, cursor: Cursor) -> Parser:
        from runlens.sources.parsers.csv_rows import CsvParser

        return CsvParser(cursor)


class JsonLinesCurves(CurveFormat):
    name, version = JSON_LINES.name, JSON_LINES.version

    def claims(self, name: str) -> bool:
        return name == "metrics.jsonl"

    def parser(self, cursor: Cursor) -> Parser:
        from runlens.sources.parsers.json_rows import JsonLinesParser

        return JsonLinesParser(cursor)
