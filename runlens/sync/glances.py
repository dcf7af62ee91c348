"""A pass's checks of stamps: calls to the disk alone, which can be made on any thread."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from runlens.files import stamps
from runlens.files.listing import Listing, list_directory
from runlens.files.session import Session, needs_index
from runlens.system.latency import map_over_disk

# The walk lists a larger directory again, so that a wave's listings take little memory.
_MOST_KEPT = 300

# A directory's name in the root, and its `listing_stamp`, `files`, `files_stamp`, `probes` and
# `probes_stamp`. A plain tuple, since thousands are pickled at a time.
Target = tuple[bytes, int, bytes, int, bytes, int]


class Ground(NamedTuple):
    top: bytes  # the root's path, with a slash at its end
    follows_symlinks: bool
    lists_all: bool


class Glance(NamedTuple):
    inputs_hold: bool | None = False  # as `inputs_hold_so_far` says
    stamp: int | None = None  # the directory's, if it is to be listed
    listing: Listing | None = None
    error: OSError | None = None


_UNLISTED = {holds: Glance(holds) for holds in (True, False, None)}


def glance_at(
    ground: Ground, session: Session, targets: Sequence[Target]
) -> tuple[Iterable[Glance], bool]:
    """A glance for each target, in order, and whether the disk proved slow."""
    return map_over_disk(partial(_glance, ground, session), targets)


def inputs_hold_so_far(
    session: Session, path: bytes, files: bytes, files_stamp: int, probes: bytes, probes_stamp: int
) -> bool | None:
    """None if a unit's files have their stamps, and its probes need the index."""
    if stamps.current_stamps(path, files) != files_stamp:
        return False
    return None if needs_index(probes) else session.probe_all(probes) == probes_stamp


def _glance(ground: Ground, session: Session, target: Target) -> Glance:
    name, listing_stamp, files, files_stamp, probes, probes_stamp = target
    path = ground.top + name
    try:
        info = os.stat(path, follow_symlinks=ground.follows_symlinks or not name)
    except OSError as error:
        return Glance(error=error)
    if not stat.S_ISDIR(info.st_mode):
        return Glance(error=NotADirectoryError())
    holds: bool | None = False
    if stamps.stamp_of(info) == listing_stamp:
        holds = inputs_hold_so_far(session, path, files, files_stamp, probes, probes_stamp)
        if not ground.lists_all:
            return _UNLISTED[holds]
    stamp, listing = stamps.trusted_stamp(info), None
    with suppress(OSError):  # the walk meets it too, if it lists the directory at all
        listing = list_directory(os.fsdecode(path))
    return Glance(holds, stamp, listing if listing and len(listing.names) <= _MOST_KEPT else None)
