"""Keeping the change log short, and carrying it through a rebuild."""

from __future__ import annotations

from collections.abc import Mapping

from runlens.model.times import ago, now, stored
from runlens.store import schema
from runlens.store.sqlite.writing import SqliteWriteConnection
from runlens.store.writing import WriteConnection

Statuses = Mapping[tuple[int, str], str]  # by a root's id and a run's name


def prune_changes(connection: WriteConnection, age_s: float) -> None:
    """Also records how far the log was pruned, so that a script which asks for more can be told."""
    cutoff = stored(ago(age_s))
    with connection.transaction():
        connection.serialize()
        last = connection.value("SELECT max(seq) FROM rl_change WHERE at < :at", {"at": cutoff})
        if last is not None:
            connection.execute("DELETE FROM rl_change WHERE at < :at", {"at": cutoff})
            connection.execute("DELETE FROM rl_pruned")
            connection.insert(schema.pruned, [{"seq": last, "at": cutoff}])


def continue_log(
    connection: SqliteWriteConnection, old_statuses: Statuses | None, last_seq: int
) -> None:
    """A rebuild logs every run as new, after `last_seq`. This puts the real changes there instead."""
    connection.execute(f"DELETE FROM rl_change WHERE seq > {last_seq:d}")
    connection.continue_ids(schema.change, last_seq)
    if old_statuses is None:  # the old runs were unreadable, so the log says how they stood
        logged = connection.rows("SELECT root_id, name, new_status FROM rl_change ORDER BY seq")
        old_statuses = {(root_id, name): status for root_id, name, status in logged}
    runs = connection.rows("SELECT root_id, name, id, status FROM rl_run ORDER BY id")
    ids = {(root_id, name): run_id for root_id, name, run_id, _ in runs}
    statuses = {(root_id, name): status for root_id, name, _, status in runs}
    at = stored(now())
    connection.insert(
        schema.change,
        [
            {"at": at, "run_id": ids.get(place), "root_id": place[0], "name": place[1]}
            | {"old_status": old_statuses.get(place), "new_status": statuses.get(place)}
            for place in {**statuses, **old_statuses}
            if old_statuses.get(place) != statuses.get(place)
        ],
    )
