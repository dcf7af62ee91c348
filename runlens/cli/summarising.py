"""Commands that sum runs up: group, keys, failures, changes."""

from typing import Annotated, Any

import typer

from runlens.api.index import Index
from runlens.cli.options import Db, Filter, Limit, RowFormat, ShowSql, Since, Sort, joined, key_list
from runlens.cli.output import print_lines, print_rows, say, say_if_cut, screen, table_limit
from runlens.render.blocks import terminal_page
from runlens.render.failures_page import failure_blocks
from runlens.render.summaries import key_summaries, telling_columns
from runlens.render.text import plural

_FOR_PEOPLE = ("table", "markdown")


def group(
    filter: Filter = None,
    by: Annotated[list[str] | None, key_list("--by", help="Params, columns or tag.")] = None,
    over: Annotated[
        list[str] | None, key_list("--over", help="Group by every param that varies, but these.")
    ] = None,
    metric: Annotated[
        list[str] | None, key_list("--metric", "-m", help="What to sum up. [default: all metrics]")
    ] = None,
    best: Annotated[
        str | None,
        key_list(
            "--best", metavar="[+-]KEY", help="Name each group's best run: +least, -greatest."
        ),
    ] = None,
    with_failed: Annotated[
        bool, typer.Option("--with-failed", help="Count the metrics of failed runs too.")
    ] = False,
    missing: Annotated[
        bool, typer.Option("--missing", help="The combinations of values with no complete run.")
    ] = False,
    duplicates: Annotated[
        bool, typer.Option("--duplicates", help="Work done more than once, and what that took.")
    ] = False,
    sort: Sort = None,
    limit: Limit = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Counts, mean and spread for each group of runs."""
    with Index(db) as index:
        rows = index.group(
            filter,
            by=joined(by),
            over=joined(over),
            metrics=joined(metric),
            best=best,
            with_failed=with_failed,
            missing=missing,
            duplicates=duplicates,
            sort=joined(sort),
            limit=table_limit(limit, format, show_sql),
            since=since,
        )
    rows = telling_columns(rows) if format == "table" else rows
    print_rows(rows, format, limit=limit, noun="groups", show_sql=show_sql)


def keys(
    filter: Filter = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """The params and metrics of the runs, with types, counts and typical values."""
    with Index(db) as index:
        rows = index.keys(filter, since=since)
    rows = key_summaries(rows) if format in _FOR_PEOPLE else rows
    print_rows(rows, format, limit=len(rows), noun="keys", show_sql=show_sql)


def failures(
    filter: Filter = None,
    together: Annotated[
        bool, typer.Option("--together", help="Treat all failures as one, whatever their errors.")
    ] = False,
    limit: Limit = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Failed runs by cause, and the node or param value that stands out among them."""
    with Index(db) as index:
        rows = index.failures(
            filter,
            together=together,
            limit=table_limit(limit, format, show_sql),
            since=since,
        )
    if format == "table" and rows and not show_sql:
        title = plural(sum(row["n"] for row in rows), "failed run")
        blocks = failure_blocks(rows, "any error") if together else failure_blocks(rows)
        print_lines(terminal_page(title, blocks, screen()))
        say_if_cut(len(rows), rows.total, "commonest", "causes")
        say(*rows.notes)
    else:
        print_rows(rows, format, limit=limit, noun="failures", show_sql=show_sql)


def changes(
    filter: Filter = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only those noticed since: 2d, or a date.")
    ] = None,
    after: Annotated[
        int | None, typer.Option(min=0, metavar="SEQ", help="Only those after this number.")
    ] = None,
    limit: Limit = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """The runs that appeared, changed status or went, oldest first."""
    with Index(db) as index:
        rows = index.changes(
            filter,
            since=since,
            after=after,
            limit=table_limit(limit, format, show_sql),
        )
    if format == "table":
        marked = [
            row
            | {
                "old_status": row["old_status"] or "(new)",
                "new_status": row["new_status"] or "(gone)",
            }
            for row in rows
        ]
        rows = rows._reshaped(("seq", "at", "name", "old_status", "new_status"), marked)
    which = "newest" if after is None else "next"
    print_rows(rows, format, limit=limit, noun="changes", which=which, show_sql=show_sql)


COMMANDS: dict[str, Any] = {each.__name__: each for each in (group, keys, failures, changes)}
