"""Finds what changed below a root: stats every known directory, and lists only those that moved."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from runlens.files import stamps
from runlens.files.context import RootContext
from runlens.files.listing import Listing, glob_test, list_directory
from runlens.files.session import Session
from runlens.model.problems import Problem
from runlens.sources.registry import Claim, installed
from runlens.sources.unplaced import sign_of_runs
from runlens.store.ingest.units import UnitKey, UnitState, pack, unpack
from runlens.store.location import FOLDER
from runlens.store.roots import Root
from runlens.sync.jobs import DECLINED, Job
from runlens.sync.scouts import Scouts
from runlens.sync.symlinks import AWAY, followed_target, link_that_is_away, may_be_directory

if TYPE_CHECKING:
    from runlens.sources.base import Source

_SKIPPED = frozenset({".git", "node_modules", "__pycache__", FOLDER})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

# A listing with more names is not kept for the reader, which makes it again, to save memory.
_MOST_HANDED_ON = 20
_NO_PROBES = stamps.combine([])

Lookup = Callable[[bytes], UnitState | None]


def _files_stamp(path: bytes, state: UnitState) -> int:
    return stamps.current_stamps(path + b"/", unpack(state.files))


def _probes_stamp(session: Session, state: UnitState) -> int:
    if not state.probes:
        return _NO_PROBES
    return hash(tuple([session.probe(os.fsdecode(probe)) for probe in unpack(state.probes)]))


def probes_hold(session: Session, state: UnitState) -> bool:
    return _probes_stamp(session, state) == state.probes_stamp


def current_stamps(session: Session, path: bytes, state: UnitState) -> tuple[int, int]:
    """What a unit's `files_stamp` and `probes_stamp` would be now."""
    return _files_stamp(path, state), _probes_stamp(session, state)


def inputs_hold(session: Session, path: bytes, state: UnitState) -> bool:
    """Whether every input of a unit has the stamp that it was read with."""
    return _files_stamp(path, state) == state.files_stamp and probes_hold(session, state)


def exclusion_test(globs: Sequence[str]) -> Callable[[str, str], bool]:
    """Whether the walk stays out of a folder, given its parent's name in the root and its own."""
    registry, fits = installed(), glob_test(globs)
    return lambda parent, name: (
        name in _SKIPPED or name in registry.ignored_directories or fits(parent, name)
    )


