"""Finds the trackers' runs that record the training of another run, their host.

A run is such a duplicate if it names the host's folder, or if it is the only training inside that
folder. Both are judged from the index alone, so the order of syncing does not matter.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from runlens.model.hashing import fingerprint
from runlens.model.runs import path_alias
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection

_MOST_TRACKERS = 8  # more runs than this inside one folder cannot be one of each tracker


class Lender(NamedTuple):
    id: int
    is_shadow: bool


def aliases_around(folder: str, root: str) -> Iterator[int]:
    """Those of a run in this folder, and of any in the folders above it within the root."""
    while f"{folder}/".startswith(root.rstrip("/") + "/"):
        yield fingerprint(path_alias(folder))
        if folder == root:
            return
        folder = os.path.dirname(folder)


def possible_hosts(connection: WriteConnection, aliases: Iterable[int]) -> set[int]:
    """The runs that bear one of these aliases, if some tracker's run looks for its host by it."""
    rows = connection.rows(
        f"SELECT a.run_id FROM rl_alias a WHERE a.alias IN ({id_list(aliases)}) "
        "AND EXISTS (SELECT 1 FROM rl_tracked t WHERE t.alias = a.alias)"
    )
    return {run_id for (run_id,) in rows}


def sought_by(connection: WriteConnection, run_ids: Collection[int]) -> set[int]:
    rows = connection.rows(f"SELECT alias FROM rl_tracked WHERE run_id IN ({id_list(run_ids)})")
    return {alias for (alias,) in rows}


def lenders_of(connection: WriteConnection, host: int) -> list[Lender]:
    """In the order in which they lend: those inside the folder, and then the newest shadow first."""
    found = connection.rows(
        "SELECT r.root_id, r.name, r.path, r.kind FROM rl_run r "
        f"WHERE r.id = {host:d} AND r.path IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM rl_tracked t WHERE t.run_id = r.id)"
    )
    if not found:
        return []
    root_id, name, path, kind = found[0]
    inside = [] if kind == "sweep_master" else _inside(connection, root_id, name, path)
    return [Lender(run, False) for run in inside] + [
        Lender(run, True) for run in _shadows(connection, host)
    ]


def _inside(connection: WriteConnection, root_id: int, name: str, path: str) -> list[int]:
    """One training may have a run in each tracker, but not two in any."""
    runs = connection.rows(
        "SELECT r.source, r.id FROM rl_tracked t JOIN rl_run r ON r.id = t.run_id "
        f"WHERE t.alias = {fingerprint(path_alias(path)):d} AND t.is_shadow = 0 "
        f"AND r.root_id = {root_id:d} LIMIT {_MOST_TRACKERS}"
    )
    if not runs or len(dict(runs)) < len(runs) or _has_other_runs(connection, root_id, name):
        return []
    return [run_id for _, run_id in sorted(runs)]


def _has_other_runs(connection: WriteConnection, root_id: int, name: str) -> bool:
    below = "r.name <> '.'" if name == "." else "r.name >= :low AND r.name < :high"
    return bool(
        connection.rows(
            f"SELECT 1 FROM rl_run r WHERE {below} AND r.root_id = {root_id:d} "
            "AND r.path IS NOT NULL AND r.kind <> 'sweep_master' "
            "AND NOT EXISTS (SELECT 1 FROM rl_tracked t WHERE t.run_id = r.id) LIMIT 1",
            {"low": name + "/", "high": name + "0"},
        )
    )


def _shadows(connection: WriteConnection, host: int) -> list[int]:
    """A shadow goes to the bearer of the first of its aliases that has one, in its own root if it can.

    The same path on another machine is another place.
    """
    rows = connection.rows(
        "SELECT t.run_id, a.run_id FROM rl_tracked t "
        "JOIN rl_run s ON s.id = t.run_id JOIN rl_root so ON so.id = s.root_id "
        "JOIN rl_alias a ON a.alias = t.alias "
        "JOIN rl_run h ON h.id = a.run_id JOIN rl_root ho ON ho.id = h.root_id "
        "WHERE t.run_id IN (SELECT mine.run_id FROM rl_alias own JOIN rl_tracked mine "
        f"ON mine.alias = own.alias WHERE own.run_id = {host:d} AND mine.is_shadow = 1) "
        "AND (so.host = ho.host OR so.host = '' OR ho.host = '') "
        "ORDER BY s.started_at DESC NULLS LAST, s.name, so.path, "
        "h.root_id <> s.root_id, t.seq, ho.path, h.name"
    )
    hosts: dict[int, int] = {}
    for shadow, bearer in rows:
        hosts.setdefault(shadow, bearer)
    return [shadow for shadow, bearer in hosts.items() if bearer == host]
