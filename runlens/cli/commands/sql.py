"""`runlens sql`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from runlens.api.index import Index
from runlens.cli.options import Db, RowFormat
from runlens.cli.output import print_lines, print_rows, print_sql, print_stream, say
from runlens.model.errors import RunlensError, UsageError
from runlens.query.asking import Asker
from runlens.query.questions.sql import UserQuery, plain_sql

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?(e[-+]?\d{1,2})?")


def _bound(pairs: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise UsageError(f"--param takes NAME=VALUE, not {pair!r}")
        if number := _PLAIN_NUMBER.fullmatch(text):
            values[name] = float(text) if number[2] or number[3] else int(text)
        else:
            is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
            values[name] = text[1:-1] if is_quoted else text
    return values


def _query_text(query: str | None, file: Path | None) -> str | None:
    if file is not None and query is not None:
        raise UsageError("give the query or --file, not both")
    try:
        if file is not None and str(file) != "-":
            return file.read_text(encoding="utf-8-sig")
        if query == "-" or file is not None:
            return sys.stdin.read()
    except UnicodeDecodeError:
        raise RunlensError(f"{file or 'the query'} is not UTF-8 text: save it as that") from None
    return _piped_text() if query is None else query


def _piped_text() -> str | None:
    """A query that was piped in without `-`. An idle pipe must not hold up the list of views."""
    import select

    try:
        is_ready = not sys.stdin.isatty() and select.select([sys.stdin], [], [], 1.0)[0]
    except (OSError, ValueError, AttributeError):
        return None
    return (sys.stdin.read().strip() or None) if is_ready else None


def sql(
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="The query, or - for standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Read the query from this file.")] = None,
    param: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Bind :NAME in the query."),
    ] = None,
    format: RowFormat = "table",
    show_sql: Annotated[
        bool,
        typer.Option("--show-sql", help="Print the query with wide spelled out, and no answer."),
    ] = False,
    db: Db = None,
) -> None:
    """Run a read-only query on wide and the views. With none, list the views and their columns."""
    text = _query_text(query, file)
    if show_sql:
        if text is None:
            raise UsageError("--show-sql needs a query")
        with Asker(db) as asker:
            plain, notes = plain_sql(asker.connection(), text)
        print_sql(plain)
        say(*notes)
        return
    if text is not None:
        with Asker(db) as asker:
            asked = UserQuery(asker.connection(), text, _bound(param or []))
            notes = [*asked.notes(), *asker.notes()]
            print_stream(*asked.stream(), format)
        say(*notes)
        return
    with Index(db) as index:
        views = index.sql()
    if format == "table":
        print_lines(f"{row['view']}({', '.join(row['columns'])})" for row in views)
        say("wide has the columns of runs, and one for each of `runlens keys`.", *views.notes)
    else:
        print_rows(views, format)
