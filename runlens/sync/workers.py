"""Reads units in helper processes when they are many or large."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from runlens.files.context import RootContext
from runlens.files.session import Session
from runlens.model.curves import StoredCurves
from runlens.store.ingest.recall import RowSource, recall_curves
from runlens.store.ingest.units import UnitKey
from runlens.store.location import Location
from runlens.store.opening import open_for_reading
from runlens.sync.jobs import Job, Workplace
from runlens.sync.reading import Harvest, read_jobs
from runlens.system.helpers import HelperDiedError, HelperPool, usable_cores

_CHUNK_JOBS, _CHUNK_BYTES = 125, 2 * 2**20
# Less than this is read sooner than a worker starts.
_JOBS_PER_WORKER, _BYTES_PER_WORKER = 400, 16 * 2**20
_CHUNKS_AHEAD = 4
# On a slow disk a worker mostly waits, so several share a core. They are not threads, since a
# plugin's reader need not be safe on those.
_SLOW_JOBS_PER_WORKER, _SLOW_WORKERS_PER_CORE, _MOST_SLOW_WORKERS = 125, 4, 16


class Archive(NamedTuple):
    """The index that holds a root's curves so far."""

    location: Location
    root_id: int
    has_runs: bool

    def recall(self, database: Callable[[], RowSource]) -> Callable[[UnitKey, str], StoredCurves]:
        if not self.has_runs:
            return lambda unit, name: StoredCurves()
        return lambda unit, name: recall_curves(
            database(), self.root_id, unit.id(self.root_id), name
        )


class Need(NamedTuple):
    """What decides how many workers read."""

    units: int  # the jobs that have a source
    is_disk_slow: bool
    workers: int | None  # as the user asked

    def worth_starting(self, read: int, bytes_each: float) -> int:
        if self.workers is not None:
            return self.workers
        units, cores = self.units - read, usable_cores()
        work = units / _JOBS_PER_WORKER + units * bytes_each / _BYTES_PER_WORKER
        if self.is_disk_slow:
            work += units / _SLOW_JOBS_PER_WORKER
            cores = min(cores * _SLOW_WORKERS_PER_CORE, _MOST_SLOW_WORKERS)
        return min(cores, units, int(work))


def harvest(
    place: Workplace, archive: Archive, jobs: Iterator[Job], need: Need
) -> Generator[Harvest, None, None]:
    """The jobs' results in order, a chunk at a time.

    Nothing says beforehand how many bytes of curves a unit has, so the rest are judged by the first.
    """
    read = parsed = 0
    chunk: list[Job] = []
    while chunk := [*chunk, *islice(jobs, _CHUNK_JOBS - len(chunk))]:
        bytes_each = parsed / max(read, 1)
        count = need.worth_starting(read, bytes_each)
        if count >= 2 and sys.executable:
            with closing(HelperPool(count)) as pool:
                size = max(int(_CHUNK_BYTES / max(bytes_each, _CHUNK_BYTES / _CHUNK_JOBS)), 1)
                yield from _Crew(pool, place, archive).read(chain(chunk, jobs), size, count)
            return
        # The first unit with any bytes of curves is enough to judge by.
        found = read_jobs(place, chunk, _CHUNK_BYTES if parsed else 0)
        read += sum(job.source is not None for job in chunk[: len(found.readings)])
        chunk, parsed = chunk[len(found.readings) :], parsed + found.parsed_bytes
        yield found


class _Crew:
    def __init__(self, pool: HelperPool, place: Workplace, archive: Archive) -> None:
        self._pool, self._place, self._archive = pool, place, archive

    def read(self, jobs: Iterator[Job], size: int, workers: int) -> Iterator[Harvest]:
        pending: deque[tuple[Sequence[Job], Callable[[], Harvest]]] = deque()
        while chunk := list(islice(jobs, size)):
            pending.append((chunk, self._submit(chunk)))
            if len(pending) > _CHUNKS_AHEAD * workers:
                yield from self._collect(*pending.popleft())
        while pending:
            yield from self._collect(*pending.popleft())

    def _submit(self, jobs: Sequence[Job]) -> Callable[[], Harvest]:
        return self._pool.submit(_read_in_worker, self._place.root, self._archive, jobs)

    def _collect(self, chunk: Sequence[Job], result: Callable[[], Harvest]) -> Iterator[Harvest]:
        try:
            yield result()
        except HelperDiedError:
            yield from map(self._read_alone, chunk)

    def _read_alone(self, job: Job) -> Harvest:
        """After a worker died, its jobs are tried one by one, so that only the fatal one is lost.

        That one is tried once more without its curves, which are what may have taken the memory.
        """
        for attempt in (job, job._replace(skips_curves=True)):
            try:
                return self._submit([attempt])()
            except HelperDiedError as death:
                failure = f"the process reading it {death}"
        return read_jobs(self._place, [job._replace(failure=failure)])


@cache
def _worker_session() -> Session:
    return Session()


@cache
def _worker_database(location: Location) -> RowSource:
    return open_for_reading(location)


def _read_in_worker(root: RootContext, archive: Archive, jobs: Sequence[Job]) -> Harvest:
    recall = archive.recall(lambda: _worker_database(archive.location))
    return read_jobs(Workplace(_worker_session(), root, recall), jobs)
