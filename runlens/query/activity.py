"""What runs did and used: their events, tokens, files and logs."""

from __future__ import annotations

import json

from runlens.errors import RunlensError, UsageError
from runlens.query.cells import answer, total_column
from runlens.query.parser import KeyList, split_keys
from runlens.query.selection import Selection
from runlens.query.sql import Sql, limit_clause
from runlens.rows import Row, Rows
from runlens.store.database import Database
from runlens.store.roots import own_roots

_USAGE_KEYS = {
    "model": "u.model",
    "stage": "u.stage",
    "project": "r.project",
    "source": "r.source",
    "run": "r.name",
}
_USAGE_SUMS = ("calls", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
_ARTIFACT_KEYS = {"run": ("run", "run_id"), "task": ("project", "task"), "project": ("project",)}


def list_events(selection: Selection, run_id: int, last: int | None) -> Rows:
    """Oldest first."""

    def statement(sql: Sql) -> str:
        total = total_column(sql)
        return (
            f"SELECT * FROM (\n  SELECT seq, at, type, status, message, data{total} FROM events\n"
            f"  WHERE run_id = {run_id:d} ORDER BY seq DESC{limit_clause(last)}\n) kept ORDER BY seq"
        )

    rows = answer(selection, statement)
    for row in rows:
        row["data"] = json.loads(row["data"] or "null")
    return rows


def sum_usage(selection: Selection, by: KeyList) -> Rows:
    """Dearest first. With no key, one row for everything."""
    keys = list(dict.fromkeys(split_keys(by)))
    if unknown := [key for key in keys if key not in _USAGE_KEYS]:
        raise UsageError(f"usage is summed by {', '.join(_USAGE_KEYS)}, not by {unknown[0]}")
    shown = [f"{_USAGE_KEYS[key]} AS {key}" for key in keys] + ["r.id AS run_id"] * ("run" in keys)
    groups = ", ".join(str(at) for at in range(1, len(shown) + 1))
    sums = [
        f"{selection.database.dialect.whole_sum('u.' + name)} AS {name}" for name in _USAGE_SUMS
    ]
    order = ["cost_usd DESC", "input_tokens DESC", *keys]

    def statement(sql: Sql) -> str:
        return (
            f"SELECT {', '.join([*shown, 'count(DISTINCT r.id) AS runs'])},\n  {', '.join(sums)},\n"
            "  sum(u.cost_usd) AS cost_usd, count(*) - count(u.cost_usd) AS unpriced\n"
            f"FROM usage u JOIN runs r ON r.id = u.run_id WHERE {selection.where(sql)}\n"
            f"{'GROUP BY ' + groups if groups else ''} "
            f"ORDER BY {', '.join(f'{part} NULLS LAST' for part in order)}"
        )

    rows = answer(selection, statement)
    rows.columns.remove("unpriced")
    if any([row.pop("unpriced") and row["cost_usd"] is not None for row in rows]):  # noqa: C419
        rows.notes.append("some runs record no cost, so a sum of cost_usd is a lower bound")
    return rows


def list_artifacts(selection: Selection, types: KeyList, by: str | None, limit: int | None) -> Rows:
    """Largest first. A file that several runs share counts once, for the latest of them."""
    if by is not None and by not in _ARTIFACT_KEYS:
        raise UsageError(f"artifacts are summed by {', '.join(_ARTIFACT_KEYS)}, not by {by}")

    def files(sql: Sql) -> str:
        table, task = (
            ("artifacts", "r.task_id")
            if sql.public
            else ("rl_artifact", "coalesce(a.task_id, r.task_id)")
        )
        wanted = ", ".join(map(sql.value, split_keys(types)))
        return (
            "WITH files AS (SELECT * FROM (\n"
            "  SELECT a.bytes, a.type, a.path, a.modified_at, r.name AS run, r.id AS run_id,\n"
            f"    r.project, {task} AS task, row_number() OVER\n"
            "    (PARTITION BY a.path ORDER BY r.started_at DESC NULLS LAST, r.name) AS place\n"
            f"  FROM {table} a JOIN runs r ON r.id = a.run_id\n"
            f"  WHERE a.bytes IS NOT NULL AND {selection.where(sql)}"
            f"{f' AND a.type IN ({wanted})' if wanted else ''}\n) ranked WHERE place = 1)\n"
        )

    total_bytes = selection.database.dialect.whole_sum("bytes")

    def statement(sql: Sql) -> str:
        total = total_column(sql)
        if by is None:
            columns, rest = (
                "bytes, type, path, modified_at, run, run_id, task",
                "ORDER BY bytes DESC, path",
            )
        else:
            keys = _ARTIFACT_KEYS[by]
            columns = f"{', '.join(keys)}, type, count(*) AS files, {total_bytes} AS bytes"
            order = ", ".join(f"{key} NULLS LAST" for key in keys)
            rest = f"GROUP BY {', '.join(keys)}, type ORDER BY bytes DESC, {order}, type"
        return f"{files(sql)}SELECT {columns}{total}\nFROM files {rest}{limit_clause(limit)}"

    rows, sql = answer(selection, statement), selection.new_sql()
    totals = f"{files(sql)}SELECT type, count(*), {total_bytes} FROM files GROUP BY type ORDER BY 3 DESC, 1"
    found = selection.database.rows(totals, sql.params)
    by_type = ", ".join(f"{kind} {size:,} in {count:,}" for kind, count, size in found)
    rows.notes += [f"in all, as bytes in files: {by_type}"] if found else []
    return rows


def find_logs(database: Database, run_id: int, types: KeyList, task_id: str | None) -> list[Row]:
    """Each log's type, and either its stored `text`, or its `path`, `log_base` and `refusal`."""
    ((name, root_id, own_task, sections),) = database.rows(
        "SELECT r.name, r.root_id, r.task_id, d.sections FROM rl_run r "
        f"JOIN rl_document d ON d.run_id = r.id WHERE r.id = {run_id:d}"
    )
    files = database.dicts(
        "SELECT type, path, log_base, refusal, task_id FROM rl_artifact "
        f"WHERE run_id = {run_id:d} AND log_base IS NOT NULL ORDER BY seq"
    )
    if task_id is not None and all(file["task_id"] != task_id for file in files):
        raise RunlensError(f"{name} has no logs of an attempt {task_id!r}: see `runlens tasks`")
    logs = [
        {"type": section["log_type"], "path": None, "text": section["text"]}
        for section in json.loads(sections or "[]")
        if section.get("log_type")
    ]
    logs += [file for file in files if file["task_id"] in (None, task_id or own_task)]
    if root_id not in (root.id for root in own_roots(database)):
        for file in files:  # the same path here is another file
            file["refusal"] = "it is on another host"
    wanted, present = split_keys(types), list(dict.fromkeys(log["type"] for log in logs))
    if absent := [kind for kind in wanted if kind not in present]:
        raise RunlensError(f"{name} has no {absent[0]} log; it has {', '.join(present) or 'none'}")
    return [log for log in logs if not wanted or log["type"] in wanted]
