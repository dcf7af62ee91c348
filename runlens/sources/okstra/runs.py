"""Builds a `Run` from each row of okstra's index."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from runlens.files.reader import Reader
from runlens.model.blocks import Fields
from runlens.model.runs import Artifact, Edge, Project, Run, Task, path_alias
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_list, as_text
from runlens.sources.okstra.home import SOURCE, IndexRow, project_path
from runlens.sources.okstra.logs import folder_name, scan_logs
from runlens.sources.recorded_paths import path_fault

_STATUSES = {
    "reserving": Status.PENDING,
    "running": Status.RUNNING,
    "completed": Status.COMPLETE,
    "failed": Status.FAILED,
    "aborted": Status.CANCELLED,
}
_SHOWN = (
    *("runId", "projectId", "projectRoot", "taskKey", "taskType", "status", "startedAt"),
    *("finishedAt", "workers", "leadModel", "validation", "runDirRel", "finalReportRecordRel"),
    "invocationFile",
)


def build_runs(reader: Reader, rows: Sequence[IndexRow], projects: Sequence[Project]) -> list[Run]:
    """A run for each row. `rows` must be oldest first, to link each to its task's last run."""
    declared = {project.name: project.path for project in projects}
    by_project: dict[str | None, list[IndexRow]] = defaultdict(list)
    for row in rows:
        root = project_path(reader, row.text("projectRoot"))
        by_project[root or declared.get(row.text("projectId") or "")].append(row)
    runs, latest = [], dict[str, Run]()
    logs: dict[str | None, list[Artifact]] = {}
    for root, own in by_project.items():
        if root:
            logs |= _logs(reader, root, own)
    roots = {row.text("runId"): root for root, own in by_project.items() for row in own}
    for row in rows:
        run_id, key = row.text("runId"), _task_key(row)
        run = _run(reader, row, roots[run_id], logs.get(run_id, []), latest.get(key or ""))
        runs.append(run)
        if key:
            latest[key] = run
    return runs


def _task(row: IndexRow) -> str | None:
    return "/".join(filter(None, map(row.text, ("taskGroup", "taskId")))) or None


def _task_key(row: IndexRow) -> str | None:
    parts = (row.text(key) or "" for key in ("projectId", "taskGroup", "taskId"))
    return ":".join(parts) if row.text("taskId") else None


def _logs(reader: Reader, project: str, rows: list[IndexRow]) -> dict[str | None, list[Artifact]]:
    """The project's logs, by run id.

    Runs can share a directory. Each lists its logs, but all except the latest run mark them as
    repeats, so that their size is counted once.
    """
    sharing, latest = defaultdict(list), {_task(row): row for row in rows}
    for row in rows:
        guessed = f"{_task(row)}/runs/{row.text('taskType')}"
        sharing[folder_name(row.text("runDirRel")) or guessed].append(row)
    found: dict[str | None, list[Artifact]] = defaultdict(list)
    for name, folder in scan_logs(reader, project).items():
        for row in sharing[name]:
            is_repeat = row is not sharing[name][-1]
            found[row.text("runId")] += [replace(a, is_repeat=is_repeat) for a in folder.artifacts]
        if not sharing[name]:
            # No run names this folder, but its logs still use disk space. They go to the task's
            # latest run, or else to the project's.
            nearest = latest.get(folder.task, rows[-1])
            found[nearest.text("runId")] += [
                replace(a, task_id=folder.task) for a in folder.artifacts
            ]
    return found


def _run(
    reader: Reader, row: IndexRow, project: str | None, logs: list[Artifact], previous: Run | None
) -> Run:
    run_id, status = row.text("runId"), _STATUSES.get(row.text("status") or "", Status.UNKNOWN)
    report = row.text("finalReportRecordRel") or row.text("finalReportRel")
    report = None if report is None or path_fault(report) else report
    workers = list(filter(None, map(as_text, as_list(row.fields.get("workers")))))
    finished_at = read_time(row.fields.get("finishedAt"))
    signs = (row.started_at, *(log.modified_at for log in logs if not log.is_repeat))
    shown = row.fields | {"taskKey": _task(row), "workers": workers, "finalReportRecordRel": report}
    shown["projectRoot"] = row.text("projectRoot") or project
    settings = {
        key: row.text(key) for key in ("taskGroup", "taskId", "taskType", "leadModel", "validation")
    }
    settings |= {"task": _task_key(row), "tier": row.tier, "file": row.file}
    return Run(
        SOURCE,
        f"{reader.directory}#{run_id}",
        status,
        has_directory=False,
        native_id=run_id,
        native_status=row.text("status"),
        project=row.text("projectId"),
        task_id=_task(row),
        started_at=row.started_at,
        finished_at=finished_at,
        last_activity_at=None if finished_at else max(filter(None, signs), default=None),
        config={key: value for key, value in settings.items() if value},
        results={"worker_count": len(workers)},
        details=shown,
        sections=[Fields("Index row", [(key, shown.get(key)) for key in _SHOWN])],
        edges=[Edge("lineage", previous.address, [path_alias(previous.address)], "previous")]
        if previous
        else (),
        tasks=[Task(worker, Status.UNKNOWN) for worker in workers],
        artifacts=[
            *logs,
            *([reader.artifact("report", f"{project}/{report}")] if project and report else ()),
        ],
    )
