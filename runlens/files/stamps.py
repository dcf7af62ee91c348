"""Stamps: cheap evidence that a file has not changed since it was read."""

from __future__ import annotations

import os
import time

ABSENT = 1
UNREACHABLE = 2
# The stamp of a file that was changed too recently to trust. It equals no real stamp, so the file
# is read again on the next pass.
UNTRUSTED = 0

_SECOND = 10**9
_FINE_TICK = _SECOND // 40
_COARSE_TICK = 2 * _SECOND


def stamp_of(info: os.stat_result) -> int:
    return hash((info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino))


def is_racy(info: os.stat_result) -> bool:
    """Whether another write could still land in the same clock tick, and leave the same stamp."""
    tick = _FINE_TICK if info.st_ctime_ns % _SECOND else _COARSE_TICK
    return abs(time.time_ns() - info.st_ctime_ns) < tick


def trusted_stamp(info: os.stat_result) -> int:
    return UNTRUSTED if is_racy(info) else stamp_of(info)


def failure_stamp(error: Exception) -> int:
    gone = isinstance(error, (FileNotFoundError, NotADirectoryError, ValueError))
    return ABSENT if gone else UNREACHABLE


def current_stamp(path: str | bytes) -> int:
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError) as error:
        return failure_stamp(error)


def current_stamps(directory: bytes, packed: bytes) -> int:
    """One stamp for some files in a directory, whose names are joined by NUL."""
    prefix, names = directory + b"/", packed.split(b"\0") if packed else ()
    return hash(tuple([current_stamp(prefix + name) for name in names]))


def combine(stamps: list[int]) -> int:
    return UNTRUSTED if UNTRUSTED in stamps else hash(tuple(stamps))
