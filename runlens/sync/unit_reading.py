"""Has the sources read one unit, and makes of that what the writer takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from runlens.files import session as probes
from runlens.files import stamps
from runlens.files.listing import Listing, is_within, list_directory
from runlens.files.reader import Reader, RootContext
from runlens.model.curves import StoredCurves
from runlens.model.runs import Reading, Run
from runlens.sources.base import Source, StoreSource
from runlens.sources.curves.beside import with_curves
from runlens.sources.registry import Claim, installed, signature
from runlens.sources.unplaced import sign_of_runs
from runlens.store.ingest.records import name_in_root, project_row, run_record, tag_record
from runlens.store.ingest.units import (
    LinkedPlace,
    Nest,
    UnitReading,
    UnitState,
    naming_of,
    pack,
    unpack,
)
from runlens.sync import store_reading, stores
from runlens.sync.jobs import DECLINED, Job, Offer, SourceError, Workplace


class _Found(NamedTuple):
    reader: Reader
    source: Source | None
    reading: Reading
    readers: int
    nest: Nest | None = None
    sign: str | None = None


@contextmanager
def _blaming(source: Source, directory: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise SourceError(installed().fault(source, directory, error)) from error


def _reader(place: Workplace, job: Job, path: str, listing: Listing | None = None) -> Reader:
    reader, root, recalled = Reader(place.session, place.root, path, listing), place.root.path, {}

    def stored_curves(address: str) -> StoredCurves:
        if address not in recalled:
            recalled[address] = place.recall(job.key, name_in_root(address, root) or "")
        return recalled[address]

    reader.stored_curves, reader.skips_curves = stored_curves, job.skips_curves
    reader.inner = [os.fsdecode(folder) for folder in unpack(job.offer.folders)]
    return reader


def _claimants(reader: Reader, claim: Claim, offer: Offer) -> list[Source]:
    if offer.is_taken:
        left: list[Source] = []
        for source in reversed(claim.sources):
            if not source.joins_run_above:
                left.insert(0, source)
            elif left and source.recognises(reader):
                left.clear()  # its files would look like a run to a later, more general source
        return left
    if not offer.folders:
        return claim.sources
    return [each for each in installed().sources if each.joins_run_above or each in claim.sources]


def _nest(claim: Claim, offer: Offer, reader: Reader) -> Nest | None:
    if not (claim.is_training or offer.folders):
        return None
    taken = pack(folder for folder in reader.inner if folder in reader.taken)
    readers = signature(*installed().joining)
    return Nest(int(claim.is_training), int(offer.is_taken), offer.folders, taken, readers)


def _read_store(place: Workplace, job: Job, path: str) -> _Found:
    reader = _reader(place, job, path)
    source, reading = store_reading.survey(reader, os.fsdecode(job.key.part), job.source)
    return _Found(reader, source, reading, signature(*installed().with_stores))


def _read_part_or_side_unit(place: Workplace, job: Job, path: str, source: Source) -> _Found:
    reader, part = _reader(place, job, path), os.fsdecode(job.key.part)
    with _blaming(source, path):
        if job.key.is_side_unit:
            reading = source.read_side_unit(reader)
        elif isinstance(source, StoreSource) and stores.is_in_store(job.key.part):
            reading = store_reading.read_stored(reader, source, part)
        else:
            reading = source.read_part(reader, part)
    return _Found(reader, source, reading, signature(source))


def _read_directory(place: Workplace, job: Job, path: str, expected: Source | None) -> _Found:
    listing = Listing.unpacked(job.listing) if job.listing else list_directory(path)
    handed = installed().unpacked_claim(job.claim, bool(job.is_training)) if job.claim else None
    claim = handed or installed().claim(path, listing, place.root)
    reader = _reader(place, job, path, listing)
    if claim.faults and expected and expected not in claim.sources:  # it may be the one that failed
        raise SourceError(claim.faults[0])
    source, reading = _ask_claimants(reader, _claimants(reader, claim, job.offer))
    if claim.databases:
        reading = replace(reading, parts=[*reading.parts, *stores.as_parts(claim.databases)])
    sign = job.sign
    if source is None and not job.offer.is_taken:
        plugin = next((s.name for s in claim.sources if installed().is_plugin(s)), None)
        sign = sign_of_runs(job.key.name, listing, plugin)
    return _Found(reader, source, reading, claim.readers, _nest(claim, job.offer, reader), sign)


def read_unit(place: Workplace, job: Job, path: str) -> Callable[[], UnitReading]:
    """Reads the unit's inputs, and returns the function that makes rows of them."""
    source = installed().source(job.source or "")
    if stores.is_store(job.key.part):
        found = _read_store(place, job, path)
    elif source and (job.key.is_side_unit or job.key.part):
        found = _read_part_or_side_unit(place, job, path, source)
    else:
        found = _read_directory(place, job, path, source)
    return partial(_for_the_writer, place.root, job, path, found)


