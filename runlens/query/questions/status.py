"""`status`: the state of everything, on one screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from runlens.answers.rows import Row, Rows
from runlens.model.status import Status
from runlens.model.times import ago, answered, now, stored
from runlens.query.cells import table_of
from runlens.query.divergences import diverged_runs
from runlens.query.filter import relations
from runlens.query.filter.selection import Selection
from runlens.query.naming import name_runs
from runlens.query.questions.problems import list_problems
from runlens.query.questions.roots import uncounted_roots
from runlens.query.statement import Sql, limit_clause, require_count
from runlens.query.status_counts import count_statuses
from runlens.store.reading import ReadConnection, id_list

if TYPE_CHECKING:
    from runlens.answers.status import FailedRun, Overview, SilentRun, Sweep

LATEST_FAILURES = 5
_NEWEST_SIGN_FIRST = "r.last_activity_at DESC, r.name_order, r.root_id"


def overview(selection: Selection, limit: int | None) -> Overview:
    """`limit` cuts each list, whose whole length is then in its `..._count`."""
    require_count(limit)
    database, tallies = selection.database, count_statuses(selection)
    found = {status: count for (status, counted), count in tallies.items() if counted}
    roots = uncounted_roots(database)
    times = [root["synced_at"] for root in roots if root["synced_at"]]
    oldest = min(times) if times and len(times) == len(roots) else None
    is_dead = _dead_runs(selection)
    sweeps, problems = _unfinished_sweeps(selection, is_dead, limit), list_problems(selection)
    dead = _silent(selection, lambda *_: is_dead, limit)
    probably_running = _silent(selection, relations.probably_running, limit)
    diverged = diverged_runs(selection, limit)
    failures = _latest_failures(selection)
    name_runs(database, [*failures, *sweeps, *dead, *probably_running, *diverged])
    duplicates = selection.count_duplicates()
    selection.note_older_marks()
    return {
        "total": sum(found.values()),
        "counts": {status.value: found.get(status, 0) for status in Status},
        "set_aside": sum(count for (_, counted), count in tallies.items() if not counted)
        - duplicates,
        "duplicates": duplicates,
        "failures": failures,
        "sweeps": list(sweeps),
        "dead": list(dead),
        "probably_running": list(probably_running),
        "diverged": list(diverged),
        "problems": problems[:limit],
        "sweeps_count": sweeps.total,
        "dead_count": dead.total,
        "probably_running_count": probably_running.total,
        "diverged_count": diverged.total,
        "problems_count": len(problems),
        "stale_after_s": selection.stale_after_s,
        "roots": roots,
        "synced_at": oldest,
        "age_s": (now() - oldest.as_datetime()).total_seconds() if oldest else None,
        "notes": [],
    }


def counts_sql(selection: Selection) -> str:
    sql = selection.new_sql(public=True)
    where = f"{selection.counts(sql)} AND {selection.where(sql)}"
    return (
        f"SELECT r.status, count(*) AS n FROM runs r\nWHERE {where}\n"
        "GROUP BY r.status ORDER BY r.status"
    )


def _failed_ranges(database: ReadConnection) -> list[tuple[int, str]]:
    """Each `counted` and `kind` that failed runs have. It skips through the index from one to the next."""
    first = "SELECT min(kind) FROM rl_run WHERE status = 'failed' AND counted = {}"
    return database.rows(
        f"WITH RECURSIVE kinds(flag, found) AS (SELECT 0, ({first.format(0)}) "
        f"UNION ALL SELECT 1, ({first.format(1)}) "
        f"UNION ALL SELECT flag, ({first.format('flag')} AND kind > found) FROM kinds "
        "WHERE found IS NOT NULL) SELECT flag, found FROM kinds WHERE found <> 'sweep_master'"
    )


def _latest_failures(selection: Selection) -> Rows[FailedRun]:
    # Each subquery follows the order of one range of an index, and so reads only its newest entries.
    # It finds them as `o`, since the view's `counted` is no column of an index.
    sql = selection.new_sql()
    cut = f"DESC NULLS LAST, r.name_order, r.root_id{limit_clause(LATEST_FAILURES)}"
    chosen = f"{selection.counts(sql)} AND {selection.where(sql)}"
    source = "SELECT r.id FROM rl_run o CROSS JOIN runs r WHERE r.id = o.id"
    latest = [
        f"{source} AND o.status = 'failed' AND o.counted = {counted:d} "
        f"AND o.kind = {sql.value(kind)} AND {chosen} ORDER BY o.finished_at {cut}"
        for counted, kind in _failed_ranges(selection.database)
    ]
    killed = f"{relations.killed(sql, selection.stale_after_s)} AND r.kind <> 'sweep_master'"
    stopped = sql.dialect.through_index("rl_run o", "ix_run_stopped")
    latest += [
        f"{each} AND {killed} AND {chosen} ORDER BY coalesce(o.finished_at, o.last_activity_at) {cut}"
        for each in (
            f"{source} AND o.status = 'running'",
            f"{source.replace('rl_run o', stopped)} AND o.status IN ('interrupted', 'cancelled')",
        )
    ]
    by_last_sign = f"ORDER BY coalesce(r.finished_at, r.last_activity_at) {cut}"
    ids = " UNION ALL ".join(f"SELECT id FROM ({each}) k" for each in latest)
    return table_of(
        selection.database,
        "SELECT r.id, r.name, r.finished_at, r.node, r.error_type, r.error_message, r.status, "
        f"r.last_activity_at FROM runs r WHERE r.id IN ({ids}) {by_last_sign}",
        sql.params,
    )


def _dead_runs(selection: Selection) -> str:
    """A test that lists them. Judging a sweep reads all its tasks' runs, so it is done only once."""
    sql = selection.new_sql()
    statement = (
        f"SELECT r.id FROM runs r WHERE {relations.looks_dead(sql, selection.stale_after_s)}"
    )
    return f"r.id IN ({id_list(run for (run,) in selection.database.rows(statement, sql.params))})"


