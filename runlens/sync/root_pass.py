"""One pass over one root: walk, read what changed, write it in batches."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from zoneinfo import ZoneInfo

from runlens.files.context import RootContext
from runlens.files.session import RowStamps, Session
from runlens.files.tables import TableRef
from runlens.model.problems import Problem
from runlens.store.ingest.state import RootState
from runlens.store.ingest.units import (
    UnitKey,
    UnitReading,
    encode_name,
    naming_of,
)
from runlens.store.ingest.writer import RootWriter
from runlens.store.root_writing import update_root
from runlens.store.roots import Root
from runlens.store.writing import WriteConnection
from runlens.sync.backlog import Jobs
from runlens.sync.jobs import Job, Workplace, unread
from runlens.sync.nesting import in_rounds
from runlens.sync.parts import Parts, outdated
from runlens.sync.walk import Walk, probes_hold
from runlens.sync.workers import Archive, Need, harvest
from runlens.system.helpers import usable_cores

BATCH_UNITS = 1000
_BATCH_ROWS = 100_000
_BYTES_A_ROW = 200  # of files of curves, so that a batch's chunks take no more memory than its rows

Progress = Callable[[str, int, int], None]  # a root's path, units read, units to read


class RootUnavailableError(Exception):
    """The root cannot be reached. The message says how, and its rows stay."""


def require_available(path: str, *, may_be_empty: bool) -> None:
    try:
        with os.scandir(path) as entries:
            is_empty = next(entries, None) is None
    except OSError as error:
        raise RootUnavailableError(error.strerror) from None
    if is_empty and not may_be_empty:
        raise RootUnavailableError(
            "it is empty, as an unmounted disk is; if its runs are really gone, "
            "sync with --allow-empty"
        )


class RootPass:
    def __init__(
        self,
        connection: WriteConnection,
        root: Root,
        *,
        has_runs: bool = True,
        may_be_empty: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.connection, self.root = connection, root
        self.state = RootState(connection, root.id)
        self.writer = RootWriter(connection, root.id, root.path)
        self.session = Session(self.state.recall_row_stamps)
        self.retry: set[str] = set()  # directories with an input that was only busy
        self.too_long: list[Problem] = []  # the units whose names the database cannot index
        self._may_be_empty, self._workers, self._progress = may_be_empty, workers, progress
        self._side_units = self.state.side_units()
        self._parts = Parts(self.state, self.session, root.path, connection.location.target)
        options = root.options
        context = RootContext(
            root.path,
            ZoneInfo(options.zone),
            list(options.mappings.items()),
            options.follow_symlinks,
            options.layout,
            tuple(options.exclude),
        )
        self.walk = Walk(
            root, self.session, context, usable_cores() if workers is None else workers
        )
        self._archive = Archive(connection.location, root.id, has_runs)
        self._place = Workplace(self.session, context, self._archive.recall(lambda: connection))

    def name_of(self, path: str) -> bytes:
        return b"" if path == self.root.path else os.fsencode(os.path.relpath(path, self.root.path))

    def sync_tree(self, top: bytes = b"") -> None:
        """Everything at or below a directory, and whatever elsewhere has an input there."""
        if not top:
            self.walk.visit([top], self.state.tree_lookup(top), recursive=True)
        elif self.state.directory(top) is None:
            self.walk.visit_unknown(top, self.state.some_directories)
            self._visit_dependents([job.key.path(self.root.path) for job in self.walk.jobs])
        else:
            self._visit_dependents(self._visit_known_tree(top))
        self._finish([top] if top else None)

    def _visit_known_tree(self, top: bytes) -> list[str]:
        """Returns the paths of the directories that the index has there."""
        known = self.state.names(top)
        if known:
            self.walk.visit([top], self.state.tree_lookup(top), recursive=True)
            self.walk.seen.update(known)
        return [UnitKey(name).path(self.root.path) for name in known]

    def sync_places(self, paths: Iterable[str], trees: Iterable[str] = ()) -> None:
        """Only these directories, new ones in them, and whatever has an input there."""
        paths = list(paths)
        for top in map(self.name_of, sorted(filter(self.root.holds, trees))):
            if top not in self.walk.seen:
                paths += self._visit_known_tree(top)
        places = set()
        for name in map(self.name_of, filter(self.root.holds, paths)):
            # A directory that the walk does not know is new, or part of a unit further up.
            while name and name not in self.walk.seen and self.state.directory(name) is None:
                self.walk.sought.add(name)
                name = os.path.dirname(name)
            places.add(name)
        self.walk.visit(sorted(places), self.state.some_directories, recursive=False)
        self._visit_dependents(paths)
        self._finish([])

    def _visit_dependents(self, paths: list[str]) -> None:
        above = set()
        for name in map(self.name_of, filter(self.root.holds, paths)):
            while name and (name := os.path.dirname(name)) not in above:
                above.add(name)
        # A unit's own files can have changed only if the event lies below it. Skipping them
        # otherwise saves stats on every task of a sweep whose DB changed.
        due = [
            name
            for name, state in self.state.dependents(paths).items()
            if name not in self.walk.seen
            and (name in above or not probes_hold(self.session, state))
        ]
        self.walk.visit(due, self.state.some_directories, recursive=False)

    def _finish(self, tops: list[bytes] | None) -> None:
        """`tops` are the trees that were walked, or None for the whole root."""
        if self.walk.faults:
            # The next pass must ask that plugin about every directory again.
            with self.connection.transaction():
                update_root(self.connection, self.root.id, readers=None)
        forgotten = list({key for top in self.walk.gone for key in self.state.keys(top)})
        self._forget(forgotten)
        self.walk.jobs.take({key.directory for key in forgotten})
        changed = None if tops is None else [*tops, *self.walk.gone]
        for ready in in_rounds(self.state, self.walk.jobs, changed):
            self._read(ready)
        self._sync_parts()
        self._sync_side_units()

    def _sync_parts(self) -> None:
        touched = {
            b"" if name == "." else encode_name(name) for name in self.writer.tally.part_owners
        }
        due = self._parts.in_directories(self.walk.part_owners | touched)
        # In this order, a run that passes from one part to another keeps its id.
        self._read(due.jobs)
        self._forget(due.forgotten)
        due = self._parts.in_stores()
        self._forget(due.forgotten)
        self._read(due.jobs)

    def _forget_unnamed_side_units(self) -> None:
        """A rebuild would not find a side unit that no run names any more."""
        unnamed = [
            key
            for key in self._side_units
            if (naming := naming_of(os.fsdecode(key.directory), self.root.path))
            and not self.state.is_depended_on(naming)
        ]
        # A unit that is unreadable, or not yet read by this version, may well name them.
        if unnamed and not self.walk.is_review and not self.state.has_problems():
            self._forget(unnamed)
            for key in unnamed:
                del self._side_units[key]

    def _sync_side_units(self) -> None:
        self._forget_unnamed_side_units()
        units = [
            (Job(key, state.source), key.directory, state)
            for key, state in sorted(self._side_units.items())
        ]
        self._read(list(outdated(self.session, units)))
        if self.session.fresh_row_stamps:
            self._commit([], self.session.fresh_row_stamps)

    def _forget(self, keys: Sequence[UnitKey]) -> None:
        # Deepest first, so that a pass that is cut short leaves nothing without its parent.
        keys = sorted(keys, reverse=True)
        for start in range(0, len(keys), BATCH_UNITS):
            self._commit([], {}, keys[start : start + BATCH_UNITS])

    def _read(self, jobs: Jobs) -> None:
        total = len(jobs)
        if not total:
            return
        units = sum(job.source is not None for job in jobs)
        need = Need(units, self.walk.scouts.is_disk_slow, self._workers)
        batch: list[UnitReading] = []
        row_stamps: dict[TableRef, RowStamps] = {}
        done = rows = 0
        storable = filter(self._can_be_stored, jobs)
        with closing(harvest(self._place, self._archive, storable, need)) as chunks:
            for chunk in chunks:
                batch += map(self._without_long_names, chunk.readings)
                row_stamps |= chunk.row_stamps
                done += len(chunk.readings)
                rows += (
                    sum(map(self._take_note, chunk.readings)) + chunk.parsed_bytes // _BYTES_A_ROW
                )
                if len(batch) >= BATCH_UNITS or rows >= _BATCH_ROWS or done == total:
                    self._commit(batch, row_stamps)
                    batch, row_stamps, rows = [], {}, 0
                if self._progress:
                    self._progress(self.root.path, done, total)
        if batch:  # some jobs could not be stored, so the count fell short
            self._commit(batch, row_stamps)

    def _is_too_long(self, name: bytes) -> bool:
        return len(name) > (self.connection.longest_name or len(name))

    def _name_problem(self, path: str) -> Problem:
        limit = self.connection.longest_name
        return Problem(
            path, f"its name is over the {limit:,} bytes that this database takes", False
        )

    def _can_be_stored(self, job: Job) -> bool:
        if not self._is_too_long(job.key.directory + job.key.part):
            return True
        if job.source:
            part = "#" + os.fsdecode(job.key.part) if job.key.part else ""
            self.too_long.append(self._name_problem(job.key.path(self.root.path) + part))
        return False

    def _without_long_names(self, reading: UnitReading) -> UnitReading:
        if self.connection.longest_name is None:
            return reading
        long = [
            run.name
            for run in reading.runs
            if any(self._is_too_long(name.encode()) for name in (run.name, run.slot or ""))
        ]
        problems = [self._name_problem(os.path.join(self.root.path, name)) for name in long]
        return reading._replace(
            runs=[run for run in reading.runs if run.name not in long],
            problems=[*reading.problems, *problems],
        )

    def _take_note(self, reading: UnitReading) -> int:
        """Notes what a reading asks of the rest of the pass. Returns how many rows it holds."""
        if reading.state.has_parts:
            self.walk.part_owners.add(reading.key.directory)
        if reading.key.directory in self.walk.part_owners:
            self._parts.note_stores(reading)
        for problem in reading.problems:
            if problem.transient:
                self.retry.add(os.path.dirname(problem.path))
        return sum(run.row_count for run in reading.runs)

    def _new_side_units(self, readings: Sequence[UnitReading]) -> list[UnitReading]:
        """Rows that mark as unread the side units which these readings are the first to name.

        They are written in the same batch, so a pass that is killed leaves the debt to the next.
        """
        new = []
        for reading in readings:
            source = reading.state.source or ""
            for path in reading.side_units:
                key = UnitKey(encode_name(path), encode_name(source))
                if key not in self._side_units:
                    new.append(unread(Job(key, source)))
                    self._side_units[key] = new[-1].state
        return new

    def _commit(
        self,
        readings: Sequence[UnitReading],
        row_stamps: dict[TableRef, RowStamps],
        forgotten: Sequence[UnitKey] = (),
    ) -> None:
        # A disk that went away during the pass must not look like runs being deleted.
        require_available(self.root.path, may_be_empty=self._may_be_empty)
        self.writer.run_rows.intern_keys([run for reading in readings for run in reading.runs])
        with self.connection.transaction():
            self.writer.write([*readings, *self._new_side_units(readings)], forgotten)
            self.state.save_row_stamps(row_stamps)
