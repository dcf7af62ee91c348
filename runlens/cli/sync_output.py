"""What the commands that sync print: a progress bar, a summary, and the daemon's log."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import typer

from runlens.answers.sync import SyncReport
from runlens.cli.exit_statuses import INCOMPLETE
from runlens.cli.output import say
from runlens.model.times import answered, now, stored
from runlens.render.data import json_text
from runlens.render.text import one_line, plural


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[str, int, int], None] | None]:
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


def finish_sync(
    report: SyncReport, format: str, *, strict: bool = False, quiet: bool = False
) -> None:
    if format == "json":
        found = {"sources": report.sources, "unplaced": report.unplaced}
        print(json_text(report.counts() | {"unavailable": report.unavailable} | found))
    elif not quiet:
        counts = ", ".join(f"{count:,} {name}" for name, count in report.sources.items())
        by_source = f" (runs by source: {counts})" if report.added and counts else ""
        print(report.summary() + by_source, flush=True)
    say(*report.notes)
    for path, cause in report.unavailable.items():
        say(f"runlens: the root {path} is unavailable ({cause}). Its runs are kept.")
    if report.problems:
        say(f"{plural(report.problems, 'input')} cannot be read: `runlens problems` says why.")
    if report.unavailable or (strict and report.problems):
        raise typer.Exit(INCOMPLETE)


class _Stopped(KeyboardInterrupt):
    """A plain KeyboardInterrupt that passes through `exec`, as when a dataclass is being defined,
    makes Python end by SIGINT even though it was caught.
    """


def _stop(*_: object) -> None:
    raise _Stopped


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM and Ctrl-C end the block quietly. A transaction under way is rolled back."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, _stop) for number in numbers]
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