def _for_the_writer(root: RootContext, job: Job, path: str, found: _Found) -> UnitReading:
    reader, source, reading, readers, nest, sign = found
    with _blaming(source, path) if source else nullcontext():
        runs = [run_record(run, root.path) for run in reading.runs]
    # A unit with a problem is tried again on every pass.
    files_stamp = (
        stamps.UNTRUSTED if reader.problems else stamps.combine([*reader.file_stamps.values()])
    )
    state = UnitState(
        listing_stamp=job.listing_stamp,
        files_stamp=files_stamp,
        probes_stamp=stamps.combine([*reader.probe_stamps.values()]),
        source=source.name if source else DECLINED,
        children=job.children,
        files=pack(reader.file_stamps),
        probes=pack(reader.probe_stamps),
        has_parts=int(bool(reading.parts)),
        readers=readers,
    )
    watched = [] if job.key.part or job.key.is_side_unit else _watched(reader, job)
    watched += {naming for side in reading.side_units if (naming := naming_of(side, root.path))}
    return UnitReading(
        job.key,
        state,
        runs=runs,
        problems=list(reader.problems.values()),
        parts=pack(reading.parts),
        tags=[tag_record(tag) for tag in reading.tags],
        watched=watched,
        projects=[project_row(project) for project in reading.projects],
        side_units=reading.side_units,
        linked=[
            LinkedPlace(path) for path in sorted(reader.linked) if not is_within(path, root.path)
        ],
        nest=nest,
        sign=sign,
    )


def _ask_claimants(reader: Reader, claimants: Sequence[Source]) -> tuple[Source | None, Reading]:
    """The first claimant that does not decline owns the unit, and the others add to its runs."""
    for at, source in enumerate(claimants):
        with _blaming(source, reader.directory):
            reading = source.read(reader)
            if not isinstance(reading, Reading | None):
                raise TypeError("`read` must return a Reading or None")
        if reading is not None:
            # One that declined the directory itself may still have a training below it.
            others = [each for each in claimants[:at] if each.joins_run_above]
            others += claimants[at + 1 :]
            runs = [_completed(reader, others, run) for run in reading.runs]
            return source, replace(reading, runs=runs)
        reader.problems.clear()
        reader.taken.clear()
    return None, Reading()


def _completed(reader: Reader, others: Sequence[Source], run: Run) -> Run:
    """The run's own files of curves come before a trainer's logs, which add only what they lack."""
    for source in (each for each in others if not each.joins_run_above):
        run = _enriched(reader, source, run)
    run = with_curves(reader, run, installed().curve_formats)
    for source in (each for each in others if each.joins_run_above):
        run = _enriched(reader, source, run)
    return run


def _enriched(reader: Reader, source: Source, run: Run) -> Run:
    """If the source fails, the run goes on without what it would have added."""
    try:
        return source.enrich(reader, run)
    except Exception as error:
        fault = installed().fault(source, reader.directory, error)
        reader.problems.setdefault(fault.path, replace(fault, blocking=False))
        return run


def _watched(reader: Reader, job: Job) -> list[str]:
    """The other directories in which an event means that this unit needs a look."""
    own = reader.directory
    places = {os.path.dirname(probes.probe_path(probe)) for probe in reader.probe_stamps}
    places |= reader.linked
    places |= {path for path in reader.listed if not is_within(path, own)}
    if (
        job.children
    ):  # an event in a folder that the walk does not enter is passed up to this unit anyway
        entered = set(map(os.fsdecode, unpack(job.children)))
        inside = (name for name in reader.file_stamps if name.partition("/")[0] in entered)
        for path in map(reader.absolute, inside):
            places.add(path if path in reader.listed else os.path.dirname(path))
    return sorted(places - {own})
