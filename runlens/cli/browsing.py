"""Commands that look at runs: status, ls, show, tasks, lineage."""

import os
import sys
from typing import Annotated, Any, Literal

import typer

from runlens.api.index import Index
from runlens.cli import options
from runlens.cli.options import (
    Db,
    Filter,
    Limit,
    PageFormat,
    RowFormat,
    Run,
    ShowSql,
    Since,
    StaleAfter,
)
from runlens.cli.output import (
    print_lines,
    print_page,
    print_rows,
    print_sql,
    say,
    screen,
    table_limit,
)
from runlens.query.listing import Listing
from runlens.query.overview import counts_sql
from runlens.query.selection import Selection
from runlens.render.run_page import run_blocks, run_title
from runlens.render.status_page import status_blocks, status_title
from runlens.render.text import one_line
from runlens.render.tree import lineage_tree
from runlens.rows import Rows
from runlens.values import original_path

_STATUS_ROWS = 10


def status(
    filter: Filter = None,
    since: Since = None,
    stale_after: StaleAfter = None,
    show_sql: ShowSql = False,
    format: PageFormat = "table",
    db: Db = None,
) -> None:
    """Counts, unfinished sweeps, latest failures, runs that look dead, and problems."""
    with Index(db) as index:
        if show_sql:
            with index._selecting(filter, since, stale_after) as selection:
                print_sql(counts_sql(selection))
            return
        limit = _STATUS_ROWS if format == "table" else None
        found = index.status(filter, since=since, stale_after=stale_after, limit=limit)
        print_page(found, status_title(found), status_blocks(found), format)
        say(*found["notes"], *index.notes())


def ls(
    filter: Filter = None,
    columns: Annotated[
        list[str] | None,
        options.key_list("--columns", "-c", help="Any columns, params or metrics."),
    ] = None,
    sort: options.Sort = None,
    limit: Limit = None,
    since: Since = None,
    stale_after: StaleAfter = None,
    show_sql: ShowSql = False,
    format: Annotated[
        Literal["table", "json", "jsonl", "csv", "markdown", "paths"], options.FORMAT
    ] = "table",
    db: Db = None,
) -> None:
    """List runs, newest first, with the params that vary among them."""
    chosen = "path" if format == "paths" else options.joined(columns)

    def ask(selection: Selection) -> Rows:
        listing = Listing(selection, chosen, options.joined(sort))
        if show_sql:
            return listing.rows(limit)
        return listing.rows(table_limit(limit, format), for_people=format in ("table", "markdown"))

    with Index(db) as index:
        rows = index._answer(ask, filter, since, stale_after)
    if show_sql:
        print_sql(rows.sql or "")
    elif format == "paths":
        _print_paths(rows)
    else:
        print_rows(rows, format, limit=limit, noun="runs", which="first" if sort else "newest")


def _print_paths(rows: Rows) -> None:
    paths = [row["path"] for row in rows if row["path"]]
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print_lines(map(one_line, paths))
    else:
        sys.stdout.buffer.writelines(os.fsencode(original_path(path)) + b"\n" for path in paths)
    if len(paths) < len(rows):
        say(f"Left out {len(rows) - len(paths):,} with no directory of their own.")
    say(*rows.notes)


def show(
    run: Run,
    attempt: Annotated[
        str | None, typer.Option(metavar="ID", help="Show this attempt, and not the latest.")
    ] = None,
    format: PageFormat = "table",
    db: Db = None,
) -> None:
    """All about one run."""
    with Index(db) as index:
        found = index.run(run, attempt=attempt)
        print_page(found, run_title(found), run_blocks(found), format)
        say(*index.notes())


def tasks(
    run: Annotated[str | None, options.run_argument("[RUN]")] = None,
    stale_after: StaleAfter = None,
    limit: Limit = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """A run's tasks; with no run, all that are running or queued."""
    with Index(db) as index:
        cut = table_limit(limit, format, show_sql)
        rows = index.tasks(run, stale_after=stale_after, limit=cut)
    for row in rows if format == "table" else ():
        row["run"] = row["run"] or f"{row['owner']}#{row['task_id']}"
        row["error"] = row["error"] and row["error"].strip().rpartition("\n")[2]
    shown = ("run", "status", "node", "job_id", "started_at", "duration_s", "error")
    table_columns = shown if format == "table" else None
    print_rows(
        rows, format, limit=limit, noun="tasks", table_columns=table_columns, show_sql=show_sql
    )


def lineage(
    run: Run,
    up: Annotated[bool, typer.Option("--up", help="Only what led to it.")] = False,
    down: Annotated[bool, typer.Option("--down", help="Only what came of it.")] = False,
    depth: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N steps.")] = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """What led to a run and what came of it, as a tree."""
    with Index(db) as index:
        rows = index.lineage(
            run, direction="both" if up == down else "up" if up else "down", depth=depth
        )
    if format == "table" and not show_sql:
        print_lines(lineage_tree(rows, screen().colour))
        say(*rows.notes)
    else:
        print_rows(rows, format, show_sql=show_sql)


COMMANDS: dict[str, Any] = {each.__name__: each for each in (status, ls, show, tasks, lineage)}
