"""`runlens check`."""

from typing import Annotated

import typer

from runlens.api.index import Index
from runlens.cli.exit_statuses import ANSWER_IS_NO
from runlens.cli.options import Db, Limit, RowFormat
from runlens.cli.output import print_rows
from runlens.cli.sync_output import progress_bar


def check(
    max_age: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Also fail if a root's sync is older.")
    ] = None,
    limit: Limit = None,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Compare the index with a fresh read of the disk. Exits 4 if they differ."""
    with Index(db) as index, progress_bar() as progress:
        rows = index.check(max_age=max_age, progress=progress)
    print_rows(rows, format, limit=limit, noun="differences")
    if rows:
        raise typer.Exit(ANSWER_IS_NO)