class Walk:
    """Gathers the `jobs` to do, the trees that are `gone`, and the `part_owners` that it met."""

    def __init__(self, root: Root, session: Session, context: RootContext) -> None:
        self.root, self._context = root, context
        self.session = session
        self.jobs: list[Job] = []
        self.gone: list[bytes] = []
        self.part_owners: set[bytes] = set()
        self.seen: set[bytes] = set()
        # Directories that have no row yet, although their parent's row may name them.
        self.sought: set[bytes] = set()
        self.scouts: Scouts | None = None
        self.faults: dict[str, Problem] = {}  # of plugins whose `claims` failed
        self._registry = installed()
        self._telling: set[bytes] = set()  # whose parents must be offered to the sources again
        # After a change of readers, every directory is listed to see who claims it now.
        self.is_review = root.readers != self._registry.versions
        self._top = os.fsencode(root.path).rstrip(b"/") + b"/"
        self._follows = root.options.follow_symlinks
        self._is_excluded = exclusion_test(root.options.exclude)

    def visit(self, start: bytes, known: Lookup, *, recursive: bool) -> None:
        """Look at a directory and any new ones in it, or with `recursive` at all below it."""
        stack = [start]
        while stack:
            name = stack.pop()
            if not recursive:
                if name in self.seen:
                    continue
                self.seen.add(name)
            state = known(name)
            children = self._look(name, state)
            if name in self._telling and (above := known(parent := os.path.dirname(name))):
                with suppress(OSError):
                    self._list(parent, stamps.UNTRUSTED, above)
            if not children:
                continue
            prefix = name + b"/" if name else b""
            if not recursive and state:
                old = set(unpack(state.children))
                children = [c for c in children if c not in old or prefix + c in self.sought]
            stack += [prefix + child for child in reversed(children)]

    def visit_unknown(self, top: bytes, known: Lookup) -> None:
        """The way down to a directory that no pass has seen, and all below it."""
        steps = top.split(b"/")
        above = [b"/".join(steps[:count]) for count in range(len(steps))]
        first = max((at for at, name in enumerate(above) if known(name)), default=0)
        for name, step in zip(above[first:], steps[first:], strict=True):
            if step not in self._look(name, known(name)):
                return
        self.visit(top, known, recursive=True)

    def _look(self, name: bytes, state: UnitState | None) -> list[bytes]:
        """Notes any work that a directory needs. Returns the directories to enter below it."""
        if state and self.scouts and self.scouts.found_unchanged(name):
            if state.has_parts:
                self.part_owners.add(name)
            if not state.probes or probes_hold(self.session, state):
                return unpack(state.children)
        path = self._top + name
        try:
            info = os.stat(path, follow_symlinks=self._follows or not name)
            if not stat.S_ISDIR(info.st_mode):
                raise NotADirectoryError
            if state and state.has_parts:
                self.part_owners.add(name)
            if state and state.listing_stamp == stamps.stamp_of(info) and not self.is_review:
                if state.source and not inputs_hold(self.session, path, state):
                    self.jobs.append(
                        Job(UnitKey(name), state.source, state.listing_stamp, state.children)
                    )
                return unpack(state.children)
            return self._list(name, stamps.trusted_stamp(info), state)
        except (FileNotFoundError, NotADirectoryError):
            self._note_missing(name, state)
        except OSError as error:
            cause = f"the directory cannot be read: {error.strerror}"
            source, children = (state.source, state.children) if state else (None, b"")
            self.jobs.append(Job(UnitKey(name), source, stamps.UNTRUSTED, children, cause))
        return []

    def _note_missing(self, name: bytes, state: UnitState | None) -> None:
        path = UnitKey(name).path(self.root.path)
        away = link_that_is_away(self.root.path, path) if self._follows else None
        if away and away != path:
            return  # the link above it gets the problem, and all below that is kept
        if away and state and (state.source or state.children):
            self._keep_away(name, state)
        elif self._follows and os.path.islink(path):
            if state is None or state.listing_stamp != stamps.ABSENT:
                self._leave_out(name, stamps.ABSENT, state)
        elif state:
            self.gone.append(name)

    def _keep_away(self, name: bytes, state: UnitState) -> None:
        key = UnitKey(name)
        cause = AWAY.format(os.path.realpath(key.path(self.root.path)))
        self.jobs.append(Job(key, state.source, stamps.UNTRUSTED, state.children, cause))

    def _leave_out(self, name: bytes, stamp: int, state: UnitState | None) -> None:
        """A link that is not followed keeps an empty row, so that a change of its target is seen."""
        self.gone += [name + b"/" + child for child in unpack(state.children if state else b"")]
        self.jobs.append(Job(UnitKey(name), None, stamp, is_training=False))

    def _list(self, name: bytes, stamp: int, state: UnitState | None) -> list[bytes]:
        key = UnitKey(name)
        directory = key.path(self.root.path)
        is_link = self._follows and bool(name) and os.path.islink(directory)
        if is_link and not followed_target(self.root.path, directory):
            self._leave_out(name, stamp, state)
            return []
        listing = list_directory(directory)
        if is_link and not listing.names and state and (state.source or state.children):
            self._keep_away(name, state)
            return []
        claim = self._registry.claim(directory, listing, self._context)
        for fault in claim.faults:
            self.faults.setdefault(fault.path, fault)
        if name and any(source.tells_of_parent(listing) for source in claim.sources):
            self._telling.add(name)
        owner = state.source if state else None
        if state and owner and owner != DECLINED and self._cannot_tell(owner, claim):
            self.jobs.append(Job(key, owner, stamps.UNTRUSTED, state.children))
            return unpack(state.children)
        source = claim.sources[0] if claim.sources else None
        packed = pack(self._entered(os.fsdecode(name), directory, listing, source))
        children = unpack(packed)
        sign = None if source else sign_of_runs(key.name, listing)
        if state:
            is_same = (stamp, packed) == (state.listing_stamp, state.children)
            if is_same and not sign and self._is_as_read(name, state, claim):
                return children
            prefix = name + b"/" if name else b""
            self.gone += [prefix + child for child in set(unpack(state.children)) - set(children)]
        names = listing.packed() if source and len(listing.names) <= _MOST_HANDED_ON else None
        owner = source.name if source else DECLINED if claim.databases else None
        self.jobs.append(Job(key, owner, stamp, packed, None, names, claim.is_training, sign=sign))
        return children

    def _cannot_tell(self, owner: str, claim: Claim) -> bool:
        """Whether the source that read a directory is now uninstalled, or may have failed on it."""
        source = self._registry.source(owner)
        return source is None or (bool(claim.faults) and source not in claim.sources)

    def _is_as_read(self, name: bytes, state: UnitState, claim: Claim) -> bool:
        """Whether a directory whose listing is unchanged has the same readers and inputs too."""
        is_read = bool(claim.sources or claim.databases)
        if state.listing_stamp == stamps.UNTRUSTED or is_read != bool(state.source):
            return False
        return not is_read or (
            claim.readers == state.readers and inputs_hold(self.session, self._top + name, state)
        )

    def _entered(
        self, name: str, directory: str, listing: Listing, source: Source | None
    ) -> list[str]:
        candidates = listing.directories
        if self._follows:
            followed = [
                link for link in listing.symlinks if may_be_directory(f"{directory}/{link}")
            ]
            candidates = sorted(candidates + followed)
        if not candidates or (name and any(mark in listing.names for mark in _ENVIRONMENT_MARKS)):
            return []
        closed = frozenset(source.closed_directories(listing) if source else ())
        return [c for c in candidates if c not in closed and not self._is_excluded(name, c)]