def _silent(
    selection: Selection, test: Callable[[Sql, float], str], limit: int | None
) -> Rows[SilentRun]:
    sql = selection.new_sql()
    source = f"runs r WHERE {test(sql, selection.stale_after_s)} AND {selection.once(sql)}"
    rows = table_of(
        selection.database,
        f"SELECT r.id, r.name, r.status, r.node, r.last_activity_at FROM {source} "
        f"ORDER BY {_NEWEST_SIGN_FIRST}{limit_clause(limit)}",
        sql.params,
    )
    if len(rows) == limit:
        rows.total = selection.database.value(f"SELECT count(*) FROM {source}", sql.params)
    return rows


def _unfinished_sweeps(selection: Selection, is_dead: str, limit: int | None) -> Rows[Sweep]:
    """The sweeps with unfinished tasks. A sweep is listed if it or one of its tasks is selected."""
    sql = selection.new_sql()
    held = f"SELECT e.parent_id FROM edges e WHERE e.type IN {relations.MEMBERSHIP}"
    chosen = (
        "1 = 1"
        if selection.is_everything
        else f"({selection.where(sql)} OR r.id IN ({held} AND {selection.among(sql, 'e.child_id')}))"
    )
    found = selection.database.dicts(
        f"SELECT r.id, r.name, CASE WHEN {is_dead} THEN 1 ELSE 0 END AS looks_dead, "
        f"CASE WHEN {relations.known_dead()} THEN 1 ELSE 0 END AS known_dead "
        "FROM runs r WHERE r.id IN (SELECT run_id FROM rl_task WHERE status IN ('pending', 'running')) "
        f"AND r.kind IN ('sweep_master', 'sweep_task') AND {chosen} "
        "ORDER BY looks_dead, r.started_at DESC NULLS LAST, r.name_order, r.root_id",
        sql.params,
    )
    rows: Rows[Any] = Rows((), found[:limit], total=len(found))
    tallies = _task_tallies(selection, [row["id"] for row in rows])
    for at, row in enumerate(rows):
        tally = tallies[row["id"]]
        elapsed_s = tally.pop("elapsed_s") or 0.0
        rows[at] = sweep = cast("Sweep", {"id": row["id"], "name": row["name"]} | tally | row)
        mean = sweep["mean_task_s"]
        sweep["mean_task_s"] = None if mean is None else round(mean, 2)
        sweep["eta_s"] = eta = _time_left(sweep, elapsed_s)
        sweep["ends_at"] = None if eta is None else answered(stored(ago(-eta)))
    return rows


def _task_tallies(selection: Selection, sweep_ids: list[int]) -> dict[int, Row]:
    sql = selection.new_sql()
    seconds = sql.dialect.seconds
    counts = ", ".join(
        f"count(CASE WHEN t.status = '{name}' THEN 1 END) AS {name}"
        for name in ("complete", "failed", "interrupted", "running", "pending")
    )
    rows = selection.database.dicts(
        f"SELECT t.run_id, count(*) AS total, {counts}, "
        f"avg(CASE WHEN t.status = 'complete' THEN {seconds('t.finished_at', 't.started_at')} END) "
        "AS mean_task_s, "
        f"avg(CASE WHEN t.status = 'running' THEN {seconds(sql.value(stored(now())), 't.started_at')} END) "
        f"AS elapsed_s FROM rl_task t WHERE t.run_id IN ({id_list(sweep_ids)}) GROUP BY t.run_id",
        sql.params,
    )
    return {row.pop("run_id"): row for row in rows}


def _time_left(sweep: Sweep, elapsed_s: float) -> float | None:
    """Estimate the seconds left, assuming the mean task time so far and as many workers as now."""
    mean = sweep["mean_task_s"]
    if mean is None or sweep["looks_dead"] or not sweep["running"]:
        return None
    work = sweep["pending"] * mean + sweep["running"] * max(mean - elapsed_s, 0.0)
    return float(round(min(work / sweep["running"], 1e9), 1))
