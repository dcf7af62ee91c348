"""Commands on what runs did and used: events, logs, projects, usage, artifacts."""

import sys
from typing import Annotated, Any, Literal

import typer

from runlens.api.index import Index
from runlens.cli.options import FORMAT, Db, Filter, Limit, RowFormat, Run, ShowSql, Since, joined
from runlens.cli.output import print_rows, say, table_limit
from runlens.errors import UsageError
from runlens.logs import stream_logs
from runlens.render.text import harmless, one_line, spell_bytes

Types = Annotated[
    list[str] | None, typer.Option("--type", "-t", metavar="A,B", help="Only these types.")
]


def events(
    run: Run,
    last: Annotated[
        int | None,
        typer.Option(
            "--last", "--tail", "--limit", "-n", min=0, metavar="N", help="Only the last N."
        ),
    ] = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """A run's events, oldest first."""
    with Index(db) as index:
        rows = index.events(run, last=last)
    for row in rows if format == "table" else ():
        row["at"] = row["at"] and f"{row['at'].as_datetime().astimezone():%F %T}"
    print_rows(
        rows,
        format,
        limit=len(rows),
        noun="events",
        which="last",
        table_columns=rows.columns,
        show_sql=show_sql,
    )


def logs(
    run: Run,
    types: Types = None,
    attempt: Annotated[
        str | None, typer.Option(metavar="ID", help="Of this attempt, and not the latest.")
    ] = None,
    tail: Annotated[
        int | None,
        typer.Option("--tail", "-n", min=0, metavar="N", help="The last N lines of each."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on printing until Ctrl-C.")] = False,
    format: Annotated[Literal["text", "json", "jsonl", "csv"], FORMAT] = "text",
    db: Db = None,
) -> None:
    """A run's logs, read from the disk. Exits 1 if one is refused."""
    if follow and format != "text":
        raise UsageError("--follow prints text, and goes with no other format")
    with Index(db) as index:
        if format != "text":
            rows = index.logs(run, types=joined(types), attempt=attempt, tail=tail)
            print_rows(rows, format)
            raise typer.Exit(int(any(row["refused"] for row in rows)))
        found = index._logs(run, joined(types), attempt, tail)
    current, text = None, "\n"
    for log, piece in stream_logs(
        found, follow=follow, on_notice=lambda notice: say(f"runlens: {notice}")
    ):
        if log is not current and len(found) > 1:
            gap = "" if current is None else "\n" if text.endswith("\n") else "\n\n"
            print(f"{gap}==> {one_line(': '.join(filter(None, (log.type, log.path))))} <==")
        current, text = log, harmless(piece)
        sys.stdout.write(text)
        sys.stdout.flush()
    if any(log.refused for log in found):
        raise typer.Exit(1)
    if current is None and tail != 0:
        say("Its logs are empty or gone." if found else "No logs.")


def projects(
    filter: Filter = None,
    sort: Annotated[
        Literal["recent", "name", "count"], typer.Option("--sort", "-s", help="The order.")
    ] = "recent",
    active: Annotated[bool, typer.Option("--active", help="Only those with active runs.")] = False,
    limit: Limit = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Each project with its runs, active runs, last run and root."""
    with Index(db) as index:
        rows = index.projects(filter, sort=sort, active=active, since=since)
    if format == "table":
        marked = (
            r | {"root": f"{r['root'] or ''} (MISSING)".strip()} if r["missing"] else r
            for r in rows
        )
        rows = rows._reshaped(rows.columns[:-2], marked)
    print_rows(rows, format, limit=limit, noun="projects", show_sql=show_sql)


def usage(
    filter: Filter = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="model, stage, project, source or run. [default: model]"),
    ] = None,
    limit: Limit = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Tokens and cost, summed."""
    with Index(db) as index:
        rows = index.usage(filter, by=joined(by) if by else "model", since=since)
    shown = [name for name in rows.columns if name != "run_id"]
    print_rows(
        rows, format, limit=limit, noun="rows of usage", table_columns=shown, show_sql=show_sql
    )


def artifacts(
    filter: Filter = None,
    types: Types = None,
    by: Annotated[
        Literal["run", "task", "project"] | None, typer.Option(help="Totals, and not single files.")
    ] = None,
    limit: Limit = None,
    since: Since = None,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """The largest logs and outputs."""
    with Index(db) as index:
        cut = table_limit(limit, format, show_sql)
        rows = index.artifacts(filter, types=joined(types), by=by, limit=cut, since=since)
    if format == "table":
        rest = (
            [name for name in rows.columns if name not in ("bytes", "run_id")]
            if by
            else ["type", "modified_at", "path"]
        )
        rows = rows._reshaped(
            ["size", *rest], (row | {"size": spell_bytes(row["bytes"])} for row in rows)
        )
    print_rows(rows, format, limit=limit, noun="artifacts", which="largest", show_sql=show_sql)


COMMANDS: dict[str, Any] = {
    each.__name__: each for each in (events, logs, projects, usage, artifacts)
}
