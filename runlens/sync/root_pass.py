"""One pass over one root: walk, read what changed, write it in batches."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import groupby
from zoneinfo import ZoneInfo

from runlens.files import stamps
from runlens.files.context import RootContext
from runlens.files.session import RowStamps, Session
from runlens.files.tables import TableRef
from runlens.model.problems import Problem
from runlens.model.values import clean_text
from runlens.sources.registry import installed, signature
from runlens.store.ingest.state import RootState
from runlens.store.ingest.units import (
    UnitKey,
    UnitReading,
    UnitState,
    encode_name,
    naming_of,
    unpack,
)
from runlens.store.ingest.writer import RootWriter
from runlens.store.root_writing import update_root
from runlens.store.roots import Root
from runlens.store.writing import WriteConnection
from runlens.sync import stores
from runlens.sync.backlog import Jobs
from runlens.sync.jobs import DECLINED, Job, Workplace, unread
from runlens.sync.nesting import in_rounds
from runlens.sync.walk import Walk, inputs_hold, probes_hold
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
        # By directory, the stores that this pass saw there. A directory with a bad input keeps its
        # old list of parts, but that must not hold back the runs of a store.
        self._stores_seen: dict[bytes, list[bytes]] = {}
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
        """A part is a unit of its own for as long as no directory stands for it."""
        touched = {
            b"" if name == "." else encode_name(name) for name in self.writer.tally.part_owners
        }
        jobs, forgotten, found_stores = [], [], []
        for name in sorted(self.walk.part_owners | touched):
            owner = self.state.directory(name)
            if owner is None:
                continue
            claimed = self.state.claimed_parts(clean_text(os.fsdecode(name)) or ".")
            known = self.state.part_units(name)
            path = os.fsencode(UnitKey(name).path(self.root.path))
            listed = self.state.listed_parts(name)
            kept = self._stores_among(name, [*listed, *known])
            for store in kept:
                found_stores.append(UnitKey(name, store))
                state = known.pop(store, None)
                if state is None or not self._is_surveyed(path, state):
                    jobs.append(Job(UnitKey(name, store), state.source if state else DECLINED))
            for part in listed:
                if part not in claimed and not stores.is_store(part):
                    state = known.pop(part, None)
                    if state is None or not self._is_current(path, state):
                        jobs.append(Job(UnitKey(name, part), owner.source))
            inside = tuple(store + b"/" for store in kept)
            forgotten += [UnitKey(name, part) for part in known if not part.startswith(inside)]
        # In this order, a run that passes from one part to another keeps its id.
        self._read(jobs)
        self._forget(forgotten)
        self._sync_stored_runs(found_stores)

    def _stores_among(self, name: bytes, parts: Iterable[bytes]) -> list[bytes]:
        """The index may lie in the root too, and changes with every pass."""
        found = self._stores_seen.get(name, filter(stores.is_store, parts))
        directory, index = UnitKey(name).path(self.root.path), self.connection.location.target
        return sorted({store for store in found if directory + os.fsdecode(store) != index})

    def _is_surveyed(self, path: bytes, state: UnitState) -> bool:
        is_same = state.readers == signature(*installed().with_stores)
        return is_same and inputs_hold(self.session, path, state)

    def _sync_stored_runs(self, found: Iterable[UnitKey]) -> None:
        jobs, forgotten = [], []
        for name, keys in groupby(found, lambda key: key.directory):
            known = self.state.part_units(name)
            for key in keys:
                store = known.get(key.part)
                if store is None or store.files_stamp == stamps.UNTRUSTED:
                    continue  # it cannot be read just now, so its runs stay as they are
                source = installed().card(store.source or "")
                readers = signature(source) if source else None
                listed = dict(stores.stamped_parts(key.part, self.state.listed_parts(*key)))
                for part, stamp in listed.items():
                    state = known.get(part)
                    is_sound = state is not None and state.files_stamp != stamps.UNTRUSTED
                    if not (
                        state
                        and is_sound
                        and (state.listing_stamp, state.readers) == (stamp, readers)
                    ):
                        jobs.append(Job(UnitKey(name, part), store.source, stamp))
                forgotten += [
                    UnitKey(name, part)
                    for part in known.keys() - listed.keys()
                    if part.startswith(key.part + b"/")
                ]
        self._forget(forgotten)
        self._read(jobs)

    def _is_current(self, path: bytes, state: UnitState) -> bool:
        """Whether a part or side unit has the inputs and the source that it was read with."""
        source = installed().card(state.source or "")
        is_same = source is not None and signature(source) == state.readers
        return is_same and inputs_hold(self.session, path, state)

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
        due = [
            Job(key, state.source)
            for key, state in sorted(self._side_units.items())
            if not self._is_current(key.directory, state)
        ]
        self._read(due)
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
        name = reading.key.directory
        was_listed = not reading.key.part and (reading.parts or not reading.problems)
        if was_listed and name in self.walk.part_owners:
            self._stores_seen[name] = list(filter(stores.is_store, unpack(reading.parts)))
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
