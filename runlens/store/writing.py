"""Opens an index for writing, wherever it is kept."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, closing

from runlens.store.connection import Connection
from runlens.store.database import connect
from runlens.store.location import Location
from runlens.store.lock import DEFAULT_PATIENCE_S
from runlens.store.sqlite_writing import open_file_for_writing


def open_for_writing(
    location: Location, *, create: bool = False, patience_s: float = DEFAULT_PATIENCE_S
) -> AbstractContextManager[Connection]:
    if location.is_server:
        from runlens.store.postgres_writing import open_server_for_writing

        return open_server_for_writing(location, create, patience_s)
    return open_file_for_writing(location, create, patience_s)


def may_write(location: Location) -> bool:
    if location.is_server:
        with closing(connect(location)) as database:
            return bool(database.value("SELECT has_table_privilege('rl_run', 'INSERT')"))
    lock = location.target + ".lock"
    guard = lock if os.path.exists(lock) else os.path.dirname(lock)
    return os.access(location.target, os.W_OK) and os.access(guard, os.W_OK)
