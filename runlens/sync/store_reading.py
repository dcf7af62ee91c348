"""Reads a store, and a run in one. See stores.py."""

from __future__ import annotations

import os

from runlens.files import session as probes
from runlens.files import stamps
from runlens.files.limits import BadInputError, BusyInputError
from runlens.files.reader import Reader
from runlens.files.stores import table_names
from runlens.files.tables import database_stamp
from runlens.model.hashing import fingerprint
from runlens.model.runs import Reading
from runlens.sources.base import StoreSource
from runlens.sources.registry import installed


def survey(reader: Reader, part: str, known: str | None) -> tuple[StoreSource | None, Reading]:
    """Whose store the file is, and its parts. `known` names the source that it had before."""
    path, sources = reader.directory + part, installed().store_sources
    stamp = reader.probe_stamps[probes.DATABASE + path] = database_stamp(path, to_keep=True)
    if stamp == stamps.ABSENT and not os.path.islink(path):
        return None, Reading()
    reader.session.close_stores()  # what was opened earlier may be older than this stamp
    source = next((each for each in sources if each.name == known), None)
    try:
        tables = reader.session.store(path).tables if source else table_names(path)
        source = next((each for each in sources if each.store_tables <= tables), None)
        if source is None:
            return None, Reading()
        found = source.survey(reader.session.store(path))
        return source, Reading(parts=[f"{fingerprint(repr(facts))} {key}" for key, facts in found])
    except BadInputError as error:
        # A file that nothing marks as a store is none of our business, whatever is wrong with it.
        if source or any(each.name in part.lower() for each in sources):
            reader.problem(path, str(error), transient=isinstance(error, BusyInputError))
        elif isinstance(error, BusyInputError):
            reader.probe_stamps[probes.DATABASE + path] = stamps.UNTRUSTED
        return source, Reading()


def read_stored(reader: Reader, source: StoreSource, part: str) -> Reading:
    _, name, key = part.split("/", 2)
    path = reader.absolute(name)
    try:
        run = source.read_stored(reader, reader.session.store(path), key)
    except BadInputError as error:
        reader.problem(path, str(error), transient=isinstance(error, BusyInputError))
        return Reading()
    return Reading([run] if run else [])
