"""What a pass does about the marks. Where there are none, it loads nothing else of theirs."""

from __future__ import annotations

from collections.abc import Collection

from runlens.store.marks.place import is_behind
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection


def rebind(connection: WriteConnection, only_if_among: Collection[int] | None = None) -> None:
    """Brings the marks in line with the runs and the file."""
    test = "1 = 1" if only_if_among is None else f"run_id IN ({id_list(only_if_among)})"
    if is_behind(connection) or connection.rows(f"SELECT 1 FROM rl_mark WHERE {test} LIMIT 1"):
        from runlens.store.marks.keeping import editing

        with editing(connection):
            pass
