"""The one way in which a source touches the disk."""

from __future__ import annotations

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from runlens.files import session as probes
from runlens.files import stamps
from runlens.files.context import RootContext
from runlens.files.job_logs import Kill
from runlens.files.limits import (
    MAX_DOCUMENT_BYTES,
    MAX_LINES_BYTES,
    TOO_DEEP,
    TOO_MANY,
    BadInputError,
    BusyInputError,
    require_file,
)
from runlens.files.listing import EMPTY, Listing, is_within, list_directory
from runlens.files.processes import Use
from runlens.files.session import Session
from runlens.files.tables import Row, TableCopy, TableRef
from runlens.files.text import decode, parse_json, parse_json_lines
from runlens.files.yaml_lines import parse_yaml
from runlens.model.curves import StoredCurves
from runlens.model.problems import Problem
from runlens.model.runs import Artifact
from runlens.model.times import from_epoch

__all__ = ["Reader", "RootContext", "parse_yaml"]

T = TypeVar("T")

_MOST_TIMED = 64


class Reader:
    """Reads the inputs of one unit, and notes a stamp for each, so that sources need not.

    A path is absolute, or relative to the unit's directory. Nothing raises: an absent input is
    None, and so is an unreadable one, which is also noted in `problems`.
    """

    def __init__(
        self, session: Session, root: RootContext, directory: str, own: Listing | None = None
    ) -> None:
        self.session = session
        self.root = root
        self.directory = directory
        self.file_stamps: dict[str, int] = {}  # inputs at or below the directory
        self.probe_stamps: dict[str, int] = {}  # every other input, by its probe
        self.listed: set[str] = set()  # the inputs that are directories and were listed
        self.linked: set[str] = set()  # the directories that symbolic links among them lead into
        self.problems: dict[str, Problem] = {}
        # The training folders below the directory that no run above has taken, relative to it.
        self.inner: Sequence[str] = ()
        self.taken: set[str] = set()
        self.notes: dict[str, Any] = {}  # what one source has worked out for the next
        # What the index holds of the curves of the run at an address.
        self.stored_curves: Callable[[str], StoredCurves] = _no_stored_curves
        self.skips_curves = False  # because reading them has just killed a process
        # The directory's listing, from the walk. The walk notices when a name appears in it, so a
        # file that is absent from it needs no stamp of its own.
        self._own = own
        self._own_links = frozenset(own.symlinks if own else ())
        self._prefix = directory.rstrip("/") + "/"
        self._blocking: bool | None = True

    def absolute(self, path: str) -> str:
        return path if path.startswith("/") else self._prefix + path

    def take(self, folders: Iterable[str]) -> None:
        """Says that these of the `inner` folders belong to this unit's runs, and are no runs."""
        self.taken.update(folders)

    def leave(self, folders: set[str]) -> None:
        """Says that these of the `inner` folders are other trainings, which no source is to take."""
        self.inner = [each for each in self.inner if each in self.taken or each not in folders]

    def problem(self, path: str, message: str, *, transient: bool = False) -> None:
        if self._blocking is not None:
            path = self.absolute(path)
            self.problems.setdefault(path, Problem(path, message, self._blocking, transient))

    def has_problem(self, path: str) -> bool:
        return self.absolute(path) in self.problems

    @contextmanager
    def optional(self, *, report: bool = True) -> Iterator[None]:
        """Within this, a bad input does not hold back the rest of its run."""
        before, self._blocking = self._blocking, False if report else None
        try:
            yield
        finally:
            self._blocking = before

    def _note(self, path: str, stamp: int) -> None:
        if path.startswith(self._prefix):
            self.file_stamps.setdefault(path[len(self._prefix) :], stamp)
        else:
            self.probe_stamps.setdefault(probes.FILE + path, stamp)

    def _own_name(self, path: str) -> str | None:
        name = path.removeprefix(self._prefix)
        return None if self._own is None or "/" in name else name

    def stat(self, path: str) -> os.stat_result | None:
        name = self._own_name(path)
        if name is not None and name not in self.listing().names:
            return None
        path = self.absolute(path)
        is_linked = path.removeprefix(self._prefix).partition("/")[0] in self._own_links
        try:
            info = os.lstat(path)
            if stat.S_ISLNK(info.st_mode):
                is_linked = True
                info = os.stat(path)
        except (OSError, ValueError) as error:
            self._note_failure(path, error, is_linked)
            return None
        stamp = stamps.trusted_stamp(info)
        self._note(path, stamp)
        if is_linked:
            self._note_target(path, stamp, stat.S_ISDIR(info.st_mode))
        return info

    def _note_failure(self, path: str, error: Exception, is_linked: bool) -> None:
        stamp = stamps.failure_stamp(error)
        if "\0" in path:
            return
        self._note(path, stamp)
        if is_linked:
            self._note_target(path, stamp, False)
        if stamp != stamps.ABSENT:
            self.problem(path, _cause(error))
        elif is_linked and not self._leads_somewhere(path):
            # Its target may be on a disk that is away, so it must not pass for a deleted file.
            self.problem(path, f"a link leads to {os.path.realpath(path)}, which is not there")

    def _leads_somewhere(self, path: str) -> bool:
        """Whether the links on the way to an absent file are sound."""
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return os.path.exists(path)

    def _note_target(self, path: str, stamp: int, is_directory: bool) -> None:
        """A write to a link's target raises its event there, so that is an input too."""
        target = os.path.realpath(path)
        self.probe_stamps.setdefault(probes.FILE + target, stamp)
        self.linked.add(target if is_directory else os.path.dirname(target))

    def exists(self, path: str) -> bool:
        """Whether the path exists.

        The unit is read again if it appears or disappears, but not if it is only written to.
        """
        if (name := self._own_name(path)) is not None:
            return name in self.listing().names
        found = self._probe(probes.PRESENCE, path)
        # Outside the root, a recorded path often leads into a folder that was never ours to read.
        if found == stamps.UNREACHABLE and is_within(self.absolute(path), self.root.path):
            self.problem(path, os.strerror(errno.EACCES))
        return found == probes.PRESENT

    def is_flocked(self, path: str) -> bool:
        """Whether a process on this host holds an flock on the file.

        False does not mean that it is free, since a lock on another host cannot be seen.
        """
        return self._probe(probes.FLOCK, path) == Use.HELD

    def is_abandoned(self, lock: str, file: str) -> bool:
        """Whether it is certain that no process on this host holds `lock` or writes to `file`."""
        is_free = self._probe(probes.FLOCK, lock) == Use.FREE
        return is_free and self._probe(probes.WRITER, file) == Use.FREE

    def job_kill(self, folder: str, job: str) -> Kill | None:
        """The scheduler's line that it killed the job, from the tails of the logs in a folder.

        The unit is read again when that line comes or goes, but not when a log merely grows.
        """
        if self._probe(probes.JOB, f"{folder}/{job}") == stamps.ABSENT:
            return None
        return self.session.job_logs(self.absolute(folder)).kill(job)

    def _probe(self, kind: str, path: str) -> int:
        probe = kind + self.absolute(path)
        if "\0" in probe:
            return stamps.ABSENT
        if probe not in self.probe_stamps:
            self.probe_stamps[probe] = self.session.probe(probe)
        return self.probe_stamps[probe]

    def listing(self, path: str | None = None) -> Listing:
        """The names in a directory, by default the unit's own. An absent one is empty."""
        if self._own is not None and path in (None, self.directory):
            return self._own
        path = self.absolute(path or self.directory)
        info = self.stat(path)
        if info is None or not stat.S_ISDIR(info.st_mode):
            return EMPTY
        self.listed.add(path)
        try:
            return list_directory(path)
        except FileNotFoundError:
            return EMPTY
        except OSError as error:
            self.problem(path, _cause(error))
            return EMPTY

    def modified_at(self, path: str) -> datetime | None:
        with self.optional(report=False):
            info = self.stat(path)
        return from_epoch(info.st_mtime) if info else None

    def newest_write(self, directory: str | None = None) -> datetime | None:
        """The newest mtime among a directory's own files, of which it stamps a bounded number."""
        directory = self.absolute(directory or self.directory)
        listing = self.listing(directory)
        names = listing.names.difference(listing.directories)
        paths = [f"{directory}/{name}" for name in _telling_files(names)]
        # The directory's own mtime shows when a file last came, and so stands for those left out.
        paths += [directory] if len(paths) < len(names) else []
        return max(filter(None, map(self.modified_at, paths)), default=None)

    def artifact(
        self, kind: str, path: str, *, log_base: str | None = None, task_id: str | None = None
    ) -> Artifact:
        """A file with its size and time, which are None if it is absent."""
        with self.optional(report=False):
            info = self.stat(path)
        size = info.st_size if info and stat.S_ISREG(info.st_mode) else None
        modified = from_epoch(info.st_mtime) if info else None
        return Artifact(kind, self.absolute(path), size, modified, log_base, task_id=task_id)

    def parsed(
        self, path: str, parse: Callable[[bytes], T], limit: int = MAX_DOCUMENT_BYTES
    ) -> T | None:
        """The file through `parse`, which raises BadInputError if it makes no sense of it."""
        try:
            if (opened := self._open(path, limit)) is None:
                return None
            self.session.document_bytes += opened[1].st_size
            return parse(_read_and_close(*opened, limit))
        except FileNotFoundError:
            return None  # deleted since the stat, which the next pass will notice
        except (OSError, BadInputError) as error:
            self.problem(path, _cause(error))
            return None

    def _open(self, path: str, limit: int) -> tuple[int, os.stat_result] | None:
        """Stamps a file, and gives its descriptor and status."""
        own, name = self._own, self._own_name(path)
        if own and name is not None:
            if name not in own.names:
                return None
            # A file that was just listed is opened at once, which spares a network disk one trip.
            if name not in own.specials and (opened := _open_unless_link(self._prefix + name)):
                self.file_stamps.setdefault(name, stamps.trusted_stamp(opened[1]))
                return opened
        if (info := self.stat(path)) is None:
            return None
        require_file(info, limit)
        # Non-blocking, in case a FIFO took the file's place after the stat.
        return os.open(self.absolute(path), os.O_RDONLY | os.O_NONBLOCK), info

    def text(self, path: str) -> str | None:
        return self.parsed(path, lambda data: decode(data, "replace"))

    def json(self, path: str) -> Any:
        return self.parsed(path, lambda data: parse_json(decode(data)))

    def json_if_whole(self, path: str) -> Any:
        """JSON from a file that its producer writes in place.

        Invalid JSON may only be half written, so it gives None and is not reported as a problem.
        """

        def parse(data: bytes) -> Any:
            try:
                return parse_json(decode(data))
            except BadInputError as error:
                if str(error) in (TOO_DEEP, TOO_MANY):
                    raise
                return None

        return self.parsed(path, parse)

    def json_object(self, path: str) -> dict[str, Any] | None:
        return self.parsed(path, lambda data: _mapping(parse_json(decode(data))))

    def json_lines(self, path: str) -> list[dict[str, Any]]:
        def parse(data: bytes) -> list[dict[str, Any]]:
            return list(parse_json_lines(decode(data, "replace")))

        return self.parsed(path, parse, MAX_LINES_BYTES) or []

    def yaml(self, path: str, *, bare_exponents: bool) -> Any:
        return self.parsed(
            path, lambda data: parse_yaml(decode(data), bare_exponents=bare_exponents)
        )

    def yaml_mapping(self, path: str, *, bare_exponents: bool) -> dict[str, Any] | None:
        return self.parsed(
            path, lambda data: _mapping(parse_yaml(decode(data), bare_exponents=bare_exponents))
        )

    def table(self, ref: TableRef) -> dict[str, Row] | None:
        """Every row of a SQLite table, by key. Any change to the file has the unit read again."""
        table_copy = self._table_copy(ref)
        self.probe_stamps[probes.DATABASE + ref.path] = (
            table_copy.stamp if table_copy else stamps.ABSENT
        )
        if table_copy is None:
            return None
        self.session.remember_rows(ref, table_copy)
        return table_copy.rows

    def row(self, ref: TableRef, key: str) -> Row | None:
        """One row. Its stamp is a hash of its content, so changes to other rows cause no reread."""
        if "\0" in ref.path + key or probes.FIELD in key:
            return None
        table_copy = self._table_copy(ref)
        probe = probes.ROW + probes.FIELD.join([*ref, key])
        self.probe_stamps[probe] = table_copy.row_stamp(key) if table_copy else stamps.ABSENT
        return table_copy.rows.get(key) if table_copy else None

    def _table_copy(self, ref: TableRef) -> TableCopy | None:
        try:
            return self.session.table(ref)
        except BadInputError as error:
            self.problem(ref.path, str(error), transient=isinstance(error, BusyInputError))
            return None


