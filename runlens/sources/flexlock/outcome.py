"""How a run ended: the status that flexlock reports, and the one that runlens works out.

They differ when, for example, a `run.complete` is left over from an earlier attempt.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from runlens.files.reader import Reader
from runlens.model.runs import Task
from runlens.model.status import KNOWN_DEAD, Status
from runlens.model.times import read_time
from runlens.model.values import as_mapping, as_text
from runlens.sources.flexlock import deaths, layout
from runlens.sources.flexlock.layout import Record
from runlens.sources.flexlock.queue import ROW_STATUS, roll_up
from runlens.sources.tracebacks import exception_in

_LEFTOVER = "its {} is left over from an earlier attempt"
_BARE_LOCK = "run.lock with no run.complete or run.error: interrupted, or running out of sight"
_GONE = (KNOWN_DEAD, "its processes on this host were killed")


@dataclass(slots=True)
class Outcome:
    native: Status
    status: Status
    detail: str | None = None
    error: Record | None = None  # as flexlock's `show` gives it
    finished_at: datetime | None = None
    unsettled: bool = False
    death: tuple[str, str] | None = None  # the error type and message of work that was killed


@dataclass(slots=True)
class StatusFiles:
    """`run.complete` and `run.error`, and whether each belongs to the present attempt."""

    has_complete: bool
    completed_at: datetime | None
    is_complete: bool
    error: Record | None
    failed_at: datetime | None
    is_failed: bool

    @classmethod
    def read(cls, reader: Reader, directory: str, started_at: datetime | None) -> StatusFiles:
        zone = reader.root.zone
        complete_path = f"{directory}/{layout.COMPLETE}"
        has_complete = reader.exists(complete_path)
        # The file means success even if its content is unreadable, so that is no problem.
        with reader.optional(report=False):
            completed_at = read_time(as_mapping(reader.json(complete_path)).get("ts"), zone)
        error = reader.json_object(f"{directory}/{layout.ERROR}")
        failed_at = read_time((error or {}).get("timestamp"), zone)

        def is_current(moment: datetime | None) -> bool:
            return moment is None or started_at is None or moment >= started_at

        is_complete = has_complete and is_current(completed_at)
        is_failed = error is not None and is_current(failed_at)
        return cls(has_complete, completed_at, is_complete, error, failed_at, is_failed)

    def verdict(self, otherwise: Outcome) -> Outcome:
        """What these files say, and `otherwise` where they say nothing."""
        native = otherwise.native
        if self.has_complete or self.error is not None:
            native = Status.COMPLETE if self.has_complete else Status.FAILED
        detail = None
        if self.has_complete and not self.is_complete:
            detail = _LEFTOVER.format(layout.COMPLETE)
        if self.is_complete:
            return Outcome(native, Status.COMPLETE, finished_at=self.completed_at)
        if self.is_failed:
            return Outcome(native, Status.FAILED, detail, self.error, self.failed_at)
        if self.error is not None:
            detail = detail or _LEFTOVER.format(layout.ERROR)
        return replace(otherwise, native=native, detail=detail or otherwise.detail)


def of_plain_run(reader: Reader, files: StatusFiles) -> Outcome:
    has_lock = reader.exists(layout.LOCK)
    native = Status.INTERRUPTED if has_lock else Status.UNKNOWN
    outcome = files.verdict(
        Outcome(native, native, _BARE_LOCK if has_lock else None, None, None, True)
    )
    if outcome.unsettled and reader.is_flocked(layout.CONTROLLER_LOCK):
        detail = "a live process holds its controller lock"
        return Outcome(outcome.native, Status.RUNNING, detail)
    return outcome


def of_master(reader: Reader, files: StatusFiles, tasks: list[Task]) -> Outcome:
    native = roll_up(ROW_STATUS.get(task.native_status or "", Status.UNKNOWN) for task in tasks)
    status = roll_up(task.status for task in tasks)
    ends = [task.finished_at for task in tasks if task.finished_at]
    finished_at = None if status.is_active else max(ends, default=None)
    outcome = files.verdict(Outcome(native, status, finished_at=finished_at))
    if outcome.status is Status.RUNNING and deaths.sweep_died_here(reader, tasks):
        return replace(outcome, detail="dead: nothing holds its controller lock", death=_GONE)
    return outcome


def with_death(reader: Reader, master: str, task: Task, outcome: Outcome) -> Outcome:
    """The outcome of a task or stage, corrected if its worker was killed."""
    if outcome.status not in (Status.RUNNING, Status.INTERRUPTED):
        return outcome
    if kill := deaths.job_kill(reader, master, task):
        return replace(
            outcome,
            status=Status.INTERRUPTED,
            detail=f"its job {task.job_id} was killed, says {kill.log}",
            finished_at=deaths.finished_at(reader, task, kill),
            death=(kill.cause, kill.line),
        )
    if outcome.status is Status.RUNNING and deaths.died_here(reader, master, task):
        detail = "dead: nothing holds its sweep's controller lock"
        return replace(outcome, detail=detail, death=_GONE)
    if outcome.status is Status.INTERRUPTED and (said := (task.error or "").strip()):
        return replace(outcome, death=("Interrupted", said.rpartition("\n")[2]))
    return outcome


def of_orphaned_task(files: StatusFiles) -> Outcome:
    detail = "a sweep task whose task DB, or row, is not there"
    outcome = files.verdict(Outcome(Status.UNKNOWN, Status.UNKNOWN, unsettled=True))
    return replace(outcome, detail=outcome.detail or detail)


def of_row(task: Task) -> Outcome:
    failed = task.status is Status.FAILED and task.error
    error = {"traceback": task.error, "node": task.node} if failed else None
    finished_at = None if task.status.is_active else task.finished_at
    return Outcome(task.status, task.status, None, error, finished_at)


def of_task(task: Task, files: StatusFiles, *, is_stage: bool) -> Outcome:
    outcome = of_row(task)
    if task.status is Status.PENDING:
        return outcome
    if files.is_complete and (is_stage or task.status in (Status.INTERRUPTED, Status.COMPLETE)):
        detail = None
        if task.status is not Status.COMPLETE:
            scope = "this stage" if is_stage else "it"
            detail = f"{scope} wrote run.complete, though the task's row is {task.native_status}"
        finished_at = files.completed_at or outcome.finished_at
        return Outcome(task.status, Status.COMPLETE, detail, None, finished_at)
    if task.status is Status.FAILED and files.is_failed:
        finished_at = files.failed_at or outcome.finished_at
        return replace(outcome, error=outcome.error or files.error, finished_at=finished_at)
    return outcome


def of_stage_without_directory(task: Task, snapshot: Record) -> Outcome:
    if task.status in (Status.PENDING, Status.COMPLETE) or (snapshot and "result" not in snapshot):
        return of_row(task)
    if snapshot:
        return Outcome(task.status, Status.COMPLETE, "this stage returned a result")
    if task.status is Status.RUNNING:
        return Outcome(task.status, Status.PENDING, "waits for an earlier stage of its task")
    return Outcome(task.status, Status.CANCELLED, "its task ended before this stage began")


def exception_of(error: Record) -> tuple[str | None, str | None]:
    """The type and message, from their own keys or else from the end of the traceback."""
    if error.get("exc_type") or error.get("exc_message"):
        return as_text(error.get("exc_type")), as_text(error.get("exc_message"))
    return exception_in(as_text(error.get("traceback")) or "")
