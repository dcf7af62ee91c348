"""`export`: the index as files for other tools."""

from __future__ import annotations

import os
from typing import TextIO

from runlens.api.output_files import TABLE_FORMATS, format_by_ending, refuse_the_index, write_table
from runlens.model.errors import RunlensError, UsageError
from runlens.query.asking import Asker, all_notes
from runlens.query.filter.picking import At
from runlens.query.filter.selection import Filter, Selection, Since
from runlens.query.questions.export import view_table, wide_table
from runlens.query.sharing import Sharing
from runlens.query.wide.expansion import snapshot_view
from runlens.render.data import WRITERS
from runlens.store.snapshot import write_snapshot
from runlens.store.views import VIEWS
from runlens.system.atomic import replacing

_FORMATS = (*TABLE_FORMATS, "sqlite")


def export(
    asker: Asker,
    output: str | os.PathLike[str] | TextIO,
    filter: Filter,
    since: Since,
    format: str | None,
    views: bool,
    at: At = None,
) -> list[str]:
    """Write the export, and return its notes."""
    try:
        with (
            asker.selecting(filter, since, at=at) as selection,
            Sharing(selection.database) as sharing,
        ):
            _export(selection, sharing, output, format, views)
            return all_notes(selection)
    finally:
        # The export set this connection to save memory, which would slow later questions down.
        asker.close()


def _export(
    selection: Selection,
    sharing: Sharing,
    output: str | os.PathLike[str] | TextIO,
    format: str | None,
    views: bool,
) -> None:
    selection.database.spare_memory()
    if views and selection.keys.picks:
        raise UsageError("--at goes with the table of runs, and not with --views")
    if format is not None and format not in _FORMATS:
        raise UsageError(f"the format is csv, json, jsonl, parquet or sqlite, not {format!r}")
    if not isinstance(output, (str, os.PathLike)):
        if views or format in ("parquet", "sqlite"):
            raise UsageError("this export needs a place on disk: name one with --output")
        table = wide_table(selection, sharing, typed=False)
        WRITERS[format or "csv"](output, table.columns, table.batches)
        return
    path = os.fspath(output)
    format = format or format_by_ending(path)
    if format not in _FORMATS:
        if not views:
            raise UsageError(f"{path} has no ending that tells its format: give --format")
        format = "csv"
    refuse_the_index(path, selection.database.location)
    if format == "sqlite":
        _write_snapshot(selection, path)
    elif views:
        os.makedirs(path, exist_ok=True)
        for view in VIEWS.values():
            write_table(
                view_table(selection, view), os.path.join(path, f"{view.name}.{format}"), format
            )
    else:
        write_table(wide_table(selection, sharing, typed=format == "parquet"), path, format)


def _write_snapshot(selection: Selection, path: str) -> None:
    if selection.keys.picks:
        raise UsageError("a SQLite snapshot is of the whole index: leave out --at")
    if not selection.is_everything:
        raise UsageError("a SQLite snapshot is of the whole index: leave out the filter")
    if os.path.exists(path + "-wal"):
        raise RunlensError(f"{path} is a database in use, with a -wal file: export to another name")
    wide_view, notes = snapshot_view(selection.database)
    selection.notes += notes
    with replacing(path) as draft:
        write_snapshot(selection.database, draft, wide_view)
        os.chmod(draft, 0o644)
