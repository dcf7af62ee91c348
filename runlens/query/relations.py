"""SQL for what lies between runs: who led to whom, and which have gone stale or silent."""

from __future__ import annotations

from runlens.query.sql import Sql
from runlens.times import ago, stored

LINEAGE = "('lineage', 'child')"
MEMBERSHIP = "('sweep_item', 'contains')"
DEFAULT_STALE_AFTER_S = 3600.0


def ends(upward: bool) -> tuple[str, str]:
    """An edge's near end and far end, for a walk in that direction."""
    return ("child_id", "parent_id") if upward else ("parent_id", "child_id")


def closure(start: str, *, upward: bool) -> str:
    """A query for the ids that `start` selects and all beyond them. UNION makes cycles safe."""
    near, far = ends(upward)
    return (
        f"WITH RECURSIVE reach(id) AS ({start} UNION SELECT e.{far} FROM reach "
        f"JOIN edges e ON e.{near} = reach.id WHERE e.type IN {LINEAGE} AND e.{far} IS NOT NULL) "
        "SELECT id FROM reach"
    )


def beyond(run_id: int, *, upward: bool) -> str:
    """A query for all that is upstream or downstream of a run, which is not itself included."""
    start = f"SELECT id FROM runs WHERE id = {run_id:d}"
    return f"{closure(start, upward=upward)} WHERE id <> {run_id:d}"


def stale() -> str:
    start = f"SELECT child_id FROM edges WHERE stale = 1 AND type IN {LINEAGE}"
    return f"r.id IN ({closure(start, upward=False)})"


def looks_dead(sql: Sql, stale_after_s: float) -> str:
    """Unfinished, not seen alive and silent, along with every run that it holds."""
    cutoff = sql.value(stored(ago(stale_after_s)))
    # A heartbeat is judged as of the last sync, or an index a minute old would condemn every run.
    silence = sql.dialect.seconds("o.synced_at", "r.last_activity_at")
    missed_heartbeat = (
        f"r.heartbeat_limit_s < (SELECT {silence} FROM roots o WHERE o.id = r.root_id)"
    )
    return (
        "(r.status IN ('pending', 'running') AND r.seen_alive = 0 "
        f"AND (r.last_activity_at < {cutoff} OR {missed_heartbeat}) "
        "AND NOT EXISTS (SELECT 1 FROM edges e JOIN runs held ON held.id = e.child_id "
        f"WHERE e.parent_id = r.id AND e.type IN {MEMBERSHIP} "
        f"AND (held.seen_alive = 1 OR held.last_activity_at >= {cutoff})))"
    )


def probably_running(sql: Sql, stale_after_s: float) -> str:
    return f"(r.unsettled = 1 AND r.last_activity_at >= {sql.value(stored(ago(stale_after_s)))})"


def remark(sql: Sql, stale_after_s: float) -> str:
    """What a table adds to a status, judged now."""
    return (
        f"CASE WHEN r.has_problem = 1 THEN 'has a problem' "
        f"WHEN {probably_running(sql, stale_after_s)} THEN 'probably still running' "
        f"WHEN {looks_dead(sql, stale_after_s)} THEN 'looks dead' "
        "WHEN r.counted = 0 THEN 'set aside' END"
    )
