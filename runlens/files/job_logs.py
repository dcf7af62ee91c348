"""The logs of Slurm and PBS jobs: which job wrote one, and whether the scheduler killed it.

A log can take gigabytes, so only its ends are read.
"""

from __future__ import annotations

import os
import re
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from runlens.files import stamps

UNNAMED = "?"  # stands for the job of a kill that neither its line nor its log's name gives
OUT_OF_MEMORY, TIME_LIMIT, CANCELLED = "OutOfMemory", "TimeLimit", "JobCancelled"

_END_BYTES = 2**16
_LONGEST_LINE = 500
_LONGEST_SEQUEL = 4096

_LOG_NAME = re.compile(r".*\.(out|err|log|OU|ER|[oe]\d+([.-]\d+)?)", re.S)
_ERROR_LOG_NAME = re.compile(r".*\.(err|ER|e\d+([.-]\d+)?)", re.S)
_JOB_ID = re.compile(r"\d+(_\d+|\[\d+\])?", re.A)
_JOB_IN_NAME = re.compile(
    r"\.[oe](\d+)$|^(\d+(?:\[\d+\])?)\.|[-_.](\d+_\d+)\.\w+$|[-_.](\d+)\.\w+$", re.A
)
# Newer releases of Slurm begin the line with a time, in place of "slurmstepd:".
_SLURM = r"(?:slurmstepd[^\n]{0,80}?|\] |^)error: |slurmstepd\S{0,80}: "
_KILLS = [
    (cause, re.compile(pattern))
    for cause, pattern in (
        (OUT_OF_MEMORY, r"Detected \d+ oom[-_]kill event\S* in (?:StepId=|step )(?P<job>\d+)"),
        (OUT_OF_MEMORY, r"(?:Job |Step |StepId=)(?P<job>\d+)\S* exceeded (?:\w+ )?memory limit"),
        (OUT_OF_MEMORY, rf"(?:{_SLURM})Exceeded job memory limit\s*$"),
        (OUT_OF_MEMORY, r"PBS: job killed: p?v?mem |Cgroup mem\w* limit exceeded"),
        (TIME_LIMIT, r"\*\*\* (?:JOB|STEP) (?P<job>\d+).* DUE TO TIME LIMIT"),
        (TIME_LIMIT, r"PBS: job killed: (?:walltime|p?cput) "),
        (CANCELLED, r"\*\*\* JOB (?P<job>\d+).* CANCELLED AT |PBS: job killed: "),
    )
]
_MAY_HOLD_KILL = ("oom", " limit", " LIMIT", " CANCELLED AT ", "job killed")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_SCHEDULER_WORDS = re.compile(rf"slurmstepd|=>> PBS|Cgroup mem|\[{_MOMENT.pattern}[.\d]*\] error:")
_AFTERMATH = re.compile(r"\s*$|.*\b(srun|slurmstepd|Terminated|Killed)\b")


class Kill(NamedTuple):
    """A scheduler's line that says it killed a job."""

    cause: str
    line: str
    log: str
    written_at: float  # the log's mtime
    said_at: str | None  # the time in the line, in the cluster's zone
    sequel: str  # the start of what anyone but the scheduler wrote after it


def job_key(job_id: str | None) -> str | None:
    """A job's id as logs spell it, which is without the server that PBS adds."""
    found = _JOB_ID.match(job_id or "")
    return found[0] if found else None


def log_stream(name: str) -> str | None:
    """`stdout` or `stderr`, or None if a file of this name is no log."""
    if not _LOG_NAME.fullmatch(name):
        return None
    return "stderr" if _ERROR_LOG_NAME.fullmatch(name) else "stdout"


def job_in_name(name: str) -> str | None:
    """The job that a log is named after. `12_3` is an element of an array, whose own id differs."""
    found = _JOB_IN_NAME.search(name)
    return found[found.lastindex or 0] if found else None


