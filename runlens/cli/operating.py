"""Commands for running unattended: check, rebuild, wait, timer."""

import os
import re
import sys
from typing import Annotated, Any, Literal

import typer

from runlens.api.index import Index
from runlens.atomic import replacing
from runlens.cli import options
from runlens.cli.options import FORMAT, Db, KeepChanges, Limit, LockTimeout, RowFormat, Since
from runlens.cli.output import print_rows, say
from runlens.cli.syncing import finish_sync, progress_bar
from runlens.errors import RunlensError, UsageError
from runlens.render import schedules
from runlens.times import parse_duration

ANSWER_IS_NO, TIMED_OUT = 4, 124
_OPERATOR = re.compile(r"[=<>]|\w\(| (lt|le|gt|ge|in|is|contains|matches) ")


def check(
    max_age: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Also fail if a root's sync is older.")
    ] = None,
    limit: Limit = None,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Compare the index with a fresh read of the disk. Exits 4 if they differ."""
    with Index(db) as index, progress_bar(True) as progress:
        rows = index.check(max_age=max_age, progress=progress)
    print_rows(rows, format, limit=limit, noun="differences")
    if rows:
        raise typer.Exit(ANSWER_IS_NO)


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
    with Index(db) as index, progress_bar(True) as progress:
        report = index.rebuild(
            *roots or (), force=force, lock_timeout=lock_timeout, progress=progress
        )
    finish_sync(report, format)


def _is_filter(index: Index, words: list[str]) -> bool:
    """A run's name may hold `=` too, so names of runs and paths come first."""
    if not _OPERATOR.search(" ".join(words)):
        return False
    try:
        for word in words:
            index.run(word)
    except RunlensError:
        return not all("/" in re.split(r"[=<>( ]", word)[0] for word in words) or _parses(
            index, words
        )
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


def timer(
    every: Annotated[str, typer.Option(metavar="DURATION", help="Between full passes.")] = "5m",
    daemon: Annotated[bool, typer.Option("--daemon", help="A service for sync --watch.")] = False,
    cron: Annotated[bool, typer.Option("--cron", help="A crontab line, and no units.")] = False,
    name: Annotated[str, typer.Option(metavar="TEXT", help="Of the units.")] = "runlens",
    keep_changes: KeepChanges = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FOLDER", help="Write the units there.")
    ] = None,
    db: Db = None,
) -> None:
    """Print the systemd user units, or the cron line, that keep this index current."""
    if cron and (daemon or output):
        raise UsageError("--cron goes with neither --daemon nor --output")
    if (every_s := parse_duration(every)) < 1 or not re.fullmatch(r"\w[\w.-]*", name, re.A):
        raise UsageError("--every must be 1s or more, and --name letters, digits, dots and dashes")
    with Index(db) as index:
        index.roots()  # a timer for an index that is not there would only ever fail
        # -P keeps a folder called runlens in the working directory from being imported.
        command = [sys.executable, "-P", "-m", "runlens", "sync", "--db", str(index._location)]
        if index._location.secrets:
            say("The password is left out: put it in ~/.pgpass, which only you can read.")
    command += ["--watch", "--interval", every.strip()] if daemon else ["--quiet"]
    command += ["--keep-changes", f"{parse_duration(keep_changes):.0f}s"] if keep_changes else []
    if cron:
        print(schedules.cron_line(command, every_s))
        say("Add this line with `crontab -e`.")
    elif daemon:
        _deliver(schedules.daemon_units(name, command), output)
    else:
        _deliver(schedules.timer_units(name, command, every_s), output)


def _deliver(units: dict[str, str], folder: str | None) -> None:
    if folder is None:
        print("\n".join(f"# {name}\n{text}" for name, text in units.items()), end="")
        say("To install: repeat this with `-o ~/.config/systemd/user`.")
        return
    os.makedirs(folder, exist_ok=True)
    for name, text in units.items():
        with replacing(os.path.join(folder, name)) as draft, open(draft, "w") as file:
            file.write(text)
    say(f"To start: systemctl --user daemon-reload && systemctl --user enable --now {[*units][-1]}")
    say("To go on after you log out: loginctl enable-linger")


COMMANDS: dict[str, Any] = {each.__name__: each for each in (check, rebuild, wait, timer)}
