"""The jobs that a walk found, kept on disk if they are many."""

from __future__ import annotations

import marshal
import sqlite3
import weakref
from collections.abc import Iterable, Iterator

from runlens.model.errors import RunlensError
from runlens.store.ingest.units import UnitKey
from runlens.sync.jobs import Job

_IN_MEMORY_KIB = 16 * 1024
_SEEN = slice(1, Job._fields.index("offer"))  # what the walk says of a directory


class Backlog:
    """At most one job for each directory. They come out in the order of a walk from the top, so
    that no directory is written before its parent, and the tasks of a sweep stay together.
    """

    def __init__(self) -> None:
        self.trainings: set[bytes] = set()
        # With no name, SQLite makes a file only when its cache is full, and unlinks it at once.
        self._jobs = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._jobs.close)
        self._jobs.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_IN_MEMORY_KIB};"
            "CREATE TABLE job (place BLOB PRIMARY KEY, facts BLOB) WITHOUT ROWID"
        )

    def add(self, job: Job) -> None:
        name = job.key.directory
        if job.is_training:
            self.trainings.add(name)
        facts = marshal.dumps(job[_SEEN])
        try:
            self._jobs.execute("REPLACE INTO job VALUES (?, ?)", (_place(name), facts))
        except sqlite3.OperationalError as error:
            raise RunlensError(
                f"a temporary file cannot be written ({error}): name a folder with room in TMPDIR"
            ) from None

    def take(self, names: Iterable[bytes]) -> dict[bytes, Job]:
        """Removes and returns the jobs of these directories."""
        taken = {}
        for place in sorted(map(_place, names)) if self else ():
            for row in self._jobs.execute("SELECT * FROM job WHERE place = ?", (place,)).fetchall():
                job = _job(*row)
                taken[job.key.directory] = job
                self._jobs.execute("DELETE FROM job WHERE place = ?", (place,))
        self.trainings.difference_update(taken)
        return taken

    def clear(self) -> None:
        self._jobs.execute("DELETE FROM job")
        self.trainings.clear()

    def __iter__(self) -> Iterator[Job]:
        return (_job(*row) for row in self._jobs.execute("SELECT * FROM job ORDER BY place"))

    def __len__(self) -> int:
        return int(self._jobs.execute("SELECT count(*) FROM job").fetchone()[0])


Jobs = list[Job] | Backlog


def _place(name: bytes) -> bytes:
    """NUL sorts before every letter, so all that lies in a directory comes straight after it."""
    return name.replace(b"/", b"\0")


def _job(place: bytes, facts: bytes) -> Job:
    return Job(UnitKey(place.replace(b"\0", b"/")), *marshal.loads(facts))