def read_end(path: str, *, start: bool = False) -> str:
    """The last or the first 64 KiB of a regular file, and nothing of one that cannot be read."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            offset = 0 if start else max(os.fstat(descriptor).st_size - _END_BYTES, 0)
            return os.pread(descriptor, _END_BYTES, offset).decode("utf-8", "replace")
        finally:
            os.close(descriptor)
    return ""


def kills_in(text: str, log: str, written_at: float = 0.0) -> Iterator[tuple[str, Kill]]:
    """Each job that the text says was killed, with its last such line."""
    if not any(word in text for word in _MAY_HOLD_KILL):
        return
    lines = [line[-_LONGEST_LINE:].strip() for line in text.splitlines()]
    named = job_in_name(log)
    latest: dict[str, tuple[int, str]] = {}
    for at, line in enumerate(lines):
        for cause, pattern in _KILLS:
            if found := pattern.search(line):
                job = found.groupdict().get("job") or named or UNNAMED
                before = latest.get(job)
                # Slurm follows the line that gives its reason with one that only says CANCELLED.
                if not (cause == CANCELLED and before and at - before[0] <= 3):
                    latest[job] = at, cause
                break
    for job, (at, cause) in latest.items():
        sequel = "\n".join(line for line in lines[at + 1 :] if not _AFTERMATH.match(line))
        said_at = _MOMENT.search(lines[at])
        # The scheduler's words may follow a progress bar that did not end its line.
        words = _SCHEDULER_WORDS.search(lines[at])
        line = lines[at][words.start() if words else 0 :]
        kill = Kill(cause, line, log, written_at, said_at and said_at[0], sequel[:_LONGEST_SEQUEL])
        yield job, kill


class JobLogs:
    """A folder of logs, which is listed and read at most once in a pass, whoever asks.

    `earlier` is the `memory` of an earlier pass. With it, a folder in which no log changed is not
    read at all, and otherwise only the logs that changed or that hold a kill are.
    """

    def __init__(self, folder: str, earlier: tuple[int, Mapping[str, int]] | None) -> None:
        self._folder, self._logs = folder, _list_logs(folder)
        self._stamps = {name: stamps.trusted_stamp(info) for name, info in self._logs.items()}
        self._stamp = stamps.combine([*self._stamps.values()])
        earlier_stamp, self._earlier = earlier or (stamps.UNTRUSTED, {})
        self.is_unchanged = not self._logs or earlier_stamp == self._stamp != stamps.UNTRUSTED

    def kill(self, job: str) -> Kill | None:
        return self._read[0].get(job)

    def stamp(self, job: str) -> int:
        """A stamp of that job's kill alone, which other output does not change."""
        if self._logs and self.is_unchanged:
            return self._earlier.get(f"/{job}", stamps.ABSENT)
        return self.memory[1].get(f"/{job}", stamps.ABSENT)

    @cached_property
    def memory(self) -> tuple[int, dict[str, int]]:
        """The folder's stamp, and those of each log without a kill and of each `/job` with one."""
        kills, clean = self._read
        digests = {f"/{job}": zlib.crc32(ascii(kill).encode()) << 8 for job, kill in kills.items()}
        return self._stamp, clean | digests

    @cached_property
    def _read(self) -> tuple[dict[str, Kill], dict[str, int]]:
        kills: dict[str, Kill] = {}
        clean = {}
        for name in sorted(self._logs, key=lambda name: (self._logs[name].st_mtime, name)):
            stamp, found = self._stamps[name], {}
            if stamp == stamps.UNTRUSTED or self._earlier.get(name) != stamp:
                text = read_end(f"{self._folder}/{name}")
                found = dict(kills_in(text, name, self._logs[name].st_mtime))
            kills |= found
            if not found and name.isprintable():
                clean[name] = stamp
        return kills, clean


def _list_logs(folder: str) -> dict[str, os.stat_result]:
    logs = {}
    with suppress(OSError):
        for name in sorted(filter(log_stream, os.listdir(folder))):
            with suppress(OSError):
                if stat.S_ISREG((info := os.lstat(f"{folder}/{name}")).st_mode):
                    logs[name] = info
    return logs
