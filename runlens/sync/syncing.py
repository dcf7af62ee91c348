"""A sync: which roots it covers, and a pass over each."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from runlens.answers.sync import SyncReport
from runlens.model.errors import RunlensError, UsageError
from runlens.model.times import ago, now, stored
from runlens.sources.registry import installed
from runlens.store import roots as stored_roots
from runlens.store.change_log import prune_changes
from runlens.store.ingest.run_rows import prune_keys
from runlens.store.ingest.state import RootState
from runlens.store.location import Location
from runlens.store.lock import DEFAULT_PATIENCE_S
from runlens.store.marks.rebinding import rebind
from runlens.store.opening import open_for_writing
from runlens.store.root_writing import add_root, refuse_overlap, share_root, update_root
from runlens.store.roots import Root, RootOptions
from runlens.store.scrubbing import begin_scrub, finish_scrub
from runlens.store.writing import WriteConnection
from runlens.sync.layouts import unmatched_notes
from runlens.sync.moved_roots import moved_root_notes
from runlens.sync.root_pass import Progress, RootPass, RootUnavailableError, require_available
from runlens.sync.survey import survey_root
from runlens.system.platform import require_supported_platform

_BRIEF_S = 600  # an input that has been busy for longer is a problem like any other


class SyncOptions(NamedTuple):
    """The first five are remembered by each root that is synced; None leaves them as they are."""

    exclude: Sequence[str] | None = None
    mappings: Mapping[str, str] | None = None
    zone: str | None = None
    follow_symlinks: bool | None = None
    layout: str | None = None  # as YAML, or empty to have none
    shared: bool = False
    full: bool = False
    allow_empty: bool = False
    workers: int | None = None
    patience_s: float = DEFAULT_PATIENCE_S
    progress: Progress | None = None
    keep_changes_s: float | None = None

    def applied_to(self, options: RootOptions) -> RootOptions:
        if self.exclude is not None:
            options = replace(options, exclude=[glob for glob in self.exclude if glob])
        if self.mappings is not None:
            pairs = self.mappings.items()
            mappings = {os.path.normpath(old): os.path.realpath(new) for old, new in pairs}
            options = replace(options, mappings=mappings)
        if self.follow_symlinks is not None:
            options = replace(options, follow_symlinks=self.follow_symlinks)
        if self.layout is not None:
            options = replace(options, layout=self.layout or None)
        return replace(options, zone=self.zone or options.zone)


def sync(location: Location, paths: Sequence[str], options: SyncOptions) -> SyncReport:
    require_supported_platform()
    if options.zone:
        _require_zone(options.zone)
    if options.shared and not paths:
        raise UsageError("--shared needs the roots that it is about")
    real = list(dict.fromkeys(map(stored_roots.real_path, paths)))
    if not (location.is_server or os.path.exists(location.target)):
        for path in real:
            _require_directory(path)
    with open_for_writing(location, create=bool(real), patience_s=options.patience_s) as connection:
        report = SyncReport()
        begin_scrub(connection)
        for root, tops in register_roots(connection, real, options):
            for top in tops:
                sync_root(connection, root, options, report, top)
            count_standing(connection, root, report)
            survey_root(connection, root, report)
            if root.path not in report.unavailable:
                report.notes += unmatched_notes(connection, root, options.layout)
        report.notes += moved_root_notes(connection)
        report.unchanged = max(report.unchanged - report.added - report.updated, 0)
        report.notes += finish_scrub(connection)
        return report


def _require_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"{name!r} is no time zone: give a name such as Europe/Paris") from None


def _require_directory(path: str) -> None:
    if not os.path.isdir(path):
        raise RunlensError(f"{path} is not a directory: give the folder that holds the runs")


def _local_zone() -> str:
    import tzlocal

    try:
        name = tzlocal.get_localzone_name() or "UTC"
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError("this machine's time zone has no name: give one with --zone") from None
    return name


def register_roots(
    connection: WriteConnection, paths: Sequence[str], options: SyncOptions
) -> list[tuple[Root, list[str]]]:
    """Adds the new roots. Returns each root to sync, with the folders of it that were named."""
    with connection.transaction():
        connection.serialize()
        is_server = connection.location.is_server
        for path in filter(os.path.isdir, paths if is_server else ()):
            share_root(connection, path, is_declared=options.shared)
        roots = stored_roots.own_roots(connection)
        if not roots and not paths:
            raise RunlensError("this index has no root here: add one with `runlens sync ROOT`")
        chosen: dict[int, list[str]] = {} if paths else {root.id: [root.path] for root in roots}
        for path in sorted(paths):
            root = next((root for root in roots if root.holds(path)), None)
            if root is None:
                _require_directory(path)
                refuse_overlap(path, roots)
                first = options.applied_to(RootOptions(options.zone or _local_zone()))
                root = add_root(connection, path, first, stored_roots.this_host())
                roots.append(root)
                if is_server and options.shared:
                    share_root(connection, path, is_declared=True)
            tops = chosen.setdefault(root.id, [])
            if not any(f"{path}/".startswith(top.rstrip("/") + "/") for top in tops):
                tops.append(path)
    return [(root, chosen[root.id]) for root in roots if root.id in chosen]


def sync_root(
    connection: WriteConnection, root: Root, options: SyncOptions, report: SyncReport, top: str
) -> RootPass:
    """A pass over everything at or below `top`."""

    def whole_tree(one_pass: RootPass) -> None:
        name = one_pass.name_of(top)
        if options.full:
            with connection.transaction():
                one_pass.state.distrust(name)
        one_pass.sync_tree(name)
        if not name:
            with connection.transaction():
                one_pass.state.drop_orphaned_row_stamps()
            prune_keys(connection)
        if options.keep_changes_s is not None:
            prune_changes(connection, options.keep_changes_s)

    return _run_pass(connection, root, options, report, whole_tree, is_whole=top == root.path)


def sync_places(
    connection: WriteConnection,
    root: Root,
    options: SyncOptions,
    report: SyncReport,
    places: Iterable[str],
    trees: Iterable[str] = (),
) -> RootPass:
    """A pass over some directories, and over all below the `trees`."""

    def only_there(one_pass: RootPass) -> None:
        one_pass.sync_places(places, trees)

    return _run_pass(connection, root, options, report, only_there, is_whole=False)


def _run_pass(
    connection: WriteConnection,
    root: Root,
    options: SyncOptions,
    report: SyncReport,
    work: Callable[[RootPass], None],
    *,
    is_whole: bool,
) -> RootPass:
    with connection.root_lock(root.id, root.path):
        began = stored(now())
        root = _with_current_options(connection, _as_it_is_now(connection, root), options)
        has_runs = connection.rows(
            "SELECT 1 FROM rl_run WHERE root_id = :id LIMIT 1", {"id": root.id}
        )
        may_be_empty = options.allow_empty or not has_runs
        one_pass = RootPass(
            connection,
            root,
            has_runs=bool(has_runs),
            may_be_empty=may_be_empty,
            workers=options.workers,
            progress=options.progress,
        )
        try:
            require_available(root.path, may_be_empty=may_be_empty)
            with installed().printing_to_stderr():
                work(one_pass)
            state: dict[str, object] = {}
            if is_whole:
                faults = one_pass.walk.faults.values()
                one_pass.writer.set_pass_problems(
                    [*installed().broken, *faults, *one_pass.too_long]
                )
                readers = None if faults else installed().versions
                state = {"available": 1, "synced_at": began, "readers": readers}
        except RootUnavailableError as error:
            report.unavailable[root.path] = str(error)
            state = {"available": 0}
        if state:
            with connection.transaction():
                update_root(connection, root.id, **state)
    tally = one_pass.writer.tally
    connection.note_changes(tally.added + tally.removed)
    try:
        rebind(connection, None if is_whole or tally.added or tally.removed else tally.updated)
    except RunlensError as error:  # the runs are synced all the same
        report.notes.append(f"the marks were not brought up to date: {error}")
    report.added += tally.added
    report.updated += len(tally.updated)
    report.removed += tally.removed
    return one_pass


def _as_it_is_now(connection: WriteConnection, root: Root) -> Root:
    """Another writer may have had the root while this one waited for its lock."""
    for current in stored_roots.all_roots(connection):
        if (current.id, current.path) == (root.id, root.path):
            return current
    raise RunlensError(f"the root {root.path} has just been removed or moved: sync again")


def _with_current_options(connection: WriteConnection, root: Root, options: SyncOptions) -> Root:
    """New options invalidate all that was read before."""
    wanted = options.applied_to(root.options)
    if wanted != root.options:
        with connection.transaction():
            RootState(connection, root.id).distrust()
            update_root(connection, root.id, options=wanted.as_json())
    return root._replace(options=wanted)


def count_standing(
    connection: WriteConnection, root: Root, report: SyncReport, *, with_runs: bool = True
) -> None:
    params = {"id": root.id, "brief": stored(ago(_BRIEF_S))}
    if with_runs:
        report.unchanged += connection.value(
            "SELECT count(*) FROM rl_run WHERE root_id = :id", params
        )
    report.problems += connection.value(
        "SELECT count(DISTINCT path) FROM rl_problem "
        "WHERE root_id = :id AND (transient = 0 OR since < :brief)",
        params,
    )
