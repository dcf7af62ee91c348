"""Settles which run a training folder belongs to.

A trainer's logs may be a run of their own, or a part of the run in a folder above. Each such
training folder is offered to the claimed directories above it, the topmost first, but never past
one that holds a run of an ordinary source. A directory takes those that are its own when it is
read, and the rest are read as runs themselves.

The offers are worked out from the index and the walk's jobs alone, so a pass that is killed leaves
nothing that the next cannot see, and a directory is read again whenever its offer changes.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from runlens.sources.registry import installed, signature
from runlens.store.ingest.state import RootState
from runlens.store.ingest.units import Nest, UnitKey, UnitState, unpack
from runlens.sync.backlog import Backlog, Jobs
from runlens.sync.jobs import DECLINED, Job, Offer

_NO_NEST = Nest(0, 0, b"", b"", 0)


def in_rounds(
    state: RootState, backlog: Backlog, changed: Collection[bytes] | None
) -> Iterator[Jobs]:
    """The jobs and any others that offers call for. Write each round before asking for the next.

    Only what lies around the `changed` directories is looked at, or with None the whole root.
    """
    if not backlog.trainings and not state.has_nests():
        yield backlog
        backlog.clear()
        return
    tops = {b""} if changed is None else _tops(state, changed, {j.key.directory for j in backlog})
    pending: dict[bytes, Job] = {}
    tried: set[tuple[bytes, Offer]] = set()
    while True:
        nests = {name: nest for top in tops for name, nest in state.nests(top).items()}
        if backlog:
            # No offer concerns the others, so they stay out of memory, and are read last.
            involved = {*backlog.trainings, *nests}
            pending |= backlog.take(involved.union(*map(_above, involved)))
        if ready := _Round(state, nests, pending).ready(tried):
            for job in ready:
                pending.pop(job.key.directory, None)
                tried.add((job.key.directory, job.offer))
            yield ready
        elif backlog:
            yield backlog
            backlog.clear()
        else:
            return


def _above(name: bytes) -> Iterator[bytes]:
    """From the nearest to the root."""
    while name:
        name = os.path.dirname(name)
        yield name


def _tops(state: RootState, changed: Collection[bytes], pending: set[bytes]) -> set[bytes]:
    """For each directory, the topmost at or above it to which anything in it can be offered."""
    names = pending.union(changed)
    known = state.some_directories({each for name in names for each in _above(name)})
    claimed = {name for name, unit in known.items() if unit.source}.union(pending)
    return {[name, *filter(claimed.__contains__, _above(name))][-1] for name in names}


class _Round:
    def __init__(
        self, state: RootState, nests: dict[bytes, Nest], pending: dict[bytes, Job]
    ) -> None:
        self._nests, self._pending = nests, pending
        says = {name: bool(nest.is_training) for name, nest in nests.items()}
        says |= {name: j.is_training for name, j in pending.items() if j.is_training is not None}
        self._trainings = sorted(name for name, is_training in says.items() if is_training)
        involved = {*nests, *self._trainings}
        self._units: dict[bytes, UnitState] = state.some_directories(
            involved | {each for name in self._trainings for each in _above(name)}
        )

    def _source(self, name: bytes) -> str | None:
        """A job names only its first claimant, so who owned the directory before is the better guess."""
        unit, job = self._units.get(name), self._pending.get(name)
        stored = unit.source if unit else None
        return stored if job is None else job.source and (stored or job.source)

    def _is_barrier(self, name: bytes) -> bool:
        owner = self._source(name)
        if owner is None or owner == DECLINED:
            return False
        source = installed().card(owner)
        return source is None or not source.joins_run_above

    def _hosts(self, training: bytes) -> list[bytes]:
        """The directories that it may be offered to, the topmost first."""
        hosts = []
        for name in () if self._is_barrier(training) else _above(training):
            if self._source(name):
                hosts.append(name)
                if self._is_barrier(name):
                    break
        return hosts[::-1]

    def _offers(self) -> dict[bytes, Offer]:
        offered, taken = defaultdict(list), set()
        claims = {name: set(unpack(nest.taken)) for name, nest in self._nests.items() if nest.taken}
        for training in self._trainings:
            for host in (host for host in self._hosts(training) if host not in taken):
                folder = training[len(host) + 1 :] if host else training
                offered[host].append(folder)
                if folder in claims.get(host, ()):
                    taken.add(training)
                    break
        return {
            name: Offer(name in taken, b"\0".join(offered.get(name, ())))
            for name in {*taken, *offered}
        }

    def ready(self, tried: Collection[tuple[bytes, Offer]]) -> list[Job]:
        """The jobs that are due, less those below a due directory that may yet take something."""
        offers, readers = self._offers(), signature(*installed().joining)
        due = {
            name: job._replace(offer=offers.get(name, Offer()))
            for name, job in self._pending.items()
        }
        for name in sorted({*offers, *self._nests}.difference(due)):
            offer, nest = offers.get(name, Offer()), self._nests.get(name, _NO_NEST)
            unit = self._units.get(name)
            is_same = offer == (nest.is_taken, nest.offered) and nest.readers == readers
            # One that was tried and still differs cannot be read, and waits for the next pass.
            if unit and not is_same and (name, offer) not in tried:
                due[name] = Job(
                    UnitKey(name), unit.source, unit.listing_stamp, unit.children, offer=offer
                )
        deciding = {name for name, job in due.items() if job.offer.folders}
        return [
            job for name, job in due.items() if not deciding or deciding.isdisjoint(_above(name))
        ]
