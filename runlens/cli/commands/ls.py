"""`runlens ls`."""

from typing import Annotated, Literal

from runlens.answers.rows import Rows
from runlens.cli import options
from runlens.cli.options import (
    Db,
    Filter,
    Limit,
    ShowSql,
    Since,
    StaleAfter,
)
from runlens.cli.output import (
    print_rows,
    print_sql,
    table_limit,
)
from runlens.query.asking import Asker
from runlens.query.filter.selection import Selection
from runlens.query.questions.ls import Listing


def ls(
    filter: Filter = None,
    columns: Annotated[
        list[str] | None,
        options.key_list("--columns", "-c", help="Columns, params or metrics, by name or glob."),
    ] = None,
    sort: options.Sort = None,
    limit: Limit = None,
    at: options.At = None,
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

    def listing_of(selection: Selection) -> Listing:
        return Listing(selection, chosen, options.joined(sort))

    def ask(selection: Selection) -> Rows:
        if selection.is_everything and not sort and at is None:
            # It reads a few pages from all over the file, and mapping a page costs more than that.
            selection.database.spare_memory()
        listing = listing_of(selection)
        selection.notes += [] if show_sql else listing.leave_out_sweeps()
        cut = table_limit(limit, format, show_sql)
        return listing.rows(cut, for_people=not show_sql, counted=not show_sql)

    with Asker(db) as asker:
        if format not in ("table", "markdown") and not show_sql:
            from runlens.cli.run_data import print_data

            print_data(asker.selecting(filter, since, stale_after, at), listing_of, limit, format)
            return
        rows = asker.ask(ask, filter, since, stale_after, at)
    if show_sql:
        print_sql(rows.sql or "")
    else:
        print_rows(rows, format, limit=limit, noun="runs", which="first" if sort else "newest")
