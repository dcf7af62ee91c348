"""`logs`: which files and stored texts are a run's logs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple

from runlens.answers.rows import Row
from runlens.model.errors import RunlensError
from runlens.query.filter.parser import KeyList, split_keys
from runlens.store.reading import ReadConnection
from runlens.store.roots import own_roots


class Job(NamedTuple):
    """The scheduler job that ran a sweep's task."""

    id: str
    logs: list[Row]  # those of all the sweep's jobs
    names: list[str]  # the task's own name, and that of the first task which the job ran
    jobs_in_sweep: int


def find_job(database: ReadConnection, run_id: int) -> Job | None:
    found = database.rows(
        "SELECT t.run_id, t.job_id, r.name FROM rl_run r "
        "JOIN rl_link l ON l.child_id = r.id AND l.type = 'sweep_item' "
        "JOIN rl_task t ON t.run_id = l.parent_id AND t.task_id = r.task_id "
        f"WHERE r.id = {run_id:d} AND t.job_id IS NOT NULL"
    )
    if not found:
        return None
    master, job_id, name = found[0]
    first = database.rows(
        "SELECT r.name FROM rl_link l JOIN rl_run r ON r.id = l.child_id "
        f"WHERE l.parent_id = {master:d} AND l.type = 'sweep_item' AND r.task_id IN "
        f"(SELECT task_id FROM rl_task WHERE run_id = {master:d} AND job_id = :job) "
        "ORDER BY r.started_at NULLS LAST, r.name LIMIT 1",
        {"job": job_id},
    )
    logs = [log for log in _files(database, master) if log["type"] in ("stdout", "stderr")]
    jobs = database.value(f"SELECT count(DISTINCT job_id) FROM rl_task WHERE run_id = {master:d}")
    return Job(job_id, logs, [name, *(each for (each,) in first)], jobs)


def _files(database: ReadConnection, run_id: int) -> list[Row]:
    files = database.dicts(
        "SELECT type, path, log_base, refusal, task_id FROM rl_artifact "
        f"WHERE run_id = {run_id:d} AND log_base IS NOT NULL ORDER BY seq"
    )
    root_id = database.value(f"SELECT root_id FROM rl_run WHERE id = {run_id:d}")
    if root_id not in (root.id for root in own_roots(database)):
        for file in files:  # a file at the same path on this host would be a different file
            file["refusal"] = "it is on another host"
    return files


def find_logs(
    database: ReadConnection,
    run_id: int,
    types: KeyList,
    task_id: str | None,
    logs_of: Callable[[Job], list[Row]],
) -> list[Row]:
    """Each log's type, and either its stored `text`, or its `path`, `log_base` and `refusal`.

    `logs_of` picks a task's logs among those of its sweep's jobs, which takes a look at the disk.
    """
    ((name, own_task, sections),) = database.rows(
        "SELECT r.name, r.task_id, d.sections FROM rl_run r "
        f"JOIN rl_details d ON d.run_id = r.id WHERE r.id = {run_id:d}"
    )
    files = _files(database, run_id)
    if task_id is not None and all(file["task_id"] != task_id for file in files):
        raise RunlensError(f"{name} has no logs of an attempt {task_id!r}: see `runlens tasks`")
    logs = [
        {"type": section["log_type"], "path": None, "text": section["text"]}
        for section in json.loads(sections or "[]")
        if section.get("log_type")
    ]
    logs += [file for file in files if file["task_id"] in (None, task_id or own_task)]
    if job := find_job(database, run_id):
        logs += logs_of(job)
    wanted, present = split_keys(types), list(dict.fromkeys(log["type"] for log in logs))
    if absent := [kind for kind in wanted if kind not in present]:
        raise RunlensError(f"{name} has no {absent[0]} log; it has {', '.join(present) or 'none'}")
    return [log for log in logs if not wanted or log["type"] in wanted]
