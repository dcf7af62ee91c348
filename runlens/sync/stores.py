"""Stores: SQLite files that hold many runs, in a directory that any source or none may own.

A store is a part of its directory, named `/FILE`, and has parts of its own, named `/FILE/KEY`. It
lists them with their stamps, and each keeps the stamp that it was read at as its `listing_stamp`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator


def as_parts(files: Iterable[str]) -> list[str]:
    return [f"/{name}" for name in files]


def is_in_store(part: bytes) -> bool:
    return part.startswith(b"/")


def is_store(part: bytes) -> bool:
    return part.rfind(b"/") == 0


def stamped_parts(store: bytes, listed: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    for entry in listed:
        stamp, _, key = entry.partition(b" ")
        yield store + b"/" + key, int(stamp)
