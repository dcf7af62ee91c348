"""`runlens rebuild`."""

from typing import Annotated, Literal

import typer

from runlens.api.index import Index
from runlens.cli.options import FORMAT, Db, LockTimeout
from runlens.cli.sync_output import finish_sync, progress_bar


def rebuild(
    roots: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ROOT]...", help="Only needed if the old roots cannot be read."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Go on without an unavailable root, or over an unknown file."),
    ] = False,
    lock_timeout: LockTimeout = "60s",
    format: Annotated[Literal["table", "json"], FORMAT] = "table",
    db: Db = None,
) -> None:
    """Make the index anew, keeping its roots, its change log and the old file."""
    with Index(db) as index, progress_bar() as progress:
        report = index.rebuild(
            *roots or (), force=force, lock_timeout=lock_timeout, progress=progress
        )
    finish_sync(report, format)
