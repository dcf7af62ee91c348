"""What a pass remembers of each unit, and what it hands the writer after reading one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from runlens.model.hashing import fingerprint
from runlens.model.problems import Problem
from runlens.model.values import clean_text

if TYPE_CHECKING:
    from runlens.store.ingest.records import LinkRecord, Row, RunRecord


class UnitKey(NamedTuple):
    """A directory relative to its root (empty for the root), or a side unit's absolute path.

    Names are bytes, since a file name need not be text.
    """

    directory: bytes
    part: bytes = b""

    def id(self, root_id: int) -> int:
        return fingerprint(f"{root_id}:{self.directory!r}:{self.part!r}")

    @property
    def is_side_unit(self) -> bool:
        return self.directory.startswith(b"/")

    @property
    def name(self) -> str:
        """The directory as a run in it would be named."""
        return clean_text(os.fsdecode(self.directory)) or "."

    def path(self, root: str) -> str:
        return os.path.join(root, os.fsdecode(self.directory)) if self.directory else root


class UnitState(NamedTuple):
    """The columns of `rl_unit` besides its key. The three lists are names joined by NUL."""

    listing_stamp: int
    files_stamp: int
    probes_stamp: int
    source: str | None
    children: bytes
    files: bytes
    probes: bytes
    has_parts: int
    readers: int | None


class LinkedPlace(NamedTuple):
    """A directory outside the root that a symbolic link leads to or into."""

    target: str
    link: str | None = None  # the link, if the walk follows it and so enters all below the target


class Nest(NamedTuple):
    """The columns of `rl_nest` that tell how a directory was read. See sync/nesting.py."""

    is_training: int
    is_taken: int  # by the run of a directory above
    offered: bytes  # the training folders below it, relative to it and joined by NUL
    taken: bytes  # those of them that belong to its run
    readers: int


class UnitReading(NamedTuple):
    """A unit as it is now. A directory that no source claims has only its state."""

    key: UnitKey
    state: UnitState
    runs: Sequence[RunRecord] = ()
    problems: Sequence[Problem] = ()
    parts: bytes = b""
    tags: Sequence[LinkRecord] = ()
    projects: Sequence[Row] = ()
    watched: Sequence[str] = ()  # other directories that hold its inputs
    side_units: Sequence[str] = ()
    linked: Sequence[LinkedPlace] = ()
    nest: Nest | None = None
    sign: str | None = None  # what looks like runs in it, if no source read it


def naming_of(side_unit: str, root: str) -> str | None:
    """What a unit that names a side unit is recorded as depending on.

    The root and the folders above it are named by nearly every run, and are kept without a record.
    """
    return None if f"{root}/".startswith(side_unit.rstrip("/") + "/") else f"side unit {side_unit}"


def pack(names: Iterable[str]) -> bytes:
    return b"\0".join(map(encode_name, names))


def encode_name(name: str) -> bytes:
    try:
        return os.fsencode(name)
    except UnicodeEncodeError:
        return name.encode("utf-8", "backslashreplace")


def unpack(packed: bytes) -> list[bytes]:
    return packed.split(b"\0") if packed else []
