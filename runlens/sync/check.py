"""`check`: the index beside a fresh read of the disk."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing

from runlens.answers.rows import Row, Rows
from runlens.answers.sync import SyncReport
from runlens.model.times import answered, now, spell_duration
from runlens.store.comparison import differences
from runlens.store.location import Location
from runlens.store.opening import open_for_reading, open_for_writing
from runlens.store.param_totals import totals_agree
from runlens.store.reading import ReadConnection
from runlens.store.root_writing import insert_root
from runlens.store.roots import Root, own_roots
from runlens.sync.syncing import SyncOptions, sync_root

COLUMNS = ("root", "name", "difference")


def check(database: ReadConnection, max_age_s: float | None, options: SyncOptions) -> Rows:
    """A row for each fault. The index is only read."""
    database.verify()
    roots, report = own_roots(database), SyncReport()
    rows = Rows(COLUMNS, _too_old(database, roots, max_age_s) if max_age_s is not None else ())
    with tempfile.TemporaryDirectory(prefix="runlens-check-") as folder:
        fresh = Location(os.path.join(folder, "fresh.db"))
        with open_for_writing(fresh, create=True) as connection:
            for root in roots:
                with connection.transaction():
                    insert_root(connection, root)
                sync_root(connection, root, options, report, root.path)
        report.unavailable |= _emptied(database, roots)
        reachable = [root.id for root in roots if root.path not in report.unavailable]
        found = differences(database.location, fresh, reachable)
        with closing(open_for_reading(fresh)) as other:
            unreadable = _unreadable(database) & _unreadable(other)
    for path, cause in report.unavailable.items():
        rows.append(
            {"root": path, "name": None, "difference": f"the root is unavailable ({cause})"}
        )
    kept = _kept(database, found, unreadable)
    rows += [row for row in found if (row["root"], row["name"]) not in kept]
    with database.one_state():
        if not totals_agree(database.rows):
            fault = "the index's totals of params differ from its params"
            rows.append({"root": str(database.location), "name": None, "difference": fault})
    rows.total = len(rows)
    if unreadable:
        rows.notes.append("runs with an unreadable input were not compared: see `runlens problems`")
    return rows


def _too_old(database: ReadConnection, roots: list[Root], max_age_s: float) -> Iterator[Row]:
    synced = dict(database.rows("SELECT id, synced_at FROM rl_root"))
    for root in roots:
        moment = answered(synced[root.id])
        age = (now() - moment.as_datetime()).total_seconds() if moment else None
        if age is None or age > max_age_s:
            cause = (
                "never fully synced" if age is None else f"last synced {spell_duration(age)} ago"
            )
            yield {"root": root.path, "name": None, "difference": cause}


def _emptied(database: ReadConnection, roots: list[Root]) -> dict[str, str]:
    """The empty roots that had runs. They may be unmounted, which the fresh index cannot know."""
    return {
        root.path: "it is empty"
        for root in roots
        if os.access(root.path, os.R_OK)
        and os.path.isdir(root.path)
        and not os.listdir(root.path)
        and database.rows(f"SELECT 1 FROM rl_run WHERE root_id = {root.id:d} LIMIT 1")
    }


def _unreadable(database: ReadConnection) -> set[str]:
    return {path for (path,) in database.rows("SELECT path FROM rl_problem")}


def _kept(database: ReadConnection, found: list[Row], unreadable: set[str]) -> set[tuple[str, str]]:
    """The runs that rightly keep their last good rows, which a fresh read cannot have."""
    flagged = database.rows(
        "SELECT p.path, o.path, r.name FROM rl_problem p JOIN rl_run r ON r.id = p.run_id "
        "JOIN rl_root o ON o.id = r.root_id"
    )
    kept = {(root, name) for path, root, name in flagged if path in unreadable}
    holders = {os.path.normpath(os.path.join(*place)) for place in kept} | unreadable
    inside = tuple(f"{path}{sign}" for path in holders for sign in "/#")
    return kept | {
        (row["root"], row["name"])
        for row in found
        if row["difference"] == "no longer on disk"
        and f"{os.path.join(row['root'], row['name'])}/".startswith(inside)
    }
