"""`marks --export` and `--import`: all the marks to a file, and from one."""

from __future__ import annotations

import os

from runlens.api.ledger import open_ledger
from runlens.model.errors import RunlensError, UsageError
from runlens.query.asking import Asker
from runlens.store.marks.file import describe_strays, read_marks, write_marks
from runlens.store.marks.keeping import stored_marks
from runlens.store.marks.place import marks_path


def carry_marks(
    asker: Asker,
    export: str | os.PathLike[str] | None,
    import_: str | os.PathLike[str] | None,
    *,
    is_filtered: bool,
) -> list[str]:
    """Exports or imports, whichever is given. Returns a note on what was not imported."""
    if is_filtered or (export is not None and import_ is not None):
        raise UsageError("give --export or --import alone: each carries all the marks")
    if export is None:
        return _import(asker, os.fspath(import_ or ""))
    _export(asker, os.fspath(export))
    return []


def _export(asker: Asker, path: str) -> None:
    database = asker.connection()
    if not asker.location.is_server and os.path.realpath(path) == marks_path(asker.location):
        raise UsageError(f"{path} is this index's own file of marks: name another")
    write_marks(path, (mark for mark, _ in stored_marks(database).values()))


def _import(asker: Asker, path: str) -> list[str]:
    """Adds a file's marks to those that are there. Of two that say the same, the newer stays."""
    found = read_marks(path)
    strays = describe_strays(path, found.strays)
    if strays and not found.marks:
        raise RunlensError(f"{strays}: give a file that `runlens marks --export` wrote")
    with open_ledger(asker) as ledger:
        ledger.bound += ledger.bind(found.marks, at_home=True)
    return [f"{strays}, and not imported"] if strays else []
