"""A sweep's task DB: its rows, the stages inside a composite row, and the markers that name them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runlens.files.limits import BadInputError
from runlens.files.listing import is_within
from runlens.files.reader import Reader, parse_yaml
from runlens.files.tables import Row
from runlens.files.text import parse_json
from runlens.model.runs import Task
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_text
from runlens.sources.flexlock import layout
from runlens.sources.flexlock.layout import Record

ROW_STATUS = {
    "pending": Status.PENDING,
    "running": Status.RUNNING,
    "done": Status.COMPLETE,
    "failed": Status.FAILED,
    "interrupted": Status.INTERRUPTED,
}
_INHERITED = ("repos", "env", "note")
_COMPOSITE = re.compile(r"^_stages_:", re.M)
_ENDS_TASK_ID = re.compile(r"(.*)/(\d+)", re.S)


def task_of(task_id: str, row: Row) -> Task:
    native = as_text(row.get("status"))
    return Task(
        task_id,
        ROW_STATUS.get(native or "", Status.UNKNOWN),
        native,
        as_text(row.get("node")),
        as_text(row.get("job_id")),
        as_text(row.get("tag")),
        read_time(row.get("ts_start")),
        read_time(row.get("ts_end")),
        as_text(row.get("error")),
    )


def count_rows(tasks: Iterable[Task]) -> dict[str, int]:
    return {**dict.fromkeys(ROW_STATUS, 0), **Counter(str(task.native_status) for task in tasks)}


def roll_up(statuses: Iterable[Status]) -> Status:
    present = set(statuses)
    if any(status.is_active for status in present):
        return Status.RUNNING
    for status in (Status.FAILED, Status.INTERRUPTED):
        if status in present:
            return status
    return Status.COMPLETE


def part_name(task_id: str, stage: int | None) -> str:
    return task_id if stage is None else f"{task_id}/{stage + 1}"


@dataclass(frozen=True)
class QueueRow:
    """One row of a task DB. Each column is parsed on first use, since most are never needed."""

    reader: Reader
    master: str
    task_id: str
    row: Row

    @classmethod
    def fetch(cls, reader: Reader, master: str, task_id: str) -> QueueRow | None:
        row = reader.row(layout.task_table(master), task_id)
        return None if row is None else cls(reader, master, task_id, row)

    @classmethod
    def of_part(cls, reader: Reader, part: str) -> tuple[QueueRow | None, int | None]:
        whole = cls.fetch(reader, reader.directory, part)
        if whole is None and (staged := _ENDS_TASK_ID.fullmatch(part)):
            return cls.fetch(reader, reader.directory, staged[1]), int(staged[2]) - 1
        return whole, None

    def _column(self, name: str, parse: Callable[[str], Any]) -> Any:
        text = as_text(self.row.get(name))
        try:
            return parse(text) if text else None
        except BadInputError as error:
            path = f"{layout.task_table(self.master).path}#{self.task_id}"
            self.reader.problem(path, f"its {name} cannot be read: {error}")
            return None

    def _yaml(self, name: str) -> Any:
        return self._column(name, lambda text: parse_yaml(text, bare_exponents=False))

    @cached_property
    def task(self) -> Task:
        return task_of(self.task_id, self.row)

    @cached_property
    def info(self) -> Record:
        return as_mapping(self._yaml("task_info"))

    @cached_property
    def snapshot(self) -> Record:
        return as_mapping(self._column("snapshot", parse_json))

    @cached_property
    def stages(self) -> list[Record]:
        """The configs of a composite task; none for a plain one."""
        if not _COMPOSITE.search(as_text(self.row.get("task_info")) or ""):
            return []
        return [as_mapping(stage) for stage in as_list(self.info.get("_stages_"))]

    def parts(self) -> list[str]:
        return [part_name(self.task_id, at) for at in range(len(self.stages))] or [self.task_id]

    def stage_at(self, directory: str, lock: Record) -> int | None:
        """The index of the stage that ran in `directory`, or None if the task has no stages.

        It is the stage with the lock's save_dir or, failing that, the one whose save_dir ends most
        like the directory.
        """
        if not self.stages:
            return None
        place = layout.Place.of(directory, lock)
        recorded = [layout.save_dir_of(config) or "" for config in self.stages]
        if recorded.count(place.recorded or "/") == 1:
            return recorded.index(place.recorded or "/")
        return max(
            range(len(recorded)), key=lambda at: layout.shared_tail(recorded[at], place.real)
        )

    def started_record(self, stage: int | None) -> Record:
        """The snapshot that a worker took of the task or stage; empty before it starts."""
        if stage is None:
            return self.snapshot
        wanted = layout.save_dir_of(self.stages[stage])
        for record in map(as_mapping, as_mapping(self.snapshot.get("stages")).values()):
            if layout.save_dir_of(layout.config_of(record)) == wanted:
                return record
        return {}

    def record(self, stage: int | None) -> Record:
        record = {} if self.task.status is Status.PENDING else self.started_record(stage)
        if "config" not in record:
            record = {**record, "config": self.info if stage is None else self.stages[stage]}
        return record if record.get("record_version") == 2 else self._inherit(record)

    def _inherit(self, record: Record) -> Record:
        master = master_lock(self.reader, self.master)
        zone = self.reader.root.zone
        began = read_time(record.get("timestamp"), zone)
        submitted = read_time(master.get("timestamp"), zone)
        if began and submitted and submitted > began:
            # A later sweep overwrote the master's lock, so it no longer describes this task.
            return record
        return {
            **record,
            **{key: master[key] for key in _INHERITED if record.get(key) is None and key in master},
        }

    def result(self, stage: int | None) -> Record | None:
        if "result" in (record := self.started_record(stage)):
            return wrap_result(record["result"])
        value = self._yaml("result_info")
        if stage is not None:
            entries = as_list(value)
            value = as_mapping(entries[stage]).get("result") if stage < len(entries) else None
        return None if value is None else wrap_result(value)


def wrap_result(value: Any) -> Record:
    return value if isinstance(value, dict) else {"result": value}


def master_lock(reader: Reader, master: str) -> Record:
    """The sweep master's lock. The last one read is cached, since all of its tasks ask for it."""
    path = os.path.join(master, layout.LOCK)
    info = reader.stat(path)
    identity = (path, info and (info.st_ctime_ns, info.st_mtime_ns, info.st_size))
    known = reader.session.memo.get("master lock")
    if known is None or known[0] != identity:
        lock = reader.yaml_mapping(path, bare_exponents=True)
        if lock is None:
            return {}
        known = reader.session.memo["master lock"] = (identity, lock)
    return as_mapping(known[1])


def marked_master(reader: Reader, directory: str, marker: Record) -> str | None:
    """The directory of the sweep master that a task's marker names.

    In a moved or copied tree the marker names the old place, so a master above the task is
    preferred to it.
    """
    named, task_id = marker.get("db"), as_text(marker.get("task_id"))
    if not isinstance(named, str) or not named or not task_id:
        return None
    parent = os.path.dirname(directory)
    if reader.root.follows_symlinks:
        parent = os.path.dirname(os.path.realpath(directory))
    recorded = os.path.dirname(os.path.normpath(os.path.join(parent, reader.root.mapped(named))))
    if is_within(directory, recorded):
        return recorded
    above = [path for path in layout.ancestors(directory) if is_within(path, reader.root.path)]
    for path in above:
        if reader.exists(layout.task_table(path).path) and QueueRow.fetch(reader, path, task_id):
            return path
    for path in above:
        if layout.shared_tail(path, recorded) and reader.exists(f"{path}/{layout.LOCK}"):
            return path
    return recorded
