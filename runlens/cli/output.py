"""Prints answers: data on stdout, and notes about it on stderr."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from runlens.answers.rows import Rows, hints_of
from runlens.model.blocks import Block
from runlens.render.blocks import markdown_page, terminal_page
from runlens.render.data import WRITERS, json_text, write_rows
from runlens.render.run_page import status_with
from runlens.render.table import Grid, Screen, markdown_table
from runlens.render.text import harmless, one_line, plural

TABLE_ROWS = 50


def screen() -> Screen:
    is_terminal = sys.stdout.isatty()
    has_width = is_terminal or os.environ.get("COLUMNS", "").isdigit()
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(shutil.get_terminal_size().columns if has_width else None, colour)


def say(*notes: str) -> None:
    sys.stdout.flush()
    for note in notes:
        print(one_line(note), file=sys.stderr)


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(line + "\n" for line in lines)


def table_limit(limit: int | None, format: str, show_sql: bool = False) -> int | None:
    """The limit to ask with. A table has one by default, but `--show-sql` does not show that one."""
    return TABLE_ROWS if limit is None and format == "table" and not show_sql else limit


def print_stream(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    format: str,
    droppable: Sequence[str] = (),
) -> None:
    if format in WRITERS:
        write_rows(sys.stdout, format, columns, rows)
    elif format == "markdown":
        print_lines(markdown_table(columns, rows))
    else:
        grid = Grid(columns, rows, screen(), droppable)
        print_lines(grid.lines())
        if grid.dropped:
            more = ", …" if len(grid.dropped) > 4 else ""
            count = plural(len(grid.dropped), "more column")
            say(
                f"No room for {count} ({', '.join(grid.dropped[:4])}{more}); other formats have all."
            )


def print_rows(
    rows: Rows[Any],
    format: str,
    *,
    limit: int | None = None,
    noun: str = "rows",
    which: str = "first",
    table_columns: Sequence[str] | None = None,
    show_sql: bool = False,
) -> None:
    """Print the rows and their notes. A table shows only those `table_columns` that have values."""
    if show_sql:
        print_sql(rows.sql or "")
        return
    shown = rows[: table_limit(limit, format)]
    columns, hints = rows.columns, hints_of(rows)
    if format in ("table", "markdown"):
        shown = [row | hints.marked.get(at, {}) for at, row in enumerate(shown)]
        if table_columns is not None:
            columns = [
                name for name in table_columns if any(row[name] is not None for row in shown)
            ]
        if format == "markdown":
            columns = [name for name in columns if not _is_unused_status(name, shown)]
        if "status" in columns and hints.remarks:
            marked = zip(shown, hints.remarks, strict=False)
            shown = [row | {"status": status_with(row["status"], remark)} for row, remark in marked]
    if shown or format != "table":
        droppable = [name for name in hints.droppable if name in columns]
        print_stream(columns, ([row[name] for name in columns] for row in shown), format, droppable)
    elif not rows.total:
        say(f"No {noun}.")
    say_if_cut(len(shown), rows.total, which, noun)
    say(*rows.notes)


def _is_unused_status(column: str, rows: Sequence[Any]) -> bool:
    return column.startswith("status(") and all(row[column] == 0 for row in rows)


def say_if_cut(shown: int, total: int, which: str, noun: str) -> None:
    if shown < total:
        say(f"Showing the {which} {shown:,} of {total:,} {noun}; --limit N shows more.")


def print_sql(statement: str) -> None:
    print(harmless(statement) if sys.stdout.isatty() else statement)


def print_page(data: Any, title: str, blocks: Sequence[Block], format: str) -> None:
    if format == "json":
        print(json_text(data, indent=2))
    elif format == "table":
        print_lines(terminal_page(title, blocks, screen()))
    else:
        print_lines(markdown_page(title, blocks))
