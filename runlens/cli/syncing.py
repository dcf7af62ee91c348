"""Commands that keep the index: sync, roots, problems."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Annotated, Any, Literal

import typer

from runlens.api.index import Index
from runlens.cli.options import FORMAT, Db, KeepChanges, Limit, LockTimeout, RowFormat, ShowSql
from runlens.cli.output import print_rows, say
from runlens.errors import UsageError
from runlens.render.data import json_text
from runlens.render.text import one_line, plural
from runlens.sync.report import SyncReport
from runlens.times import answered, now, parse_duration, stored

INCOMPLETE = 3


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[str, int, int], None] | None]:
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for changes", total=None)
        yield lambda root, done, total: bar.update(
            task, description=f"Reading {one_line(root)[-40:]}", completed=done, total=total
        )


def _mappings(pairs: list[str] | None) -> dict[str, str] | None:
    if pairs is None:
        return None
    split = [pair.partition("=") for pair in pairs if pair]
    if not all(old.startswith("/") and new for old, _, new in split):
        raise UsageError("--map takes OLD=NEW, where OLD is an absolute path as it was recorded")
    return {old: new for old, _, new in split}


def finish_sync(
    report: SyncReport, format: str, *, strict: bool = False, quiet: bool = False
) -> None:
    if format == "json":
        print(json_text(report.counts() | {"unavailable": report.unavailable}))
    elif not quiet:
        print(report.summary())
    say(*report.notes)
    for path, cause in report.unavailable.items():
        say(f"runlens: the root {path} is unavailable ({cause}). Its runs are kept.")
    if report.problems:
        say(f"{plural(report.problems, 'input')} cannot be read: `runlens problems` says why.")
    if report.unavailable or (strict and report.problems):
        raise typer.Exit(INCOMPLETE)


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM and Ctrl-C end the block quietly. A transaction under way is rolled back."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def log_pass(report: SyncReport, format: str | None) -> None:
    counts = {name: count for name, count in report.counts().items() if name != "unchanged"}
    if format == "json":
        print(json_text({"at": answered(stored(now())), **counts}), flush=True)
    elif format:
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        print(f"{now().astimezone():%F %T} {summary}", flush=True)


def log_notice(notice: str) -> None:
    print(f"{now().astimezone():%F %T} {one_line(notice)}", file=sys.stderr, flush=True)


def sync(
    roots: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ROOT]...", help="Folders of runs. With none, every known root."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Stay, and keep every root current.")
    ] = False,
    interval: Annotated[
        str, typer.Option(metavar="DURATION", help="With --watch, the time between full passes.")
    ] = "5m",
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print nothing when all is well.")
    ] = False,
    full: Annotated[bool, typer.Option("--full", help="Read everything again.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 3 if any input is a problem.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Folders to skip, by name or path. Remembered."),
    ] = None,
    mappings: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="OLD=NEW", help="Where recorded paths are now. Remembered."),
    ] = None,
    zone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The zone of recorded times with no offset. Remembered."),
    ] = None,
    follow_symlinks: Annotated[
        bool | None, typer.Option(help="Enter links that lead out of the root. Remembered.")
    ] = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="On PostgreSQL: other hosts see the same disk there.")
    ] = False,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Believe an empty root, and remove its runs.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Reading processes. [default: by need]")
    ] = None,
    lock_timeout: LockTimeout = "60s",
    keep_changes: KeepChanges = None,
    format: Annotated[Literal["table", "json"], FORMAT] = "table",
    db: Db = None,
) -> None:
    """Add roots to the index, and bring it up to date."""
    interval_s = parse_duration(interval)
    with Index(db) as index, until_stopped() if watch else nullcontext():
        with progress_bar(not quiet) as progress:
            report = index.sync(
                *roots or (),
                full=full,
                exclude=exclude,
                mappings=_mappings(mappings),
                zone=zone,
                follow_symlinks=follow_symlinks,
                shared=shared,
                allow_empty=allow_empty,
                workers=workers,
                lock_timeout=lock_timeout,
                keep_changes=keep_changes,
                progress=progress,
            )
        if not watch:
            finish_sync(report, format, strict=strict, quiet=quiet)
            return
        on_pass = partial(log_pass, format=None if quiet else format)
        on_pass(report)
        index.watch(
            interval=interval_s, keep_changes=keep_changes, on_pass=on_pass, on_notice=log_notice
        )


roots = typer.Typer(rich_markup_mode=None)


@roots.callback(invoke_without_command=True)
def list_roots(context: typer.Context, format: RowFormat = "table", db: Db = None) -> None:
    """List the roots, or remove or move one."""
    context.obj = db
    if context.invoked_subcommand is None:
        with Index(db) as index:
            found = index.roots()
        for row in found if format == "table" else ():
            row |= {key: row[key] or None for key in ("exclude", "mappings", "follow_symlinks")}
        shown = [name for name in found.columns if name != "id"]
        print_rows(found, format, limit=len(found), noun="roots", table_columns=shown)


roots.command("list", help="List the roots.")(list_roots)


@roots.command()
def remove(
    context: typer.Context, root: Annotated[str, typer.Argument(metavar="ROOT")], db: Db = None
) -> None:
    """Forget a root and its runs. Nothing on disk is touched."""
    with Index(db or context.obj) as index:
        print(f"Removed the root and its {plural(index.remove_root(root), 'run')} from the index.")


@roots.command()
def move(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    db: Db = None,
) -> None:
    """Follow a root that has moved. Its runs keep their ids."""
    with Index(db or context.obj) as index:
        finish_sync(index.move_root(old, new), "table")


def problems(
    limit: Limit = None, show_sql: ShowSql = False, format: RowFormat = "table", db: Db = None
) -> None:
    """List the inputs that cannot be read, and why."""
    with Index(db) as index:
        shown = ("path", "message", "since")
        print_rows(
            index.problems(),
            format,
            limit=limit,
            noun="problems",
            table_columns=shown,
            show_sql=show_sql,
        )


COMMANDS: dict[str, Any] = {"sync": sync, "roots": roots, "problems": problems}
