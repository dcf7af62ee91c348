"""The one definition of "a sync equals a rebuild": two indexes compared through their views.

Every derived view counts. Runs are matched by root and name, since their ids differ.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from runlens.store.location import Location, locate
from runlens.store.opening import open_for_reading
from runlens.store.reading import ReadConnection
from runlens.store.views import VIEWS, Origin, View

Place = tuple[str, str]  # a root's path, and a run's name in it

_RUNS = VIEWS["runs"]
_RUN_COLUMNS = [name for name in _RUNS.column_types if name not in ("id", "root_id")]
# No view holds what only a producer has, but `show` prints it.
_DETAILS = View(
    "details",
    Origin.DERIVED,
    "run_id:run details sections",
    "",
    compared="SELECT run_id, details, sections FROM rl_details",
)
# The view of curves is thinned, so the whole of them is compared too.
_WHOLE_CURVES = (
    View(
        "whole curves",
        Origin.DERIVED,
        "run_id:run key axis points:int superseded:int strands",
        "",
        compared="SELECT s.run_id, k.key, s.axis, s.points, s.superseded, s.strands "
        "FROM rl_series s JOIN rl_key k ON k.id = s.key_id",
    ),
    View(
        "points",
        Origin.DERIVED,
        "run_id:run strand:int seq:int digest:int",
        "",
        compared="SELECT run_id, strand, seq, digest FROM rl_chunk",
    ),
    View(
        "divergences",
        Origin.DERIVED,
        "run_id:run key step:float",
        "",
        compared="SELECT d.run_id, k.key, d.step FROM rl_divergence d "
        "JOIN rl_key k ON k.id = d.key_id",
    ),
)


def _compared_views() -> list[View]:
    derived = (view for view in VIEWS.values() if view.origin is Origin.DERIVED)
    return [*(view for view in derived if view is not _RUNS), _DETAILS, *_WHOLE_CURVES]


class _Digests:
    """Hashes in place of rows, so that a large index fits in memory.

    They are Python's own hashes, so both indexes must be read in one process.
    """

    def __init__(self, database: ReadConnection, root_ids: Collection[int] | None) -> None:
        self._database = database
        self._places: dict[int, Place] = {
            run_id: (path, name)
            for run_id, root_id, path, name in database.rows(
                "SELECT r.id, o.id, o.path, r.name FROM runs r JOIN roots o ON o.id = r.root_id"
            )
            if root_ids is None or root_id in root_ids
        }
        # A run that a person set aside differs in nothing from the disk.
        as_read = {"counted": "(SELECT r.counted FROM rl_run r WHERE r.id = runs.id) AS counted"}
        statement = f"SELECT id, {', '.join(as_read.get(c, c) for c in _RUN_COLUMNS)} FROM runs"
        self.runs = {
            place: tuple(hash(repr(value)) for value in row.values())
            for place, row in self._rows(_RUNS, statement)
        }
        self.views = {view.name: self._sums(view) for view in _compared_views()}

    def _rows(self, view: View, statement: str) -> Iterator[tuple[Place, dict[str, Any]]]:
        """Each row with the run in its first column, and with places instead of runs' ids."""
        columns, rows = self._database.stream(statement)
        types = view.column_types
        id_columns = [name for name in columns[1:] if types[name] == "run"]
        for run_id, *values in rows:
            if run_id in self._places:
                row = dict(zip(columns[1:], values, strict=True))
                row |= {name: self._places.get(row[name]) for name in id_columns}
                yield self._places[run_id], row

    def _sums(self, view: View) -> dict[Place, int]:
        """For each run, one number for all its rows, whatever their order."""
        sums: dict[Place, int] = defaultdict(int)
        statement = view.compared or f"SELECT {view.run}, v.* FROM {view.name} v"
        for place, row in self._rows(view, statement):
            if view.name == "edges" and None in (row["parent_id"], row["child_id"]):
                row["stale"] = 0  # the other end may lie in a root that was left out
            sums[place] += hash(repr(row))
        return sums


def differences(
    index: str | os.PathLike[str] | Location,
    fresh: str | os.PathLike[str] | Location,
    root_ids: Collection[int] | None = None,
) -> list[dict[str, Any]]:
    """A row for each run in which the two differ, saying how."""
    ours, theirs = (_take(locate(each), root_ids) for each in (index, fresh))
    found = []
    for place in sorted(ours.runs.keys() | theirs.runs.keys()):
        if place not in ours.runs:
            difference = "missing from the index"
        elif place not in theirs.runs:
            difference = "no longer on disk"
        else:
            pairs = zip(_RUN_COLUMNS, ours.runs[place], theirs.runs[place], strict=True)
            names = [name for name, one, other in pairs if one != other]
            names += [
                view
                for view, sums in ours.views.items()
                if sums.get(place) != theirs.views[view].get(place)
            ]
            difference = f"differs in {', '.join(names)}" if names else ""
        if difference:
            found.append({"root": place[0], "name": place[1], "difference": difference})
    return found


def _take(location: Location, root_ids: Collection[int] | None) -> _Digests:
    with closing(open_for_reading(location)) as database, database.one_state():
        database.spare_memory()
        return _Digests(database, root_ids)
