"""Plain listings: roots, problems, tasks and the views themselves."""

from __future__ import annotations

import json

from runlens.query import relations
from runlens.query.cells import answer, table_of
from runlens.query.selection import Selection
from runlens.query.sql import limit_clause
from runlens.rows import Rows
from runlens.store.database import Database
from runlens.times import ago, answered, now, spell_duration, stored

VIEWS = (
    *("runs", "params", "metrics", "edges", "tasks", "inputs", "tags", "artifacts", "problems"),
    *("changes", "roots", "events", "usage", "curves"),
)
_OLD_S = 3600


def list_roots(database: Database, *, with_counts: bool = True) -> Rows:
    counted = (
        ", (SELECT count(*) FROM rl_run r WHERE r.root_id = o.id) AS runs" if with_counts else ""
    )
    found = table_of(
        database,
        f"SELECT o.id, nullif(o.host, '') AS host, o.path, o.synced_at, o.available{counted}, "
        "o.options FROM rl_root o ORDER BY o.path, o.id",
    )
    for row in found:
        row |= json.loads(row.pop("options"))
    return Rows([*found.columns[:-1], "zone", "exclude", "mappings", "follow_symlinks"], found)


def index_version(database: Database) -> str:
    """Changes whenever anything in the index does."""
    return repr(database.rows("SELECT id, writes, synced_at, available FROM rl_root ORDER BY id"))


def freshness_notes(database: Database) -> list[str]:
    """Why an answer may not be what the disk would say."""
    notes = []
    place = (
        "coalesce(nullif(host, '') || ':', '') || path" if database.location.is_server else "path"
    )
    for path, available, synced_at in database.rows(
        f"SELECT {place}, available, synced_at FROM rl_root "
        "WHERE available = 0 OR synced_at IS NULL OR synced_at < :old ORDER BY path",
        {"old": stored(ago(_OLD_S))},
    ):
        moment = answered(synced_at)
        if moment is None:
            notes.append(f"the first sync of {path} has not finished: some runs may be missing")
            continue
        age = spell_duration((now() - moment.as_datetime()).total_seconds())
        if available:
            notes.append(f"{path} was last synced {age} ago: `runlens sync` brings it up to date")
        else:
            notes.append(f"{path} is unavailable: its runs are as they were {age} ago")
    return notes


def list_problems(selection: Selection) -> Rows:
    return answer(
        selection,
        lambda sql: (
            "SELECT p.path, p.run_id, (SELECT name FROM runs WHERE id = p.run_id) AS run, "
            f"p.message, p.since\nFROM problems p WHERE {selection.among(sql, 'p.run_id')} "
            "ORDER BY p.since DESC, p.path"
        ),
    )


def list_tasks(selection: Selection, owner_id: int | None, limit: int | None = None) -> Rows:
    """A run's tasks in their own order; with no run, every task that is running or queued."""
    sql = selection.new_sql()
    where = "t.status IN ('pending', 'running')" if owner_id is None else f"t.run_id = {owner_id:d}"
    seconds = sql.dialect.seconds("t.finished_at", "t.started_at")
    rows = table_of(
        selection.database,
        "SELECT o.id AS owner_id, o.name AS owner, t.task_id, r.id AS run_id, r.name AS run, "
        "t.status, t.native_status, t.node, t.job_id, t.submission, t.started_at, t.finished_at, "
        f"{seconds} AS duration_s, t.error, {relations.remark(sql, selection.stale_after_s)} AS remark "
        "FROM rl_task t JOIN rl_run o ON o.id = t.run_id LEFT JOIN runs r ON r.id = ("
        "SELECT s.id FROM rl_run s WHERE s.root_id = o.root_id "
        "AND s.slot = o.name || '#' || t.task_id ORDER BY s.name || '' LIMIT 1) "
        f"WHERE {where} ORDER BY o.name, o.root_id, t.seq{limit_clause(limit)}",
        sql.params,
    )
    if len(rows) == limit:
        rows.total = selection.database.value(f"SELECT count(*) FROM rl_task t WHERE {where}")
    rows.sql = (
        "SELECT o.name AS owner, t.* FROM tasks t JOIN runs o ON o.id = t.owner_id\n"
        f"WHERE {where.replace('t.run_id', 't.owner_id')} ORDER BY o.name, t.started_at NULLS LAST"
    )
    rows.columns.remove("remark")
    rows._remarks = [row.pop("remark") for row in rows]
    for row in rows:
        row["duration_s"] = None if row["duration_s"] is None else round(row["duration_s"], 3)
    return rows


def list_views(database: Database) -> Rows:
    columns = {view: database.stream(f"SELECT * FROM {view} LIMIT 0")[0] for view in VIEWS}
    return Rows(
        ("view", "columns"), ({"view": view, "columns": names} for view, names in columns.items())
    )