def _no_stored_curves(address: str) -> StoredCurves:
    return StoredCurves()


def _telling_files(names: frozenset[str]) -> list[str]:
    """All of a few files, or of many those with the rarest endings.

    A log or a record that is written in place is one of a few, and images or shards are many.
    """
    if len(names) <= _MOST_TIMED:
        return sorted(names)
    by_ending = defaultdict(list)
    for name in names:
        by_ending[name.rpartition(".")[2] if "." in name else ""].append(name)
    few = sorted((len(own), sorted(own)) for own in by_ending.values() if len(own) <= _MOST_TIMED)
    return [name for _, own in few for name in own][:_MOST_TIMED]


def _cause(error: Exception) -> str:
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def _mapping(value: Any) -> dict[str, Any]:
    if value is None:
        raise BadInputError("the file is empty")
    if not isinstance(value, dict):
        raise BadInputError("holds no mapping of keys to values; it may be cut short")
    return value


def _open_unless_link(path: str) -> tuple[int, os.stat_result] | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        return descriptor, os.fstat(descriptor)
    except OSError:
        os.close(descriptor)
        return None


def _read_and_close(descriptor: int, info: os.stat_result, limit: int) -> bytes:
    try:
        require_file(info, limit)
        data = os.read(descriptor, info.st_size + 1)
        while len(data) != info.st_size and (more := os.read(descriptor, 2**20)):
            data += more
            if len(data) > limit:
                raise BadInputError(f"grew past the limit of {limit >> 20} MiB")
        return data
    finally:
        os.close(descriptor)
