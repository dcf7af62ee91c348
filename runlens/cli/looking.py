"""Commands that make pages: report, serve."""

import threading
from functools import partial
from typing import Annotated, Any

import typer

from runlens.api.index import REPORT_RUNS, Index
from runlens.cli.options import Db, Filter, Since
from runlens.cli.output import say
from runlens.cli.syncing import log_notice, log_pass, until_stopped


def report(
    filter: Filter = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Ending in .html or .md.")
    ] = "report.html",
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=0, metavar="N", help="List only the newest N runs.")
    ] = REPORT_RUNS,
    refresh: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Have it reload this often while runs are unfinished."
        ),
    ] = None,
    since: Since = None,
    db: Db = None,
) -> None:
    """Write one self-contained page about the runs, to mail or to publish."""
    with Index(db) as index:
        say(*index.report(output, filter, limit=limit, refresh=refresh, since=since))


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="On loopback; 0 takes a free one.")
    ] = 0,
    watch: Annotated[bool, typer.Option("--watch", help="Keep the index current too.")] = False,
    db: Db = None,
) -> None:
    """Serve live, read-only pages at a private URL, which it prints."""
    from runlens.api.explaining import explain_difference
    from runlens.web.server import Server

    with Index(db) as index, until_stopped():
        index.roots()  # a missing index is said now, and not on every page
        server = Server(index._location, port, explain_difference)
        print(server.url, flush=True)
        if watch:
            threading.Thread(target=server.run, daemon=True).start()
            index.watch(on_pass=partial(log_pass, format="table"), on_notice=log_notice)
        else:
            server.run()


COMMANDS: dict[str, Any] = {"report": report, "serve": serve}
