"""`curves`: its answer as rows, as charts, or in a file."""

from __future__ import annotations

from typing import TextIO

from runlens.answers.curves import Chart
from runlens.answers.rows import RowBatches, Rows, TypedStream
from runlens.model.errors import RunlensError, UsageError
from runlens.query.asking import all_notes
from runlens.query.filter.selection import Selection
from runlens.query.questions.curves import Curves, Drawing
from runlens.render.chart_lines import log_notes
from runlens.render.curve_rows import column_types, point_rows

PICTURES = ("png", "svg", "pdf")
_DRAWN_POINTS = 4000  # more than a printed panel or a terminal can show


def curve_rows(selection: Selection, drawing: Drawing) -> Rows:
    curves = Curves(selection, drawing)
    columns = curves.columns
    rows = [dict(zip(columns, row, strict=True)) for row in point_rows(columns, curves.lines())]
    return Rows(columns, rows, notes=_row_notes(curves))


def curve_charts(
    selection: Selection, drawing: Drawing, log: bool
) -> tuple[list[Chart], list[str]]:
    """The charts, and all their notes."""
    curves = Curves(selection, drawing._replace(points=_drawn(drawing.points)))
    charts = curves.charts()
    if not charts:
        raise RunlensError("; ".join(["there is nothing to draw", *curves.notes()]))
    return charts, all_notes(selection, curves.notes() + (log_notes(charts) if log else []))


def _drawn(points: int | None) -> int:
    return _DRAWN_POINTS if points is None else points


def print_points(selection: Selection, drawing: Drawing, out: TextIO, format: str) -> list[str]:
    """Stream the rows, and return all their notes."""
    from runlens.render.data import WRITERS, write_rows
    from runlens.render.table import markdown_table

    if format not in (*WRITERS, "markdown"):
        raise UsageError(f"{format} needs a place on disk: name one with --output")
    curves = Curves(selection, drawing)
    rows = point_rows(curves.columns, curves.lines())
    if format == "markdown":
        out.writelines(line + "\n" for line in markdown_table(curves.columns, rows))
    else:
        write_rows(out, format, curves.columns, rows)
    return all_notes(selection, _row_notes(curves))


def write_curves(
    selection: Selection, drawing: Drawing, path: str, format: str | None, log: bool
) -> list[str]:
    """Write a picture or the rows, and return all their notes."""
    from runlens.api.output_files import (
        TABLE_FORMATS,
        format_by_ending,
        refuse_the_index,
        write_table,
    )
    from runlens.render.figure import write_figure
    from runlens.system.atomic import replacing

    ending = format_by_ending(path)
    if format and ending in PICTURES:
        raise UsageError(f"{path} names a picture: leave out --format")
    format = format or ending
    if format not in (*PICTURES, *TABLE_FORMATS):
        endings = ", ".join(f".{each}" for each in (*PICTURES, *TABLE_FORMATS))
        raise UsageError(f"cannot write {path} in that format: end its name in one of {endings}")
    refuse_the_index(path, selection.database.location)
    if format in PICTURES:
        charts, notes = curve_charts(selection, drawing, log)
        with replacing(path) as draft:
            return notes + write_figure(draft, format, charts, log)
    curves = Curves(selection, drawing)
    types = column_types(curves.columns, curves.group_cells)
    rows = point_rows(curves.columns, curves.lines())
    write_table(TypedStream(curves.columns, types, RowBatches(rows, len(types))), path, format)
    return all_notes(selection, _row_notes(curves))


def _row_notes(curves: Curves) -> list[str]:
    return curves.notes() + ([f"the column step holds {curves.x}"] if curves.x != "step" else [])
