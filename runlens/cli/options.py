"""The arguments and options that commands share."""

from typing import Annotated, Literal

import typer

Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH_OR_URL",
        help="The index. By default $RUNLENS_DB, else the nearest .runlens/index.db.",
    ),
]
Filter = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FILTER]...", help="Such as: status=failed optim.lr lt 1e-3"),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Only runs that started or ended since: 2d, or a date."),
]
StaleAfter = Annotated[
    str | None,
    typer.Option(
        metavar="DURATION", help="The silence after which a run looks dead. [default: 1h]"
    ),
]
RUN_HELP = "A run's path, name, tag or producer's id, the end of its name, or id:N."
Run = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
Limit = Annotated[
    int | None,
    typer.Option(
        "--limit", "-n", min=0, metavar="N", help="At most N rows. [default: 50 in a table]"
    ),
]
Sort = Annotated[
    list[str] | None,
    typer.Option("--sort", "-s", metavar="[-]KEY", help="Sort by these keys; a minus descends."),
]
FORMAT = typer.Option("--format", "-f", help="How to print the answer.")
RowFormat = Annotated[Literal["table", "json", "jsonl", "csv", "markdown"], FORMAT]
PageFormat = Annotated[Literal["table", "json", "markdown", "md"], FORMAT]


def joined(lists: list[str] | None) -> str | None:
    """A repeated option whose values are themselves comma-separated, as one list."""
    return ",".join(lists) if lists else None
