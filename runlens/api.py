"""The Python API: one method for each command. Whatever writes is imported only when it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from runlens.errors import UsageError
from runlens.query import catalog
from runlens.query.lineage import trace_lineage
from runlens.query.listing import KeyList, Listing
from runlens.query.lookup import RunRef, find_run
from runlens.query.overview import overview
from runlens.query.selection import Duration, Filter, Selection, Since
from runlens.query.showing import describe_run
from runlens.rows import Row, Rows
from runlens.store.database import Database, Stream, connect
from runlens.store.location import Location, locate
from runlens.sync.report import SyncReport
from runlens.times import parse_duration

PathLike = str | os.PathLike[str]
SqlParams = Mapping[str, Any] | Sequence[Any] | None


def open(db: PathLike | None = None) -> Index:
    """The index at `db`, else at `RUNLENS_DB`, else the nearest `.runlens/index.db` above."""
    return Index(db)


class Index:
    """An index of runs. It connects when first asked, and is for one thread at a time."""

    def __init__(self, db: PathLike | Location | None = None) -> None:
        self._location = locate(db)
        self._database: Database | None = None

    def __repr__(self) -> str:
        return f"Index({str(self._location)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _connected(self) -> Database:
        if self._database is None or not self._database.is_current():
            self.close()
            self._database = connect(self._location)
        return self._database

    @contextmanager
    def _selecting(
        self, filter: Filter = None, since: Since = None, stale_after: Duration | None = None
    ) -> Iterator[Selection]:
        database = self._connected()
        with database.snapshot():
            yield Selection(database, filter, since, stale_after)

    def _answer(
        self,
        ask: Callable[[Selection], Rows],
        filter: Filter = None,
        since: Since = None,
        stale_after: Duration | None = None,
    ) -> Rows:
        with self._selecting(filter, since, stale_after) as selection:
            rows = ask(selection)
            notes = (*selection.notes, *rows.notes, *catalog.freshness_notes(selection.database))
            rows.notes = list(dict.fromkeys(notes))
            return rows

    def sync(
        self,
        *roots: PathLike,
        full: bool = False,
        exclude: Sequence[str] | None = None,
        mappings: Mapping[str, PathLike] | None = None,
        zone: str | None = None,
        follow_symlinks: bool | None = None,
        allow_empty: bool = False,
        workers: int | None = None,
        lock_timeout: Duration = 60,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> SyncReport:
        """Add these roots and bring them up to date; with none, all that the index has."""
        from runlens.sync.syncing import SyncOptions, sync

        options = SyncOptions(
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            mappings=None
            if mappings is None
            else {old: os.fspath(new) for old, new in mappings.items()},
            zone=zone,
            follow_symlinks=follow_symlinks,
            full=full,
            allow_empty=allow_empty,
            workers=workers,
            patience_s=parse_duration(lock_timeout),
            progress=progress,
        )
        return sync(self._location, [os.fspath(root) for root in roots], options)

    def roots(self) -> Rows:
        return catalog.list_roots(self._connected())

    def remove_root(self, root: PathLike) -> int:
        """Forget a root, and return how many runs went with it. The disk is not touched."""
        from runlens.sync.root_admin import remove_root

        return remove_root(self._location, root)

    def move_root(self, old: PathLike, new: PathLike) -> SyncReport:
        """Follow a root to its new place. Its runs keep their ids."""
        from runlens.sync.root_admin import move_root

        return move_root(self._location, old, new)

    def problems(self) -> Rows:
        return self._answer(catalog.list_problems)

    def notes(self) -> list[str]:
        """Why answers may differ from the disk: an old sync, or a root that is unavailable."""
        return catalog.freshness_notes(self._connected())

    def status(
        self,
        filter: Filter = None,
        *,
        since: Since = None,
        stale_after: Duration | None = None,
        limit: int | None = None,
    ) -> Row:
        with self._selecting(filter, since, stale_after) as selection:
            return overview(selection, limit) | {"notes": selection.notes}

    def runs(
        self,
        filter: Filter = None,
        *,
        columns: KeyList = None,
        sort: KeyList = None,
        limit: int | None = None,
        since: Since = None,
        stale_after: Duration | None = None,
    ) -> Rows:
        """The matching runs, newest first. By default with the params that vary, and all metrics."""
        _require_count(limit)
        return self._answer(
            lambda selection: Listing(selection, columns, sort).rows(limit),
            filter,
            since,
            stale_after,
        )

    def run(self, run: RunRef, *, attempt: str | None = None) -> Row:
        """All about one run: what `show --format json` prints."""
        with self._selecting() as selection:
            return describe_run(selection, find_run(selection.database, run), attempt)

    def tasks(self, run: RunRef | None = None, *, stale_after: Duration | None = None) -> Rows:
        """A run's tasks; with no run, every task that is running or queued."""

        def ask(selection: Selection) -> Rows:
            owner_id = None if run is None else find_run(selection.database, run)
            return catalog.list_tasks(selection, owner_id)

        return self._answer(ask, stale_after=stale_after)

    def lineage(self, run: RunRef, *, direction: str = "both", depth: int | None = None) -> Rows:
        """The run, then what is `up` and `down` of it, each depth first."""
        _require_count(depth)

        def ask(selection: Selection) -> Rows:
            database = selection.database
            return trace_lineage(database, find_run(database, run), direction, depth)

        return self._answer(ask)

    def sql(self, query: str | None = None, params: SqlParams = None) -> Rows:
        """Any query that only reads; with none, the views and their columns."""
        if query is None:
            return catalog.list_views(self._connected())
        columns, rows = self._stream(query, params)
        found = [dict(zip(columns, row, strict=True)) for row in rows]
        return Rows(columns, found, notes=self.notes())

    def _stream(self, query: str, params: SqlParams) -> Stream:
        columns, rows = self._connected().stream_untrusted(query, params or {})
        distinct: list[str] = []
        for name in columns:  # as keys of a row, two of one name would lose a value
            taken = set(distinct)
            numbered = (f"{name}:{count}" for count in range(2, len(columns) + 2))
            distinct.append(
                name if name not in taken else next(n for n in numbered if n not in taken)
            )
        return distinct, rows


def _require_count(count: int | None) -> None:
    if count is not None and count < 0:
        raise UsageError(f"a limit or depth cannot be negative, as {count} is")
