"""Reads a directory that flexlock wrote: a plain run, a sweep master, a task, or several at once."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from runlens.files.job_logs import log_stream
from runlens.files.reader import Reader
from runlens.model.runs import Artifact, Reading, Task
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_mapping, as_text
from runlens.sources.flexlock import deaths, layout, outcome, queue
from runlens.sources.flexlock.layout import Place, Record
from runlens.sources.flexlock.outcome import Outcome, StatusFiles
from runlens.sources.flexlock.queue import QueueRow
from runlens.sources.flexlock.record import build_run, tag_homes

# How far below a sweep master to look for its tasks. Three levels reach a composite task's stages,
# and the folders in `.flexlock-items` of tasks that share a save_dir.
_TASK_SEARCH_DEPTH = 3


def read_directory(reader: Reader) -> Reading:
    found = _Directory(reader)
    record, ending = found.record, found.outcome
    place = Place.of(reader.directory, record)
    job_logs = list(_job_logs(reader))
    fields: dict[str, Any] = {
        "kind": found.kind,
        "results": found.results(),
        "tasks": found.tasks or (),
        "artifacts": [*_artifacts(reader, place), *job_logs],
    }
    if ending.status is Status.RUNNING or ending.unsettled:
        job_writes = (log.modified_at for log in job_logs)
        writes = filter(None, (reader.newest_write(), *job_writes))
        fields["last_activity_at"] = max(writes, default=None)
        fields["seen_alive"] = ending.status is Status.RUNNING and found.is_alive()
    if found.marker is not None:
        fields |= found.task_fields()
    counts = queue.count_rows(found.tasks) if found.tasks is not None and not found.marker else None
    run = build_run(
        reader, reader.directory, place, record, ending,
        master=found.master, task_counts=counts, **fields,
    )  # fmt: skip
    return Reading([run], found.parts(), tag_homes(reader, place, record))


@dataclass(frozen=True)
class _Directory:
    reader: Reader

    @cached_property
    def lock(self) -> Record:
        lock = self.reader.yaml_mapping(layout.LOCK, bare_exponents=True)
        if lock is None:
            return {}
        if "config" not in lock and "result" not in lock and not self._ends_whole():
            self.reader.problem(layout.LOCK, "has no config; it may be cut short")
        elif not isinstance(lock.get("config") or {}, dict):
            self.reader.problem(layout.LOCK, "its config is not a mapping; it may be cut short")
        return lock

    def _ends_whole(self) -> bool:
        """Whether a run.lock that has no config is complete, and not cut short.

        It was cut if its last line is unfinished, or if it has keys that flexlock writes only along
        with a config.
        """
        text = self.reader.text(layout.LOCK) or ""
        return text.endswith("\n") and "fingerprint:" not in text and "repos:" not in text

    @cached_property
    def marker(self) -> Record | None:
        return self.reader.json_object(layout.MARKER)

    @cached_property
    def task_id(self) -> str | None:
        return as_text((self.marker or {}).get("task_id"))

    @cached_property
    def master(self) -> str | None:
        return queue.marked_master(self.reader, self.reader.directory, self.marker or {})

    @cached_property
    def row(self) -> QueueRow | None:
        if self.master is None or self.task_id is None:
            return None
        return QueueRow.fetch(self.reader, self.master, self.task_id)

    @cached_property
    def stage(self) -> int | None:
        return self.row.stage_at(self.reader.directory, self.lock) if self.row else None

    @cached_property
    def own_rows(self) -> dict[str, Record] | None:
        if not self.reader.exists(layout.TASK_DB):
            return None
        return self.reader.table(layout.task_table(self.reader.directory))

    @cached_property
    def tasks(self) -> list[Task] | None:
        if self.own_rows is None:
            return None
        tasks = (queue.task_of(task_id, row) for task_id, row in self.own_rows.items())
        return [deaths.with_kill(self.reader, self.reader.directory, task) for task in tasks]

    def parts(self) -> list[str]:
        # A bad row is reported when its own part is read, so it is not reported here too.
        with self.reader.optional(report=False):
            return [
                part
                for task_id, row in (self.own_rows or {}).items()
                for part in QueueRow(self.reader, self.reader.directory, task_id, row).parts()
            ]

    @cached_property
    def orphans(self) -> list[Status] | None:
        """For a master that lost its DB, how its tasks ended; None for any other directory."""
        reader = self.reader
        if (
            self.marker is not None
            or reader.exists(layout.TASK_DB)
            or not layout.is_stub(self.lock)
        ):
            return None
        found = list(_orphan_statuses(reader, reader.directory, _TASK_SEARCH_DEPTH))
        was_master = found or "task_record" in self.lock or reader.exists(layout.TASK_DUMP)
        return found if was_master else None

    @cached_property
    def kind(self) -> str:
        if self.marker is not None or (self.reader.exists(layout.MARKER) and not self.own_rows):
            return "sweep_task"
        is_master = self.reader.exists(layout.TASK_DB) or self.orphans is not None
        return "sweep_master" if is_master else "run"

    @cached_property
    def lock_is_outdated(self) -> bool:
        """After a forced sweep, the lock still describes the task that ran here before."""
        return self.row is not None and as_text(self.lock.get("task_id")) not in (
            None,
            self.task_id,
        )

    @cached_property
    def record(self) -> Record:
        lock = self.lock
        if self.row is None:
            return lock
        is_masters = "task_id" not in lock and self.reader.exists(layout.TASK_DB)
        if "config" in lock and not self.lock_is_outdated and not is_masters:
            return lock
        record = self.row.record(self.stage)
        return {**record, **lock} if "config" not in lock else record

    @cached_property
    def files(self) -> StatusFiles:
        started_at = read_time(self.record.get("timestamp"), self.reader.root.zone)
        return StatusFiles.read(self.reader, self.reader.directory, started_at)

    @cached_property
    def outcome(self) -> Outcome:
        if self.row is not None:
            ending = outcome.of_task(self.row.task, self.files, is_stage=self.stage is not None)
            ending = outcome.with_death(self.reader, self.row.master, self.row.task, ending)
            if self.lock_is_outdated and ending.detail is None:
                return replace(ending, detail="its lock is an earlier task's; the row is used")
            return ending
        if self.marker is not None:
            return outcome.of_orphaned_task(self.files)
        if self.tasks is not None:
            return outcome.of_master(self.reader, self.files, self.tasks)
        if self.kind == "run":
            ending = outcome.of_plain_run(self.reader, self.files)
            if ending.status is Status.INTERRUPTED and self.reader.has_problem(layout.LOCK):
                return replace(ending, status=Status.UNKNOWN, detail="its run.lock cannot be read")
            return ending
        if self.orphans is None:
            unknown = Status.UNKNOWN
            return self.files.verdict(
                Outcome(unknown, unknown, "its task DB or marker is unreadable")
            )
        ends = [Status.INTERRUPTED if end is Status.UNKNOWN else end for end in self.orphans]
        status = queue.roll_up(ends) if ends else Status.UNKNOWN
        detail = f"its task DB is gone; rolled up from {len(ends)} task directories"
        return self.files.verdict(Outcome(Status.INTERRUPTED, status, detail))

    def results(self) -> Record | None:
        record, status = self.record, self.outcome.status
        if status is Status.PENDING:
            return None
        if "result" in record:
            return queue.wrap_result(record["result"])
        if record.get("result_storage") != "record" and self._results_file_is_current():
            value = self.reader.json(layout.RESULTS)
            return None if value is None else queue.wrap_result(value)
        return self.row.result(self.stage) if self.row and status is Status.COMPLETE else None

    def _results_file_is_current(self) -> bool:
        """Whether `results.json` comes from the present attempt.

        A rerun that fails leaves the old file behind. It holds no time, so its mtime must tell.
        """
        if not self.reader.exists(layout.RESULTS):
            return False
        if self.outcome.status is Status.COMPLETE:
            return True
        written = self.reader.modified_at(layout.RESULTS)
        began = self.reader.modified_at(layout.MARKER) or self.reader.modified_at(layout.LOCK)
        if written is None or self.files.has_complete or (began and written < began):
            return False
        # Copying a tree resets its mtimes, which defeats the test above. So the results of a failed
        # run count only if they are no newer than the time recorded in its error.
        failed_at = self.files.failed_at if self.files.is_failed else None
        return failed_at is None or written <= failed_at + timedelta(milliseconds=10)

    def is_alive(self) -> bool:
        return self.reader.is_flocked(layout.CONTROLLER_LOCK)

    def task_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"task_id": self.task_id, "native_id": self.task_id}
        if self.row is not None:
            part = queue.part_name(self.row.task_id, self.stage)
            fields |= {"stands_for": f"{self.master}#{part}", "node": self.row.task.node}
            fields["started_at"] = self._task_start(self.row.task)
            if self.lock_is_outdated:
                # Downstream runs copy the outdated lock's timestamp, so comparing it with the row's
                # would wrongly mark them as stale.
                fields["version"] = None
        return fields

    def _task_start(self, task: Task) -> datetime | None:
        if task.status is Status.PENDING:
            return None
        return read_time(self.record.get("timestamp"), self.reader.root.zone) or task.started_at


def _orphan_statuses(reader: Reader, directory: str, depth: int) -> Iterator[Status]:
    for name in reader.listing(directory).directories:
        path = f"{directory}/{name}"
        marker = reader.json_object(f"{path}/{layout.MARKER}")
        if marker is None:
            if depth > 1:
                yield from _orphan_statuses(reader, path, depth - 1)
        elif queue.marked_master(reader, path, marker) == reader.directory:
            yield outcome.of_orphaned_task(StatusFiles.read(reader, path, None)).status


def _artifacts(reader: Reader, place: Place) -> Iterator[Artifact]:
    for name in sorted(name for name in reader.listing().names if name.endswith(".log")):
        yield reader.artifact("log", name, log_base=reader.directory)
    manifest = reader.json_object(layout.OUTPUTS) or {}
    for output in as_mapping(manifest.get("outputs")).values():
        path = as_mapping(output).get("path")
        if isinstance(path, str) and path:
            yield reader.artifact("output", _output_path(reader, place, path))


def _job_logs(reader: Reader) -> Iterator[Artifact]:
    """Only the master lists them. `logs` picks out a task's own when it is asked."""
    for folder in filter(reader.exists, layout.JOB_LOGS):
        with reader.optional():
            names = reader.listing(folder).files
        for name in names:
            if stream := log_stream(name):
                yield reader.artifact(stream, f"{folder}/{name}", log_base=reader.directory)


def _output_path(reader: Reader, place: Place, path: str) -> str:
    """Where an output is now. One inside the run's directory has moved along with it."""
    if place.recorded and (marker := f"/{place.recorded.lstrip('/')}/") in path:
        return os.path.join(place.real, path.partition(marker)[2])
    return reader.root.mapped(path)
