"""Finds and loads the files of one pi-subagent run, wherever its project has been moved."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from runlens.files.listing import is_within
from runlens.files.reader import Reader
from runlens.model.values import as_list, as_mapping, as_text
from runlens.sources.event_logs import EventLog, read_event_log
from runlens.sources.pi_subagent.events import FORMAT, STATUSES, Json
from runlens.sources.recorded_paths import path_fault

SOURCE = "pi-subagent"
RECORD, EVENTS, RESULT = "run.json", "events.jsonl", "result.json"
ATTEMPTS, FIRST_TASK, DEFAULT_RUNS = "attempts", "task-1", ".pi/agent/runs"

_BACKENDS = ("inline", "headless", "tmux")
_ID = re.compile(r"(?!\.+$)[A-Za-z0-9._-]+")
_GENERATED_ID = re.compile(r"run_[0-9a-z]+_[0-9a-f]{6}")


def first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _record_of(value: Any) -> Json | None:
    """The content of run.json in the v2 layout, converted if it is v1. None if it is neither."""
    record = as_mapping(value)
    if not isinstance(record.get("runId"), str):
        return None
    if record.get("schemaVersion") == 2:
        listed = map(as_mapping, as_list(record.get("attempts")))
        return record | {"attempts": [a for a in listed if isinstance(a.get("attemptId"), str)]}
    if not isinstance(record.get("tasks"), list):
        return None
    attempts = [
        task
        | {"attemptId": as_text(task.get("taskId")) or FIRST_TASK}
        | {"status": first(task.get("status"), "pending")}
        | {key: first(task.get(key), record.get(key)) for key in ("startedAt", "updatedAt")}
        for task in map(as_mapping, record["tasks"])
    ]
    last = attempts[-1] if attempts else {}
    latest = first(record.get("aggregateTaskId"), last.get("attemptId"))
    named = next((each for each in attempts if each["attemptId"] == latest), last)
    return record | {
        "attempts": attempts,
        "latestAttemptId": latest,
        "status": first(record.get("status"), named.get("status"), "pending"),
        "failureKind": first(record.get("failureKind"), named.get("failureKind")),
        "mode": first(record.get("mode"), "single"),
        "correlationId": None,
        "parentSessionId": None,
    }


def _usable(value: Any) -> Json | None:
    result = as_mapping(value)
    if not all(isinstance(result.get(key), str) for key in ("runId", "cwd", "status")):
        return None
    if result.get("backend") not in _BACKENDS or result["status"] not in STATUSES:
        return None
    return result | {
        "attemptId": as_text(first(result.get("attemptId"), result.get("taskId"))) or FIRST_TASK,
        "startedAt": first(result.get("startedAt"), "1970-01-01T00:00:00.000Z"),
        "metadata": as_mapping(result.get("metadata")) or {"contextLengthExceeded": False},
    }


@dataclass
class RunFiles:
    reader: Reader
    record: Json | None
    _results: dict[str, Json | None] = field(default_factory=dict)

    @classmethod
    def load(cls, reader: Reader) -> RunFiles:
        return cls(reader, _record_of(reader.json(RECORD)))

    def is_ours(self) -> bool:
        """Whether pi-subagent wrote this directory.

        Many tools write a run.json, so when it cannot be read, the path or the other files decide.
        """
        directory = self.reader.directory
        return bool(
            self.record
            or self.result_of(None)
            or "/.pi/" in directory
            or _GENERATED_ID.fullmatch(os.path.basename(directory))
            or {RECORD, ATTEMPTS, EVENTS} <= self.reader.listing().names
        )

    @cached_property
    def log(self) -> EventLog:
        return read_event_log(self.reader, EVENTS, FORMAT)

    @property
    def attempts(self) -> list[Json]:
        return list(self.record["attempts"]) if self.record else []

    def attempt_ids(self) -> list[str]:
        """The ids that run.json lists. Without that file, the names of the attempts' folders."""
        if self.record:
            return list(dict.fromkeys(attempt["attemptId"] for attempt in self.attempts))
        return self.reader.listing(ATTEMPTS).directories or [FIRST_TASK]

    def attempt(self, wanted: str | None) -> Json:
        record = self.record or {}
        wanted = first(wanted, record.get("latestAttemptId"), record.get("activeAttemptId"))
        last = self.attempts[-1] if self.attempts else {}
        return next((each for each in self.attempts if each["attemptId"] == wanted), last)

    def result_of(self, wanted: str | None) -> Json | None:
        attempt = self.attempt(wanted)
        paths = []
        if as_text(attempt.get("resultPath")) and as_text(attempt.get("artifactCwd")):
            path, fault = self.locate(str(attempt["resultPath"]), attempt["artifactCwd"])
            if fault:
                self.reader.problem(RECORD, f"its resultPath is refused: {fault}")
            paths += [] if fault else [path]
        if wanted is None:
            folders = self.reader.listing(ATTEMPTS).directories
            paths.append(
                f"{ATTEMPTS}/{folders[-1]}/{RESULT}" if folders else f"{FIRST_TASK}/{RESULT}"
            )
        elif _ID.fullmatch(wanted):
            paths += [f"{ATTEMPTS}/{wanted}/{RESULT}", f"{wanted}/{RESULT}"]
        return next(filter(None, map(self._result_at, paths)), None)

    def _result_at(self, path: str) -> Json | None:
        path = self.reader.absolute(path)
        if path not in self._results:
            self._results[path] = _usable(self.reader.json(path))
        return self._results[path]

    @cached_property
    def project(self) -> str:
        """Where the project is now: the run's directory without its `<runsDir>/<runId>` ending."""
        folder = os.path.dirname(self.reader.directory)
        if "/.pi/" in folder:
            return folder.rpartition("/.pi/")[0] or "/"
        runs = os.path.normpath(as_text((self.record or {}).get("runsDir")) or DEFAULT_RUNS)
        return folder.removesuffix("/" + runs) or folder

    def locate(self, relative: str, base: Any) -> tuple[str, str | None]:
        """Where a recorded path is now, and the reason not to open it, or None if it is safe."""
        if fault := path_fault(relative):
            return relative, fault
        record = self.record or {}
        for name in (record.get("runId"), os.path.basename(self.reader.directory)):
            if inside := f"/{relative}".partition(f"/{name}/")[2]:
                return os.path.join(self.reader.directory, inside.lstrip("/")), None
        home, cwd = self.project, as_text(record.get("cwd"))
        if cwd and isinstance(base, str) and base != cwd:
            is_below = is_within(base, cwd)
            home = home + base[len(cwd) :] if is_below else self.reader.root.mapped(base)
        path = os.path.normpath(os.path.join(home, relative))
        return path, None if is_within(path, self.project) else "it lies outside the project"
