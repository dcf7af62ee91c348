"""Finds the units inside directories that are due: parts, stores, and the runs in stores."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from runlens.files import stamps
from runlens.files.session import Session
from runlens.model.values import clean_text
from runlens.sources.registry import installed, signature
from runlens.store.ingest.state import RootState
from runlens.store.ingest.units import UnitKey, UnitReading, UnitState, unpack
from runlens.sync import stores
from runlens.sync.glances import inputs_hold_so_far
from runlens.sync.jobs import DECLINED, Job
from runlens.sync.walk import inputs_hold, probes_hold
from runlens.system.latency import map_over_disk

_CHECKED_AT_ONCE = 2000

# The job that would read a unit, its directory's path, and its state if it has been read before.
Checked = tuple[Job, bytes, UnitState | None]


class Due(NamedTuple):
    jobs: list[Job]
    forgotten: list[UnitKey]


def outdated(session: Session, units: Sequence[Checked]) -> Iterator[Job]:
    """The jobs of those parts or side units that lack the inputs or the source they were read with."""

    def glance(unit: Checked) -> bool | None:
        _, path, state = unit
        source = installed().card(state.source or "") if state else None
        if not (state and source and signature(source) == state.readers):
            return False
        stamped = state.files, state.files_stamp, state.probes, state.probes_stamp
        return inputs_hold_so_far(session, path, *stamped)

    for (job, _, state), holds in zip(units, map_over_disk(glance, units)[0], strict=True):
        if not (probes_hold(session, state) if state and holds is None else holds):
            yield job


class Parts:
    """A part is a unit of its own for as long as no directory stands for it."""

    def __init__(self, state: RootState, session: Session, root: str, index: str) -> None:
        self._state, self._session, self._root, self._index = state, session, root, index
        # By directory, the stores that this pass saw there. A directory with a bad input keeps its
        # old list of parts, but that must not hold back the runs of a store.
        self._stores_seen: dict[bytes, list[bytes]] = {}
        self._stores: dict[bytes, list[bytes]] = {}  # those that `in_directories` found

    def note_stores(self, reading: UnitReading) -> None:
        if not reading.key.part and (reading.parts or not reading.problems):
            listed = unpack(reading.parts)
            self._stores_seen[reading.key.directory] = list(filter(stores.is_store, listed))

    def in_directories(self, names: Iterable[bytes]) -> Due:
        due, units = Due([], []), list[Checked]()
        for name in sorted(names):
            if owner := self._state.directory(name):
                units += self._in_directory(name, owner.source, due)
            if len(units) >= _CHECKED_AT_ONCE:
                due.jobs.extend(outdated(self._session, units))
                units.clear()
        due.jobs.extend(outdated(self._session, units))
        return due

    def _in_directory(self, name: bytes, source: str | None, due: Due) -> list[Checked]:
        """Adds its stores and its lost parts to `due`. Returns its other parts."""
        claimed = self._state.claimed_parts(clean_text(os.fsdecode(name)) or ".")
        known, listed = self._state.part_units(name), self._state.listed_parts(name)
        path = os.fsencode(UnitKey(name).path(self._root))
        kept = self._stores_among(name, [*listed, *known])
        if kept:
            self._stores[name] = kept
        for store in kept:
            state = known.pop(store, None)
            if state is None or not self._is_surveyed(path, state):
                due.jobs.append(Job(UnitKey(name, store), state.source if state else DECLINED))
        units = [
            (Job(UnitKey(name, part), source), path, known.pop(part, None))
            for part in listed
            if part not in claimed and not stores.is_store(part)
        ]
        inside = tuple(store + b"/" for store in kept)
        due.forgotten.extend(UnitKey(name, part) for part in known if not part.startswith(inside))
        return units

    def _stores_among(self, name: bytes, parts: Iterable[bytes]) -> list[bytes]:
        """The index may lie in the root too, and changes with every pass."""
        found = self._stores_seen.get(name, filter(stores.is_store, parts))
        directory = UnitKey(name).path(self._root)
        return sorted({store for store in found if directory + os.fsdecode(store) != self._index})

    def _is_surveyed(self, path: bytes, state: UnitState) -> bool:
        is_same = state.readers == signature(*installed().with_stores)
        return is_same and inputs_hold(self._session, path, state)

    def in_stores(self) -> Due:
        """Call this once the jobs of `in_directories` are written, since they survey the stores."""
        due = Due([], [])
        for name, found in self._stores.items():
            known = self._state.part_units(name)
            for part in found:
                store = known.get(part)
                # The runs of one that cannot be read just now stay as they are.
                if store and store.files_stamp != stamps.UNTRUSTED:
                    self._in_store(UnitKey(name, part), known, due)
        return due

    def _in_store(self, key: UnitKey, known: dict[bytes, UnitState], due: Due) -> None:
        owner = known[key.part].source
        source = installed().card(owner or "")
        readers = signature(source) if source else None
        listed = dict(stores.stamped_parts(key.part, self._state.listed_parts(*key)))
        for part, stamp in listed.items():
            state = known.get(part)
            if (
                state is None
                or state.files_stamp == stamps.UNTRUSTED
                or (state.listing_stamp, state.readers) != (stamp, readers)
            ):
                due.jobs.append(Job(UnitKey(key.directory, part), owner, stamp))
        due.forgotten.extend(
            UnitKey(key.directory, part)
            for part in known.keys() - listed.keys()
            if part.startswith(key.part + b"/")
        )
