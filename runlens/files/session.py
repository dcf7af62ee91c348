"""What the readers of one pass share, and the probes by which a later pass checks their inputs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from runlens.files import stamps
from runlens.files.limits import BadInputError, BusyInputError
from runlens.files.processes import Processes
from runlens.files.stores import Store
from runlens.files.tables import TableCopy, TableRef, database_stamp, read_table
from runlens.system.spool import Spool

if TYPE_CHECKING:
    from runlens.files.job_logs import JobLogs

# A probe names an input that a later pass checks for change. It is one of these letters and then a
# path. A ROW probe also has the table, key column and key, separated by FIELD.
# A JOB probe's path is a folder of logs, and then a job's id.
FILE, PRESENCE, DATABASE, ROW, FLOCK, WRITER, JOB = "fpdrlwj"
FIELD = "\x1f"
_REMEMBERED = re.compile(f"(?:^|\0)[{ROW}{JOB}]".encode())

PRESENT = 3
_TABLES_IN_MEMORY = 4

# A database file's stamp, and the stamp that each of its rows had at that moment.
RowStamps = tuple[int, dict[str, int]]


def probe_path(probe: str) -> str:
    return probe[1:].rsplit(FIELD, 3)[0] if probe[0] == ROW else probe[1:]


def needs_index(packed: bytes) -> bool:
    """Whether any of these probes, joined by NUL, is answered from what the index remembers.

    The others may be asked of any session, on any thread.
    """
    return bool(packed and _REMEMBERED.search(packed))


def _presence(path: str) -> int:
    try:
        os.stat(path)
    except PermissionError:
        return stamps.UNREACHABLE
    except (OSError, ValueError):
        return stamps.ABSENT
    return PRESENT


def _open_store(path: str) -> Store | BadInputError:
    try:
        return Store(path)
    except BadInputError as error:
        return error


class Session:
    """Reads each shared input once per pass.

    `recall` gives the row stamps that an earlier pass left in `fresh_row_stamps`, so that rows
    can be checked without opening a database that has not changed.
    """

    def __init__(self, recall: Callable[[TableRef], RowStamps | None] = lambda ref: None) -> None:
        self._recall = recall
        self._table = lru_cache(maxsize=_TABLES_IN_MEMORY)(self._load_table)
        self._row_stamps = lru_cache(maxsize=_TABLES_IN_MEMORY)(self._load_row_stamps)
        self._unreadable: dict[TableRef, BadInputError] = {}
        self._store = lru_cache(maxsize=_TABLES_IN_MEMORY)(_open_store)
        self.fresh_row_stamps: dict[TableRef, RowStamps] = {}
        self.processes = Processes()
        self._job_logs: dict[str, JobLogs] = {}
        self.spool = Spool()  # for the chunks of curves, until they are handed to the writer
        self.parsed_bytes = 0  # of files of curves
        self.document_bytes = 0  # of files that were parsed whole
        self.memo: dict[Any, Any] = {}  # a cache for sources, which lasts for one pass

    def table(self, ref: TableRef) -> TableCopy | None:
        if ref in self._unreadable:
            raise self._unreadable[ref].with_traceback(None)
        return self._table(ref)

    def _load_table(self, ref: TableRef) -> TableCopy | None:
        try:
            return read_table(ref)
        except BadInputError as error:
            self._unreadable[ref] = error
            raise

    def store(self, path: str) -> Store:
        found = self._store(path)
        if isinstance(found, BadInputError):
            raise found.with_traceback(None)
        return found

    def close_stores(self) -> None:
        self._store.cache_clear()

    def remember_rows(self, ref: TableRef, table_copy: TableCopy) -> dict[str, int]:
        row_stamps = table_copy.row_stamps()
        self.fresh_row_stamps[ref] = (table_copy.stamp, row_stamps)
        return row_stamps

    def _load_row_stamps(self, ref: TableRef) -> dict[str, int]:
        known = self.fresh_row_stamps.get(ref) or self._recall(ref)
        if known and known[0] == database_stamp(ref.path):
            return known[1]
        try:
            table_copy = self.table(ref)
        except BusyInputError:
            if known is None:
                raise
            return known[1]  # while it is locked, its rows count as unchanged
        return {} if table_copy is None else self.remember_rows(ref, table_copy)

    def job_logs(self, folder: str) -> JobLogs:
        """What the logs said is kept between passes in the same way as a table's row stamps."""
        if folder not in self._job_logs:
            from runlens.files.job_logs import JobLogs  # its patterns are slow to compile

            ref = TableRef(folder, "job logs", "")
            logs = self._job_logs[folder] = JobLogs(folder, self._recall(ref))
            if not logs.is_unchanged:
                self.fresh_row_stamps[ref] = logs.memory
        return self._job_logs[folder]

    def probe_all(self, packed: bytes) -> int:
        """One stamp for some probes, which are joined by NUL."""
        probes = os.fsdecode(packed).split("\0") if packed else ()
        return hash(tuple(map(self.probe, probes)))

    def probe(self, probe: str) -> int:
        """The stamp that the probed input has now."""
        kind, path = probe[0], probe[1:]
        if kind == ROW:
            path, table, key_column, key = path.rsplit(FIELD, 3)
            try:
                return self._row_stamps(TableRef(path, table, key_column)).get(key, stamps.ABSENT)
            except BadInputError:
                return stamps.UNREACHABLE
        if kind == FILE:
            return stamps.current_stamp(path)
        if kind == DATABASE:
            return database_stamp(path)
        if kind == PRESENCE:
            return _presence(path)
        if kind == JOB:
            folder, job = os.path.split(path)
            return self.job_logs(folder).stamp(job)
        return int(self.processes.writer(path) if kind == WRITER else self.processes.flock(path))
