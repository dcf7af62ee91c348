"""The units that a pass has to read, and where it reads them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from runlens.files import stamps
from runlens.files.context import RootContext
from runlens.files.session import Session
from runlens.model.curves import StoredCurves
from runlens.store.ingest.units import (
    UnitKey,
    UnitReading,
    UnitState,
)

# Stands as the source of a directory that every claimant declined. Its inputs are still stamped,
# since a change in one may change a claimant's mind.
DECLINED = "-"


class SourceError(Exception):
    """A source raised an exception. The argument is the problem to record."""


class Offer(NamedTuple):
    """A directory's place among the trainings around it. See nesting.py."""

    is_taken: bool = False
    folders: bytes = b""  # packed


class Job(NamedTuple):
    """A unit to read, with what the walk saw of its directory. With no source, there is no run."""

    key: UnitKey
    source: str | None
    listing_stamp: int = stamps.ABSENT
    children: bytes = b""
    failure: str | None = None  # why it cannot be read, if that is known already
    listing: str | None = None  # packed, if the walk has just made it
    is_training: bool | None = None  # None if it was not listed again
    sign: str | None = None  # what looks like runs in it, if it has no source
    claim: tuple[int, tuple[str, ...]] | None = None  # packed, if it goes with the `listing`
    offer: Offer = Offer()
    skips_curves: bool = False


class Workplace(NamedTuple):
    """Where units are read. `recall` gives the stored curves of a unit's run, by the run's name."""

    session: Session
    root: RootContext
    recall: Callable[[UnitKey, str], StoredCurves]


def unread(job: Job) -> UnitReading:
    """The unit with no run, and with stamps that make the next pass read it if it has a source."""
    state = UnitState(
        listing_stamp=job.listing_stamp,
        files_stamp=stamps.UNTRUSTED,
        probes_stamp=stamps.UNTRUSTED,
        source=job.source,
        children=job.children,
        files=b"",
        probes=b"",
        has_parts=0,
        readers=None,
    )
    return UnitReading(job.key, state, sign=job.sign)
