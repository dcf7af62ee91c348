"""The walk's calls to the disk, which touch nothing else and so can be made on any thread."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from runlens.files import stamps
from runlens.files.listing import Listing, list_directory
from runlens.files.session import Session, needs_index

# A disk is slow if most of a few directories keep us waiting this long. Threads hide such waits,
# but on a quick disk they would only queue for the interpreter.
SLOW_S = 0.00025
_TRIED, _THREADS, _EACH_AT_ONCE = 3, 32, 4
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
    inputs_hold: bool | None = False  # None if its files do, and its probes need the index
    stamp: int | None = None  # the directory's, if it is to be listed
    listing: Listing | None = None
    error: OSError | None = None


_UNLISTED = {holds: Glance(holds) for holds in (True, False, None)}


def glance_at(
    ground: Ground, session: Session, targets: Sequence[Target]
) -> tuple[Iterable[Glance], bool]:
    """A glance for each target, in order, and whether the disk proved slow."""
    glance = partial(_glance, ground, session)
    if len(targets) < _TRIED:
        return map(glance, targets), False
    first, waits = [], []
    for target in targets[:_TRIED]:
        idle_before = time.perf_counter() - time.thread_time()
        first.append(glance(target))
        waits.append(time.perf_counter() - time.thread_time() - idle_before)
    is_slow = sorted(waits)[_TRIED // 2] >= SLOW_S
    rest = targets[_TRIED:]
    return chain(first, _on_threads(glance, rest) if is_slow else map(glance, rest)), is_slow


def _on_threads(glance: Callable[[Target], Glance], targets: Sequence[Target]) -> Iterator[Glance]:
    from concurrent.futures import ThreadPoolExecutor

    shares = [targets[at : at + _EACH_AT_ONCE] for at in range(0, len(targets), _EACH_AT_ONCE)]
    with ThreadPoolExecutor(_THREADS) as threads:
        for found in threads.map(lambda share: list(map(glance, share)), shares):
            yield from found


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
        if stamps.current_stamps(path, files) == files_stamp:
            holds = None if needs_index(probes) else session.probe_all(probes) == probes_stamp
        if not ground.lists_all:
            return _UNLISTED[holds]
    stamp, listing = stamps.trusted_stamp(info), None
    with suppress(OSError):  # the walk meets it too, if it lists the directory at all
        listing = list_directory(os.fsdecode(path))
    return Glance(holds, stamp, listing if listing and len(listing.names) <= _MOST_KEPT else None)
