"""Removing a root from the index, and telling it that one has moved. Neither touches a run."""

from __future__ import annotations

import os

from runlens.answers.sync import SyncReport
from runlens.model.errors import RunlensError
from runlens.store import root_writing, roots
from runlens.store.ingest.run_rows import prune_keys
from runlens.store.ingest.state import RootState
from runlens.store.ingest.writer import RootWriter
from runlens.store.location import Location
from runlens.store.marks.keeping import move_marks
from runlens.store.opening import open_for_writing
from runlens.store.writing import WriteConnection
from runlens.sync.moved_roots import is_gone
from runlens.sync.root_pass import BATCH_UNITS
from runlens.sync.syncing import SyncOptions, sync


def remove_root(location: Location, path: str | os.PathLike[str]) -> int:
    """Returns how many runs went with it."""
    with open_for_writing(location) as connection:
        root = root_writing.find_root(connection, path)
        removed = _forget(connection, root)
        prune_keys(connection)
        return removed


def _forget(connection: WriteConnection, root: roots.Root) -> int:
    with connection.root_lock(root.id, root.path), connection.transaction():
        state = RootState(connection, root.id)
        writer = RootWriter(connection, root.id, root.path)
        keys = [*state.keys(b""), *state.side_units()]
        for start in range(0, len(keys), BATCH_UNITS):
            writer.write([], keys[start : start + BATCH_UNITS])
        root_writing.delete_root(connection, root.id)
    return writer.tally.removed


def move_root(
    location: Location, old: str | os.PathLike[str], new: str | os.PathLike[str]
) -> SyncReport:
    """Its runs keep their ids, and are read again for the paths that they hold."""
    path = roots.real_path(new)
    if not os.path.isdir(path):
        raise RunlensError(f"{path} is not a directory: move the runs first, then tell runlens")
    with open_for_writing(location) as connection:
        root = root_writing.find_root(connection, old)
        for twin in roots.own_roots(connection):
            # The new place was synced before the move was told, so its runs stand twice.
            if twin.path == path and twin.id != root.id and is_gone(root.path):
                _forget(connection, twin)
        with connection.root_lock(root.id, root.path), connection.transaction():
            others = [other for other in roots.own_roots(connection) if other.id != root.id]
            root_writing.refuse_overlap(path, others)
            state = RootState(connection, root.id)
            RootWriter(connection, root.id, root.path).write([], list(state.side_units()))
            state.distrust()
            root_writing.update_root(connection, root.id, path=path)
        move_marks(connection, root.path, path)
    return sync(location, [path], SyncOptions())
