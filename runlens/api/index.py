"""The Python API: one method for each command.

Each method imports its work when it is called, so that a command loads only what it needs.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self, TextIO, cast

from runlens.answers.rows import Rows
from runlens.answers.sync import SyncReport
from runlens.model.deltas import BAND
from runlens.model.times import parse_duration
from runlens.query.asking import Asker, finish
from runlens.query.filter.lookup import RunRef, find_run
from runlens.query.filter.parser import KeyList
from runlens.query.filter.picking import At
from runlens.query.filter.selection import Duration, Filter, Since
from runlens.store.location import Location

if TYPE_CHECKING:
    from threading import Event

    from runlens.answers.artifacts import ArtifactRow, ArtifactTotal
    from runlens.answers.changes import ChangeRow
    from runlens.answers.check import DifferenceRow
    from runlens.answers.compare import ComparedValue
    from runlens.answers.du import DiskRow
    from runlens.answers.events import EventRow
    from runlens.answers.failures import FailureRow
    from runlens.answers.graph import Graph
    from runlens.answers.importance import ImportanceRow
    from runlens.answers.keys import KeyRow
    from runlens.answers.lineage import LineageRow
    from runlens.answers.logs import LogPiece, LogRow
    from runlens.answers.marks import AliasRow, MarkRow
    from runlens.answers.problems import ProblemRow
    from runlens.answers.projects import ProjectRow
    from runlens.answers.roots import RootRow
    from runlens.answers.sources import SourceRow
    from runlens.answers.stages import StageRow
    from runlens.answers.status import Overview
    from runlens.answers.tasks import TaskRow
    from runlens.answers.usage import UsageRow
    from runlens.answers.wait import WaitRow
    from runlens.answers.why import Explanation
    from runlens.api.table import TableRows
    from runlens.query.questions.sql import SqlParams
    from runlens.sources.flexlock.answer_types import GraphNode, ShownRun
    from runlens.sync.root_pass import Progress

PathLike = str | os.PathLike[str]

REPORT_RUNS = 500
_DAEMON_PATIENCE_S = 10


def open(db: PathLike | None = None) -> Index:
    """The index at `db`, else at `RUNLENS_DB`, else the nearest `.runlens/index.db` above."""
    return Index(db)


class Index:
    """An index of runs. It connects when first asked, and is for one thread at a time."""

    def __init__(self, db: PathLike | Location | None = None) -> None:
        self._asker = Asker(db)

    def __repr__(self) -> str:
        return f"Index({str(self._asker.location)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._asker.close()

    def sync(
        self,
        *roots: PathLike,
        full: bool = False,
        exclude: Sequence[str] | None = None,
        mappings: Mapping[str, PathLike] | None = None,
        zone: str | None = None,
        follow_symlinks: bool | None = None,
        layout: PathLike | None = None,
        shared: bool = False,
        allow_empty: bool = False,
        workers: int | None = None,
        lock_timeout: Duration = 60,
        keep_changes: Duration | None = None,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Add these roots and bring them up to date; with none, all that the index has.

        `layout` names a YAML file that describes their runs. They keep its text until it is "".
        """
        from runlens.sync.layouts import layout_text
        from runlens.sync.syncing import SyncOptions, sync

        options = SyncOptions(
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            mappings=None
            if mappings is None
            else {old: os.fspath(new) for old, new in mappings.items()},
            zone=zone,
            follow_symlinks=follow_symlinks,
            layout=layout_text(layout),
            shared=shared,
            full=full,
            allow_empty=allow_empty,
            workers=workers,
            patience_s=parse_duration(lock_timeout),
            progress=progress,
            keep_changes_s=_seconds(keep_changes),
        )
        self._asker.settle_totals()
        return sync(self._asker.location, [os.fspath(root) for root in roots], options)

    def watch(
        self,
        *,
        interval: Duration = 300,
        keep_changes: Duration | None = None,
        stop: Event | None = None,
        on_pass: Callable[[SyncReport], None] = lambda report: None,
        on_notice: Callable[[str], None] = lambda notice: None,
    ) -> None:
        """Keep every root current until `stop` is set.

        `on_pass` is called after each pass that found a change.
        """
        import threading

        from runlens.sync.daemon import Daemon
        from runlens.sync.syncing import SyncOptions

        options = SyncOptions(patience_s=_DAEMON_PATIENCE_S, keep_changes_s=_seconds(keep_changes))
        daemon = Daemon(self._asker.location, options, parse_duration(interval), on_pass, on_notice)
        daemon.run(stop or threading.Event())

    def check(
        self, *, max_age: Duration | None = None, progress: Progress | None = None
    ) -> Rows[DifferenceRow]:
        """How the index differs from a fresh read of the disk. No row means that all is well."""
        from runlens.sync.check import check
        from runlens.sync.syncing import SyncOptions

        rows = check(self._asker.connection(), _seconds(max_age), SyncOptions(progress=progress))
        return self._asker.finished(cast("Rows[DifferenceRow]", rows))

    def rebuild(
        self,
        *roots: PathLike,
        force: bool = False,
        lock_timeout: Duration = 60,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Make the index anew, with its roots and change log. The old file is kept beside it."""
        from runlens.sync.rebuild import rebuild
        from runlens.sync.syncing import SyncOptions

        self.close()
        options = SyncOptions(patience_s=parse_duration(lock_timeout), progress=progress)
        return rebuild(self._asker.location, [os.fspath(root) for root in roots], options, force)

    def wait(
        self,
        *runs: RunRef,
        filter: Filter = None,
        since: Since = None,
        timeout: Duration | None = None,
        stale_after: Duration | None = None,
        on_notice: Callable[[str], None] = lambda notice: None,
    ) -> Rows[WaitRow]:
        """Sync until the runs end, and return them. After a timeout, some have `ended` 0."""
        from runlens.api.wait import Waiter

        return Waiter(self._asker, runs, filter, since, stale_after, on_notice).wait(
            _seconds(timeout)
        )

    def roots(self) -> Rows[RootRow]:
        """The folders that the index covers, with their options and numbers of runs."""
        from runlens.query.questions.roots import list_roots

        return self._asker.ask(lambda s: list_roots(s.database))

    def remove_root(self, root: PathLike) -> int:
        """Forget a root, and return how many runs went with it. The disk is not touched."""
        from runlens.sync.root_admin import remove_root

        return remove_root(self._asker.location, root)

    def move_root(self, old: PathLike, new: PathLike) -> SyncReport:
        """Follow a root to its new place. Its runs keep their ids."""
        from runlens.sync.root_admin import move_root

        return move_root(self._asker.location, old, new)

    def sources(self) -> Rows[SourceRow]:
        """The readers with their numbers of runs, and then the folders that none could place."""
        from runlens.api.sources import describe_sources

        return self._asker.ask(lambda s: describe_sources(s.database))

    def problems(self) -> Rows[ProblemRow]:
        """The inputs that cannot be read, and why."""
        from runlens.query.questions.problems import list_problems

        return self._asker.ask(list_problems)

    def notes(self) -> list[str]:
        """Why answers may differ from the disk: an old sync, or a root that is unavailable."""
        return self._asker.notes()

    def status(
        self,
        filter: Filter = None,
        *,
        since: Since = None,
        stale_after: Duration | None = None,
        limit: int | None = None,
    ) -> Overview:
        """Counts, unfinished sweeps, latest failures, runs that look dead, and problems."""
        from runlens.query.questions.status import overview

        return self._asker.ask(lambda s: overview(s, limit), filter, since, stale_after)

    def runs(
        self,
        filter: Filter = None,
        *,
        columns: KeyList = None,
        sort: KeyList = None,
        limit: int | None = None,
        since: Since = None,
        stale_after: Duration | None = None,
        at: At = None,
    ) -> Rows:
        """The matching runs, newest first. By default with the params that vary, and the metrics."""
        from runlens.query.questions.ls import Listing

        with self._asker.selecting(filter, since, stale_after, at) as selection:
            # The values of `at` are gone once the question ends, so its runs are counted at once.
            listing = Listing(selection, columns, sort)
            rows = finish(selection, listing.rows(limit, counted=at is not None))
            if len(rows) == limit and at is None:
                self._asker.count_later(rows, *selection.counting())
        return rows

    def run(self, run: RunRef, *, attempt: str | None = None) -> ShownRun:
        """All about one run: what `show --format json` prints."""
        from runlens.api.show import show_run

        return self._asker.ask(lambda s: show_run(s, run, attempt))

    def tasks(
        self,
        run: RunRef | None = None,
        *,
        stale_after: Duration | None = None,
        limit: int | None = None,
    ) -> Rows[TaskRow]:
        """A run's tasks; with no run, every task that is running or queued."""
        from runlens.query.questions.tasks import list_tasks

        return self._asker.ask(
            lambda s: list_tasks(s, None if run is None else find_run(s.database, run), limit),
            stale_after=stale_after,
        )

    def lineage(
        self, run: RunRef, *, direction: str = "both", depth: int | None = None
    ) -> Rows[LineageRow]:
        """The run, then what is `up` and `down` of it, each depth first."""
        from runlens.query.questions.lineage import trace_lineage

        return self._asker.ask(
            lambda s: trace_lineage(s.database, find_run(s.database, run), direction, depth)
        )

    def group(
        self,
        filter: Filter = None,
        *,
        by: KeyList = None,
        over: KeyList = None,
        metrics: KeyList = None,
        sum: KeyList = None,
        best: str | None = None,
        with_failed: bool = False,
        latest: bool = False,
        missing: bool = False,
        duplicates: bool = False,
        sort: KeyList = None,
        limit: int | None = None,
        since: Since = None,
        at: At = None,
    ) -> Rows:
        """A row for each group: its keys, `n`, each metric's figures, and counts by status."""
        from runlens.query.questions.group import group_runs

        return self._asker.ask(
            lambda s: group_runs(
                s,
                by=by,
                over=over,
                metrics=metrics,
                sums=sum,
                best=best,
                with_failed=with_failed,
                latest=latest,
                missing=missing,
                duplicates=duplicates,
                sort=sort,
                limit=limit,
            ),
            filter,
            since,
            at=at,
        )

    def table(
        self,
        filter: Filter = None,
        *,
        rows: KeyList,
        metrics: KeyList,
        columns: KeyList = None,
        over: KeyList = None,
        select: str | None = None,
        spread: str = "std",
        baseline: str | float | None = None,
        digits: int | None = None,
        since: Since = None,
        at: At = None,
    ) -> TableRows:
        """A results table: a row for each cell and metric, with its mean over seeds.

        `spread` and `digits` shape only the answer's `to_latex()` and `to_markdown()`.
        """
        from runlens.api.table import TableRows
        from runlens.query.questions.table import Tabling, results_table

        asked = Tabling(rows, metrics, columns, over, select, spread, baseline, digits)
        return self._asker.ask(lambda s: TableRows(results_table(s, asked)), filter, since, at=at)

    def curves(
        self,
        filter: Filter = None,
        *,
        metrics: KeyList,
        by: KeyList = None,
        over: KeyList = None,
        x: str = "step",
        smooth: float = 0,
        points: int | None = None,
        spread: str = "std",
        log: bool = False,
        output: PathLike | None = None,
        since: Since = None,
    ) -> Rows:
        """A row for each point of each run, or of each group's mean.

        With `output`, a picture or the rows go to that file, and the answer has only its notes.
        """
        from runlens.api.curves import curve_rows, write_curves
        from runlens.query.questions.curves import Drawing

        drawing = Drawing(metrics, by, over, x, smooth, points, spread)
        if output is None:
            return self._asker.ask(lambda s: curve_rows(s, drawing), filter, since)
        with self._asker.selecting(filter, since) as selection:
            return Rows([], notes=write_curves(selection, drawing, os.fspath(output), None, log))

    def keys(self, filter: Filter = None, *, since: Since = None) -> Rows[KeyRow]:
        """The params and metrics of the matching runs."""
        from runlens.query.questions.keys import list_keys

        return self._asker.ask(list_keys, filter, since)

    def importance(
        self, filter: Filter = None, *, metric: str, limit: int | None = None, since: Since = None
    ) -> Rows[ImportanceRow]:
        """The params that move a metric, most important first. With no rows, the notes say why."""
        from runlens.query.questions.importance import Importance

        return self._asker.ask(lambda s: Importance(s, metric).rows(limit), filter, since)

    def failures(
        self,
        filter: Filter = None,
        *,
        together: bool = False,
        limit: int | None = None,
        since: Since = None,
    ) -> Rows[FailureRow]:
        """A row for each cause of failure, commonest first."""
        from runlens.query.questions.failures import Failures

        return self._asker.ask(lambda s: Failures(s, together=together).rows(limit), filter, since)

    def changes(
        self,
        filter: Filter = None,
        *,
        since: Since = None,
        after: int | None = None,
        limit: int | None = None,
    ) -> Rows[ChangeRow]:
        """The change log, oldest first. To keep your place, pass the last `seq` as `after`."""
        from runlens.query.questions.changes import list_changes

        return self._asker.ask(lambda s: list_changes(s, since, after, limit), filter)

    def compare(
        self,
        *runs: RunRef,
        lower: KeyList = None,
        higher: KeyList = None,
        band: float = BAND,
        all: bool = False,
        at: At = None,
    ) -> Rows[ComparedValue]:
        """A row for each run and each key in which they differ. The first run is the baseline."""
        from runlens.query.questions.compare import compare_runs

        return self._asker.ask(
            lambda s: compare_runs(
                s,
                [find_run(s.database, run) for run in runs],
                lower=lower,
                higher=higher,
                band=band,
                everything=all,
            ),
            at=at,
        )

    def why(self, run_a: RunRef, run_b: RunRef) -> Explanation:
        """How two runs differ in config, code, data, upstreams and metrics."""
        from runlens.disk_questions.why import explain_difference

        return self._asker.ask(
            lambda s: explain_difference(
                s, find_run(s.database, run_a), find_run(s.database, run_b)
            )
        )

    def graph(
        self, filter: Filter = None, *, groups: bool = False, since: Since = None
    ) -> Graph[GraphNode]:
        """The matching runs and their edges. `groups` adds the runs that share code or data."""
        from runlens.api.graph import graph_of

        return self._asker.ask(lambda s: graph_of(s, groups), filter, since)

    def diagram(
        self,
        filter: Filter = None,
        *,
        format: str = "mermaid",
        groups: bool = False,
        since: Since = None,
    ) -> str:
        """The graph as `mermaid` or `dot` text."""
        from runlens.api.graph import diagram_of

        with self._asker.selecting(filter, since) as selection:
            return diagram_of(selection, format, groups)

    def stages(self, source: RunRef) -> Rows[StageRow]:
        """The stages in the config of a run, or in a YAML or JSON file, which needs no index."""
        from runlens.api.stages import list_stages

        return list_stages(self._asker, source)

    def export(
        self,
        output: PathLike | TextIO,
        filter: Filter = None,
        *,
        format: str | None = None,
        views: bool = False,
        since: Since = None,
        at: At = None,
    ) -> list[str]:
        """Write the wide table, every view into a folder, or a snapshot. Returns any notes."""
        from runlens.api.export import export

        return export(self._asker, output, filter, since, format, views, at)

    def events(self, run: RunRef, *, last: int | None = None) -> Rows[EventRow]:
        """A run's events, oldest first."""
        from runlens.query.questions.events import list_events

        return self._asker.ask(lambda s: list_events(s, find_run(s.database, run), last))

    def logs(
        self,
        run: RunRef,
        *,
        types: KeyList = None,
        attempt: str | None = None,
        tail: int | None = None,
    ) -> Rows[LogRow]:
        """Each log's text, or why it was `refused`."""
        from runlens.disk_questions.logs import read_logs

        return read_logs(self._asker, run, types, attempt, tail)

    def follow_logs(
        self,
        run: RunRef,
        *,
        types: KeyList = None,
        attempt: str | None = None,
        tail: int | None = None,
        on_notice: Callable[[str], None] = lambda notice: None,
    ) -> Iterator[LogPiece]:
        """Pieces of the logs as they are written, without end."""
        from runlens.disk_questions.logs import follow_logs

        return follow_logs(self._asker, run, types, attempt, tail, on_notice)

    def projects(
        self,
        filter: Filter = None,
        *,
        sort: str = "recent",
        active: bool = False,
        since: Since = None,
    ) -> Rows[ProjectRow]:
        """Each project with its runs, active runs, last run and root."""
        from runlens.query.questions.projects import list_projects

        return self._asker.ask(lambda s: list_projects(s, sort, active), filter, since)

    def usage(
        self, filter: Filter = None, *, by: KeyList = "model", since: Since = None
    ) -> Rows[UsageRow]:
        """Tokens and cost, summed."""
        from runlens.query.questions.usage import sum_usage

        return self._asker.ask(lambda s: sum_usage(s, by), filter, since)

    def artifacts(
        self,
        filter: Filter = None,
        *,
        types: KeyList = None,
        by: str | None = None,
        limit: int | None = None,
        since: Since = None,
    ) -> Rows[ArtifactRow] | Rows[ArtifactTotal]:
        """The largest logs and outputs; with `by`, their totals."""
        from runlens.query.questions.artifacts import list_artifacts

        return self._asker.ask(lambda s: list_artifacts(s, types, by, limit), filter, since)

    def du(
        self,
        filter: Filter = None,
        *,
        by: KeyList = None,
        limit: int | None = None,
        since: Since = None,
        progress: Progress | None = None,
    ) -> Rows[DiskRow]:
        """What each run takes on disk, or each group of `by`, largest first. It reads the disk."""
        from runlens.disk_questions.du import disk_use

        return disk_use(self._asker, filter, since, by, limit, progress)

    def report(
        self,
        output: PathLike,
        filter: Filter = None,
        *,
        limit: int = REPORT_RUNS,
        refresh: Duration | None = None,
        since: Since = None,
    ) -> list[str]:
        """Write one HTML or Markdown file, by its ending. Returns what it left out, and any notes."""
        from runlens.web.report.writing import write_report

        return write_report(self._asker, output, filter, since, limit, _seconds(refresh))

    def serve(
        self,
        *,
        port: int = 0,
        edit: bool = False,
        stop: Event | None = None,
        on_ready: Callable[[str], None] = print,
    ) -> None:
        """Serve the live pages until `stop` is set. `on_ready` gets their private URL.

        With `edit`, whoever has that URL can tag, note and set aside runs.
        """
        from runlens.api.serve import open_server

        server = open_server(self._asker, port, edit=edit)
        on_ready(server.url)
        server.run(stop)

    def tag(
        self,
        tag: str,
        *runs: RunRef,
        where: Filter = None,
        remove: bool = False,
        since: Since = None,
    ) -> Rows[MarkRow]:
        """Tag these runs, or all that `where` selects. Returns the marks that were made or removed."""
        from runlens.api.marks import Marking

        marking = Marking(self._asker, "tag", tag, runs, where, since)
        return marking.remove() if remove else marking.add()

    def note(
        self, run: RunRef | None, text: str, *, where: Filter = None, remove: bool = False
    ) -> Rows[MarkRow]:
        """Add a note to a run; or with None for the run, to all that `where` selects."""
        from runlens.api.marks import Marking

        marking = Marking(self._asker, "note", text, () if run is None else (run,), where)
        return marking.remove() if remove else marking.add()

    def set_aside(
        self,
        *runs: RunRef,
        where: Filter = None,
        reason: str | None = None,
        undo: bool = False,
        since: Since = None,
    ) -> Rows[MarkRow]:
        """Leave these runs, or all that `where` selects, out of every mean."""
        from runlens.api.marks import Marking

        marking = Marking(self._asker, "set_aside", reason or "", runs, where, since)
        return marking.remove() if undo else marking.add()

    def marks(
        self,
        filter: Filter = None,
        *,
        export: PathLike | None = None,
        import_: PathLike | None = None,
        since: Since = None,
    ) -> Rows[MarkRow]:
        """The marks and aliases, after writing them all to a file or adding those of one."""
        from runlens.query.questions.marks import list_marks

        notes = []
        if export is not None or import_ is not None:
            from runlens.api.marks_file import carry_marks

            notes = carry_marks(self._asker, export, import_, is_filtered=bool(filter or since))
        rows = self._asker.ask(list_marks, filter, since)
        rows.notes += notes
        return rows

    def alias(self, name: str | None = None, *keys: str, remove: bool = False) -> Rows[AliasRow]:
        """Have `name` mean the first of itself and these keys that a run has. Returns the aliases."""
        from runlens.query.questions.marks import list_aliases

        notes = []
        if name is not None or remove:
            from runlens.api.aliases import change_alias

            notes = change_alias(self._asker, name, keys, remove=remove)
        rows = self._asker.ask(list_aliases)
        rows.notes += notes
        return rows

    def sql(self, query: str | None = None, params: SqlParams = None) -> Rows:
        """Any query that only reads; with none, the views and their columns."""
        from runlens.query.questions.sql import UserQuery, list_views

        if query is None:
            return self._asker.finished(cast("Rows", list_views()))
        return self._asker.finished(UserQuery(self._asker.connection(), query, params).rows())


def _seconds(duration: Duration | None) -> float | None:
    return None if duration is None else parse_duration(duration)
