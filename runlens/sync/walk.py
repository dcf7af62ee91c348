"""Finds what changed below a root: stats every known directory, and lists only those that moved."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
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
from runlens.sync.backlog import Backlog
from runlens.sync.glances import Glance, Ground, Target
from runlens.sync.jobs import DECLINED, Job
from runlens.sync.scouts import Scouts
from runlens.sync.symlinks import AWAY, followed_target, link_that_is_away, may_be_directory

if TYPE_CHECKING:
    from runlens.sources.base import Source

_SKIPPED = frozenset({".git", "node_modules", "__pycache__", FOLDER})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

# A listing with more names is not kept for the reader, which makes it again, to save memory.
_MOST_HANDED_ON = 20
_WAVE = 2000  # directories that are looked up, and glanced at, together

Lookup = Callable[[Sequence[bytes]], dict[bytes, UnitState]]
_Sent = tuple[list[bytes], list[UnitState | None], Callable[[], Iterable[Glance]]]


def probes_hold(session: Session, state: UnitState) -> bool:
    return session.probe_all(state.probes) == state.probes_stamp


def current_stamps(session: Session, path: bytes, state: UnitState) -> tuple[int, int]:
    """What a unit's `files_stamp` and `probes_stamp` would be now."""
    return stamps.current_stamps(path, state.files), session.probe_all(state.probes)


def inputs_hold(session: Session, path: bytes, state: UnitState) -> bool:
    """Whether every input of a unit has the stamp that it was read with."""
    files_hold = stamps.current_stamps(path, state.files) == state.files_stamp
    return files_hold and probes_hold(session, state)


def exclusion_test(globs: Sequence[str]) -> Callable[[str, str], bool]:
    """Whether the walk stays out of a folder, given its parent's name in the root and its own."""
    registry, fits = installed(), glob_test(globs)
    return lambda parent, name: (
        name in _SKIPPED or name in registry.ignored_directories or fits(parent, name)
    )


def _target(name: bytes, state: UnitState | None) -> Target:
    if state is None:
        return name, stamps.UNTRUSTED, b"", stamps.UNTRUSTED, b"", stamps.UNTRUSTED
    return (
        name,
        state.listing_stamp,
        state.files,
        state.files_stamp,
        state.probes,
        state.probes_stamp,
    )


class _Frontier:
    """The directories still to look at. They wait as packed names, which take little memory."""

    def __init__(self) -> None:
        self._waiting: list[tuple[bytes, bytes]] = []
        self.size = 0

    def add(self, parent: bytes, children: bytes) -> None:
        if children:
            self._waiting.append((parent + b"/" if parent else b"", children))
            self.size += children.count(b"\0") + 1

    def next_wave(self) -> list[bytes]:
        wave: list[bytes] = []
        while self._waiting and (room := _WAVE - len(wave)):
            prefix, packed = self._waiting.pop()
            children = packed.split(b"\0", room)
            if len(children) > room:
                self._waiting.append((prefix, children.pop()))
            wave += [prefix + child for child in children]
        self.size -= len(wave)
        return wave


