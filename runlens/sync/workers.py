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

_CHUNK_JOBS, _SLOW_CHUNK_JOBS, _CHUNK_BYTES = 125, 40, 2 * 2**20
# Less than this is read sooner than a worker starts.
_JOBS_PER_WORKER, _BYTES_PER_WORKER = 400, 16 * 2**20
_CHUNKS_AHEAD = 4
# On a slow disk a worker mostly waits, so several share a core. They are not threads, since a
# plugin's reader need not be safe on those.
_SLOW_JOBS_PER_WORKER, _SLOW_WORKERS_PER_CORE, _MOST_SLOW_WORKERS = 50, 3, 16
_ENOUGH_TO_JUDGE = 100  # units; the first few also wait for the imports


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


class Need:
    """How many workers the units that are left call for, judged by those read so far.

    Nothing says beforehand how many bytes of curves a unit has. And a disk that has its names in a
    cache may be quick for the walk, yet slow to read.
    """

    def __init__(self, units: int, was_walk_slow: bool, asked: int | None) -> None:
        """`units` counts the jobs that have a source, and `asked` is the user's number of workers."""
        self._units, self._was_walk_slow, self._asked = units, was_walk_slow, asked
        self._read = self._waits = self._parsed_bytes = 0

    def note(self, found: Harvest) -> None:
        self._read += sum(reading.state.source is not None for reading in found.readings)
        self._waits += found.waits
        self._parsed_bytes += found.parsed_bytes

    @property
    def bytes_each(self) -> float:
        return self._parsed_bytes / max(self._read, 1)

    @property
    def is_disk_slow(self) -> bool:
        return self._was_walk_slow or self._waits >= self._read >= _ENOUGH_TO_JUDGE

    def chunk_jobs(self) -> int:
        """On a slow disk a run of many files takes long, and a few chunks would leave workers idle."""
        most = _SLOW_CHUNK_JOBS if self.is_disk_slow else _CHUNK_JOBS
        return max(int(min(_CHUNK_BYTES / max(self.bytes_each, 1), most)), 1)

    def workers(self) -> int:
        if self._asked is not None:
            return self._asked
        units, cores = self._units - self._read, usable_cores()
        work = units / _JOBS_PER_WORKER + units * self.bytes_each / _BYTES_PER_WORKER
        if self.is_disk_slow:
            work += units / _SLOW_JOBS_PER_WORKER
            cores = min(cores * _SLOW_WORKERS_PER_CORE, _MOST_SLOW_WORKERS)
        return min(cores, units, int(work))


def harvest(
    place: Workplace, archive: Archive, jobs: Iterator[Job], need: Need
) -> Generator[Harvest, None, None]:
    """The jobs' results in order, a chunk at a time."""
    chunk: list[Job] = []
    while chunk := [*chunk, *islice(jobs, _CHUNK_JOBS - len(chunk))]:
        if need.workers() >= 2 and sys.executable:
            with closing(HelperPool(need.workers(), _MOST_SLOW_WORKERS)) as pool:
                yield from _Crew(pool, place, archive).read(chain(chunk, jobs), need)
            return
        # The first unit with any bytes of curves is enough to judge by.
        found = read_jobs(place, chunk, _CHUNK_BYTES if need.bytes_each else 0)
        need.note(found)
        chunk = chunk[len(found.readings) :]
        yield found


class _Crew:
    def __init__(self, pool: HelperPool, place: Workplace, archive: Archive) -> None:
        self._pool, self._place, self._archive = pool, place, archive

    def read(self, jobs: Iterator[Job], need: Need) -> Iterator[Harvest]:
        pending: deque[tuple[Sequence[Job], Callable[[], Harvest]]] = deque()
        while True:
            self._pool.grow(need.workers())
            room = _CHUNKS_AHEAD * self._pool.size
            while len(pending) <= room and (chunk := list(islice(jobs, need.chunk_jobs()))):
                pending.append((chunk, self._submit(chunk)))
            if not pending:
                return
            for found in self._collect(*pending.popleft()):
                need.note(found)
                yield found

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
