"""`runlens wait`."""

import re
from typing import Annotated

import typer

from runlens.api.index import Index
from runlens.cli import options
from runlens.cli.exit_statuses import ANSWER_IS_NO, TIMED_OUT
from runlens.cli.options import Db, RowFormat, Since
from runlens.cli.output import print_rows, say
from runlens.model.errors import RunlensError, UsageError

_OPERATOR = re.compile(r"[=<>]|\w\(| (lt|le|gt|ge|in|is|contains|matches) ")


def _is_filter(index: Index, words: list[str]) -> bool:
    """Whether the words are a filter. A run's name may contain `=`, so names are tried first."""
    if not _OPERATOR.search(" ".join(words)):
        return False
    try:
        for word in words:
            index.run(word)
    except RunlensError:
        # Paths such as `sweep/lr=0.1` may name runs that are yet to appear.
        are_paths = all("/" in re.split(r"[=<>( ]", word)[0] for word in words)
        return not are_paths or _parses(index, words)
    return False


def _parses(index: Index, words: list[str]) -> bool:
    try:
        index.runs(words, limit=0)
    except UsageError:
        return False
    return True


def wait(
    runs: Annotated[
        list[str] | None, options.run_argument("RUN... | FILTER", "Runs, or a filter.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Give up after this long, and exit 124.")
    ] = None,
    stale_after: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="The silence that ends a bare lock. [default: 1h]"),
    ] = None,
    since: Since = None,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Wait for runs to end. Exits 0 if all complete, 4 if any does not, 124 on timeout."""
    with Index(db) as index:
        filter = runs if runs and _is_filter(index, runs) else None
        rows = index.wait(
            *(() if filter else runs or ()),
            filter=filter,
            since=since,
            timeout=timeout,
            stale_after=stale_after,
            on_notice=say,
        )
    shown = ("name", "status", "finished_at", "error_message")
    print_rows(rows, format, noun="matching runs", table_columns=shown)
    if waiting := sum(not row["ended"] for row in rows):
        say(f"runlens: timed out, with {waiting:,} of {len(rows):,} still to end")
        raise typer.Exit(TIMED_OUT)
    if any(row["status"] != "complete" for row in rows):
        raise typer.Exit(ANSWER_IS_NO)