class Walk:
    """Gathers the `jobs` to do, the trees that are `gone`, and the `part_owners` that it met."""

    def __init__(self, root: Root, session: Session, context: RootContext, cores: int) -> None:
        self.root, self._context = root, context
        self.session = session
        self.jobs = Backlog()
        self.gone: list[bytes] = []
        self.part_owners: set[bytes] = set()
        self.seen: set[bytes] = set()
        # Directories that have no row yet, although their parent's row may name them.
        self.sought: set[bytes] = set()
        self.faults: dict[str, Problem] = {}  # of plugins whose `claims` failed
        self._registry = installed()
        self._told: set[bytes] = set()  # to offer to the sources again, for what is in a subfolder
        # After a change of readers, every directory is listed to see who claims it now.
        self.is_review = root.readers != self._registry.versions
        self._follows = root.options.follow_symlinks
        self._is_excluded = exclusion_test(root.options.exclude)
        top = os.fsencode(root.path).rstrip(b"/") + b"/"
        self.scouts = Scouts(Ground(top, self._follows, self.is_review), session, cores)

    def visit(self, starts: Iterable[bytes], known: Lookup, *, recursive: bool) -> None:
        """Look at these directories and any new ones in them, or with `recursive` at all below."""
        frontier = _Frontier()
        with closing(self.scouts):
            for name, state, glance in self._glances(list(starts), frontier, known, recursive):
                children = self._look(name, state, glance)
                if children and state and not recursive:
                    old, prefix = set(unpack(state.children)), name + b"/" if name else b""
                    new = [c for c in unpack(children) if c not in old or prefix + c in self.sought]
                    children = b"\0".join(new)
                frontier.add(name, children)
        for name, state in known(sorted(self._told)).items():
            with suppress(OSError):
                self._list(name, state, Glance(stamp=stamps.UNTRUSTED))
        self._told.clear()

    def visit_unknown(self, top: bytes, known: Lookup) -> None:
        """The way down to a directory that no pass has seen, and all below it."""
        steps = top.split(b"/")
        above = [b"/".join(steps[:count]) for count in range(len(steps))]
        states = known(above)
        first = max((at for at, name in enumerate(above) if name in states), default=0)
        for name, step in zip(above[first:], steps[first:], strict=True):
            (glance,) = self.scouts.send([_target(name, states.get(name))])()
            if step not in unpack(self._look(name, states.get(name), glance)):
                return
        self.visit([top], known, recursive=True)

    def _glances(
        self, wave: list[bytes], frontier: _Frontier, known: Lookup, recursive: bool
    ) -> Iterator[tuple[bytes, UnitState | None, Glance]]:
        """At a first wave, and then at all that the caller adds to the frontier meanwhile."""
        sent: deque[_Sent] = deque([self._send(wave, known, recursive)])
        while sent:
            wave, states, receive = sent.popleft()
            yield from zip(wave, states, receive(), strict=True)
            self.scouts.expect(frontier.size)
            while frontier.size and len(sent) < self.scouts.waves_at_once:
                sent.append(self._send(frontier.next_wave(), known, recursive))

    def _send(self, wave: list[bytes], known: Lookup, recursive: bool) -> _Sent:
        if not recursive:
            wave = [name for name in wave if name not in self.seen]
            self.seen.update(wave)
        states = list(map(known(wave).get, wave))
        return wave, states, self.scouts.send(list(map(_target, wave, states)))

    def _look(self, name: bytes, state: UnitState | None, glance: Glance) -> bytes:
        """Notes any work that a directory needs. Returns the directories to enter, packed."""
        try:
            if glance.error:
                raise glance.error
            if state and state.has_parts:
                self.part_owners.add(name)
            if state is None or glance.stamp is not None:
                return self._list(name, state, glance)
            if state.source and not self._inputs_hold(state, glance):
                self.jobs.add(Job(UnitKey(name), state.source, state.listing_stamp, state.children))
            return state.children
        except (FileNotFoundError, NotADirectoryError):
            self._note_missing(name, state)
        except OSError as error:
            cause = f"the directory cannot be read: {error.strerror}"
            source, children = (state.source, state.children) if state else (None, b"")
            self.jobs.add(Job(UnitKey(name), source, stamps.UNTRUSTED, children, cause))
        return b""

    def _inputs_hold(self, state: UnitState, glance: Glance) -> bool:
        holds = glance.inputs_hold
        return probes_hold(self.session, state) if holds is None else holds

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
        self.jobs.add(Job(key, state.source, stamps.UNTRUSTED, state.children, cause))

    def _leave_out(self, name: bytes, stamp: int, state: UnitState | None) -> None:
        """A link that is not followed keeps an empty row, so that a change of its target is seen."""
        self.gone += [name + b"/" + child for child in unpack(state.children if state else b"")]
        self.jobs.add(Job(UnitKey(name), None, stamp, is_training=False))

    def _list(self, name: bytes, state: UnitState | None, glance: Glance) -> bytes:
        key, stamp = UnitKey(name), glance.stamp or stamps.UNTRUSTED
        directory = key.path(self.root.path)
        is_link = self._follows and bool(name) and os.path.islink(directory)
        if is_link and not followed_target(self.root.path, directory):
            self._leave_out(name, stamp, state)
            return b""
        listing = glance.listing or list_directory(directory)
        if is_link and not listing.names and state and (state.source or state.children):
            self._keep_away(name, state)
            return b""
        claim = self._registry.claim(directory, listing, self._context)
        for fault in claim.faults:
            self.faults.setdefault(fault.path, fault)
        if name and any(source.tells_of_parent(listing) for source in claim.sources):
            self._told.add(os.path.dirname(name))
        owner = state.source if state else None
        if state and owner and owner != DECLINED and self._cannot_tell(owner, claim):
            self.jobs.add(Job(key, owner, stamps.UNTRUSTED, state.children))
            return state.children
        source = claim.sources[0] if claim.sources else None
        children = pack(self._entered(os.fsdecode(name), directory, listing, source))
        sign = None if source else sign_of_runs(key.name, listing)
        if state:
            is_same = (stamp, children) == (state.listing_stamp, state.children)
            if is_same and not sign and self._is_as_read(state, claim, glance):
                return children
            prefix = name + b"/" if name else b""
            left = set(unpack(state.children)).difference(unpack(children))
            self.gone += [prefix + child for child in left]
        names = listing.packed() if source and len(listing.names) <= _MOST_HANDED_ON else None
        owner = source.name if source else DECLINED if claim.databases else None
        handed = claim.packed() if names else None
        self.jobs.add(
            Job(key, owner, stamp, children, None, names, claim.is_training, sign, handed)
        )
        return children

    def _cannot_tell(self, owner: str, claim: Claim) -> bool:
        """Whether the source that read a directory is now uninstalled, or may have failed on it."""
        source = self._registry.source(owner)
        return source is None or (bool(claim.faults) and source not in claim.sources)

    def _is_as_read(self, state: UnitState, claim: Claim, glance: Glance) -> bool:
        """Whether a directory whose listing is unchanged has the same readers and inputs too."""
        is_read = bool(claim.sources or claim.databases)
        if state.listing_stamp == stamps.UNTRUSTED or is_read != bool(state.source):
            return False
        return not is_read or (claim.readers == state.readers and self._inputs_hold(state, glance))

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
