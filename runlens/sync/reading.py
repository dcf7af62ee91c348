"""Reads units into the rows that the writer takes. This is all that a worker process does."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from runlens.files import stamps
from runlens.files.context import RootContext
from runlens.files.session import RowStamps
from runlens.files.tables import TableRef
from runlens.model.problems import Problem
from runlens.sources.registry import describe, installed
from runlens.store.ingest.units import (
    LinkedPlace,
    UnitReading,
)
from runlens.sync.jobs import DECLINED, Job, SourceError, Workplace, unread
from runlens.sync.symlinks import AWAY, followed_target, link_that_is_away
from runlens.system.spool import Spool

_GROUP_BYTES = 2**20

_MakeRows = Callable[[], UnitReading]


class Harvest(NamedTuple):
    readings: list[UnitReading]
    row_stamps: dict[TableRef, RowStamps]
    parsed_bytes: int  # of files of curves
    waits: int  # how often the process had to wait, as for a disk


def read_jobs(place: Workplace, jobs: Sequence[Job], most_bytes: float = math.inf) -> Harvest:
    """With `most_bytes`, it stops after the job that takes the bytes parsed past that."""
    session, waits = place.session, _waits_so_far()
    readings: list[UnitReading] = []
    with installed().printing_to_stderr():
        for group in _read_in_groups(place, jobs, most_bytes):
            readings += [_finished(place.root, job, make_rows) for job, make_rows in group]
    waits = _waits_so_far() - waits
    harvest = Harvest(readings, session.fresh_row_stamps, session.parsed_bytes, waits)
    session.fresh_row_stamps, session.parsed_bytes, session.spool = {}, 0, Spool()
    return harvest


def _read_in_groups(
    place: Workplace, jobs: Sequence[Job], most_bytes: float
) -> Iterator[list[tuple[Job, _MakeRows]]]:
    """Many units are read before any is made into rows.

    That saves a seventh of the time, since each step's code then stays in the processor's cache.
    A parsed file takes far more memory than its rows, so a large one ends the group.
    """
    session, group = place.session, []
    session.document_bytes = 0
    for job in jobs:
        group.append((job, _read_job(place, job)))
        if session.parsed_bytes > most_bytes:
            break
        if session.document_bytes + session.parsed_bytes > _GROUP_BYTES:
            yield group
            group.clear()  # in place, or the caller would hold it while the next is read
            session.document_bytes = 0
    yield group


def _finished(root: RootContext, job: Job, make_rows: _MakeRows) -> UnitReading:
    try:
        reading = make_rows()
    except Exception as error:
        reading = _after_error(job, job.key.path(root.path), error)
    return _with_link(root, job, reading) if root.follows_symlinks else reading


def _waits_so_far() -> int:
    """Unlike the time spent idle, this does not rise when other work takes the cores."""
    import resource  # Windows lacks it, and must get as far as the message that it cannot sync

    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _with_link(root: RootContext, job: Job, reading: UnitReading) -> UnitReading:
    """Notes where a directory that is a followed link leads, so that the daemon can watch there."""
    path = job.key.path(root.path)
    if job.key.is_side_unit or path == root.path:
        return reading
    is_missing = job.source and not job.failure and not os.path.isdir(path)
    if is_missing and (away := link_that_is_away(root.path, path)):
        # Its disk went away after the walk, so what was read is no evidence of anything.
        reading = _failed(job, Problem(away, AWAY.format(os.path.realpath(away))))
    if not job.key.part and os.path.islink(path) and (target := followed_target(root.path, path)):
        return reading._replace(linked=[*reading.linked, LinkedPlace(target, path)])
    return reading


def _read_job(place: Workplace, job: Job) -> _MakeRows:
    path = job.key.path(place.root.path)
    if job.failure is not None:
        return partial(_failed, job, Problem(path, job.failure))
    if job.source is None:
        return partial(unread, job)
    if job.source != DECLINED and installed().card(job.source) is None:
        cause = (
            "it is not installed, so its runs stay as they were: install it, or rebuild the index"
        )
        return partial(_failed, job, Problem(f"source {job.source}", cause))
    # This loads all that reading takes, which a pass with nothing to read is spared.
    from runlens.sync.unit_reading import read_unit

    try:
        return read_unit(place, job, path)
    except Exception as error:
        # This is not put off, since the error holds on to all that was read.
        reading = _after_error(job, path, error)
        return lambda: reading


def _after_error(job: Job, path: str, error: Exception) -> UnitReading:
    """Even a fault of ours costs one unit, not the pass."""
    if isinstance(error, FileNotFoundError):
        return unread(job._replace(listing_stamp=stamps.UNTRUSTED))
    if isinstance(error, OSError):
        return _failed(job, Problem(path, error.strerror or str(error)))
    if isinstance(error, SourceError):
        return _failed(job, error.args[0])
    return _failed(job, Problem(path, f"runlens failed on it: {describe(error)}"))


def _failed(job: Job, problem: Problem) -> UnitReading:
    return unread(job._replace(listing_stamp=stamps.UNTRUSTED))._replace(problems=[problem])
