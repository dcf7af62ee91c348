"""`rebuild`: a new index from the disk, in the old one's place."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

from runlens.answers.sync import SyncReport
from runlens.model.errors import IndexDamagedError, RunlensError
from runlens.model.times import now
from runlens.store import schema
from runlens.store.change_log import continue_log
from runlens.store.ingest.param_ledger import recount
from runlens.store.ingest.state import RootState
from runlens.store.location import Location
from runlens.store.opening import open_for_writing
from runlens.store.roots import own_roots, real_path
from runlens.store.sqlite.file import is_ours
from runlens.store.sqlite.lock import writer_lock
from runlens.store.sqlite.reading import revision_of
from runlens.store.sqlite.salvage import Salvage, restore, salvage, tie_to_new_runs
from runlens.store.sqlite.writing import (
    SIDE_FILES,
    SqliteWriteConnection,
    create_index,
    open_unlocked,
    remove_index,
)
from runlens.sync.survey import survey_root
from runlens.sync.syncing import SyncOptions, count_standing, register_roots, sync, sync_root


def rebuild(
    location: Location, paths: Sequence[str], options: SyncOptions, force: bool
) -> SyncReport:
    """`paths` are roots to add, for an index whose own cannot be read."""
    if location.is_server:
        return _rewrite_in_place(location, paths, options)
    if not os.path.isfile(location.target):
        raise RunlensError(f"no index at {location}: `runlens sync ROOT` makes one")
    draft = Location(location.target + ".rebuilt")
    with writer_lock(location, options.patience_s):
        old = salvage(location)
        _require_roots(location, old, paths, force)
        remove_index(draft.target)
        try:
            create_index(draft)
            with open_unlocked(draft) as connection:
                report = _fill(connection, old, paths, options)
            if not force:
                _refuse_to_lose_runs(old, report)
            kept = _swap(location.target, draft.target)
        finally:
            remove_index(draft.target)
        with open_unlocked(location):
            pass  # opening it makes the WAL files, which readers without write access need
    report.notes += [f"{what} could not be read, and is not carried over" for what in old.lost]
    report.notes.append(f"the old index is kept as {kept}")
    return report


def _rewrite_in_place(location: Location, paths: Sequence[str], options: SyncOptions) -> SyncReport:
    """Other hosts' roots are on a server too, so only this host's runs are written anew."""
    with open_for_writing(location, patience_s=options.patience_s) as connection:
        for root in own_roots(connection):
            with connection.root_lock(root.id, root.path), connection.transaction():
                connection.execute(f"UPDATE rl_run SET digest = 0 WHERE root_id = {root.id:d}")
                RootState(connection, root.id).distrust()
        recount(connection)
        named = [*(root.path for root in own_roots(connection)), *paths]
    report = sync(location, named, options)
    report.notes.append(
        "this host's roots were written anew in place, and their runs keep their ids"
    )
    return report


def _require_roots(location: Location, old: Salvage, paths: Sequence[str], force: bool) -> None:
    if old.roots:
        return
    with suppress(IndexDamagedError):
        if not force and os.path.getsize(location.target) and not is_ours(location):
            revision_of(location)  # refuses it, and names --force
    if not paths:
        raise RunlensError(f"no root can be read from {location}: say `runlens rebuild ROOT...`")


def _fill(
    connection: SqliteWriteConnection, old: Salvage, paths: Sequence[str], options: SyncOptions
) -> SyncReport:
    with connection.transaction():
        restore(connection, old)
    report = SyncReport()
    named = [*(root["path"] for root in old.roots), *map(real_path, paths)]
    for root, _ in register_roots(connection, named, options):
        sync_root(connection, root, options, report, root.path)
        count_standing(connection, root, report, with_runs=False)
        survey_root(connection, root, report)
    with connection.transaction():
        continue_log(connection, old.statuses, old.last_id(schema.change))
        tie_to_new_runs(connection)
    return report


def _refuse_to_lose_runs(old: Salvage, report: SyncReport) -> None:
    with_runs = {root_id for root_id, _ in old.statuses or ()}
    for path in (root["path"] for root in old.roots if root["id"] in with_runs):
        if path in report.unavailable or not os.listdir(path):
            raise RunlensError(
                f"the root {path} is unavailable, and a rebuild would lose its runs: "
                "bring it back, or go on with --force"
            )


def _swap(path: str, draft: str) -> str:
    """Returns the old file's new name. There is an index at `path` at every moment."""
    kept = f"{path}.old-{now():%Y%m%d-%H%M%S-%f}"
    try:
        os.link(path, kept)
    except OSError:
        shutil.copy2(path, kept)
    shutil.copymode(path, draft)
    for suffix in SIDE_FILES:
        with suppress(FileNotFoundError):
            os.rename(path + suffix, kept + suffix)
    os.replace(draft, path)
    return kept
