"""`wait`: syncs and checks in turn, until some runs have ended."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from runlens.answers.rows import Rows
from runlens.answers.sync import SyncReport
from runlens.model.errors import IndexBusyError, RunNotFoundError, UsageError
from runlens.model.times import parse_moment
from runlens.model.values import original_path
from runlens.query.asking import Asker, finish
from runlens.query.filter.lookup import RunRef, find_run
from runlens.query.filter.selection import Duration, Filter, Since
from runlens.query.questions.ls import Listing
from runlens.query.questions.wait import endings
from runlens.store.opening import may_write, open_for_writing
from runlens.store.roots import own_roots
from runlens.sync.syncing import SyncOptions, sync_places, sync_root

if TYPE_CHECKING:
    from runlens.answers.wait import Ending, WaitRow

COLUMNS = ("id", "name", "status", "ended", "finished_at", "error_message")
_POLL_S = 1.0
_REST_FACTOR = 4  # on a large tree, syncing takes at most a fifth of the time


class Waiter:
    """Waits for the named runs, and for every run that matches the filter at any time meanwhile."""

    def __init__(
        self,
        asker: Asker,
        refs: Sequence[RunRef],
        filter: Filter,
        since: Since,
        stale_after: Duration | None,
        on_notice: Callable[[str], None],
    ) -> None:
        if not (refs or filter or since):
            raise UsageError("say what to wait for: runs, or a filter such as status=running")
        # A span such as `2h` is fixed now, so that it does not move on during the wait.
        moment = since and parse_moment(since, bare_span=True)
        self._selecting = partial(asker.selecting, filter, moment, stale_after)
        self._location, self._on_notice = asker.location, on_notice
        self._named: dict[RunRef, int | None] = dict.fromkeys(refs)
        self._matched: dict[int | None, Ending] = {}
        self._places: set[str] | None = None  # where to look; None for everywhere
        self._said: set[str] = set()
        self._dead: set[int | None] = set()  # the runs that had no process after the last sync

    def wait(self, timeout_s: float | None) -> Rows[WaitRow]:
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        # Looking first makes a wrong filter fail at once, and tells the first sync where to look.
        self._look()
        self._matched.clear()
        while True:
            began = time.monotonic()
            is_fresh = self._sync(min(max(deadline - began, 0.0), _POLL_S))
            rows, left_s = self._look(), deadline - time.monotonic()
            if is_fresh:
                self._end_the_dead(rows)
            if left_s <= 0 or (is_fresh and all(row["ended"] for row in rows)):
                return self._answer(rows, is_fresh)
            self._remark(rows)
            time.sleep(min(max(_POLL_S, _REST_FACTOR * (time.monotonic() - began)), left_s))

    def _end_the_dead(self, rows: list[Ending]) -> None:
        """A run with no process will never end by itself.

        Two syncs in a row must agree, since one may read a sweep's rows just before it finishes and
        look for its processes just after.
        """
        earlier, self._dead = self._dead, {row["id"] for row in rows if row["known_dead"]}
        for row in rows:
            if row["known_dead"] and row["id"] in earlier:
                row["ended"] = 1

    def _answer(self, runs: list[Ending], is_fresh: bool) -> Rows[WaitRow]:
        """If the last sync could not run, the index may be behind, so no run counts as ended."""
        rows: Rows[WaitRow] = Rows(COLUMNS)
        for run in runs:
            rows.append(
                {
                    "id": run["id"],
                    "name": run["name"],
                    "status": run["status"],
                    "ended": run["ended"] if is_fresh else 0,
                    "finished_at": run["finished_at"],
                    "error_message": run["error_message"],
                }
            )
        if count := sum(row["status"] == "unknown" for row in rows):
            subject, them = (
                ("1 run records", "it") if count == 1 else (f"{count:,} runs record", "they")
            )
            rows.notes.append(
                f"{subject} no status, so runlens cannot tell whether {them} ended, or how: "
                "only a silence of --stale-after is taken for an end"
            )
        with self._selecting() as selection:
            return finish(selection, rows)

    def _say(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            self._on_notice(notice)

    def _remark(self, rows: list[Ending]) -> None:
        for row in rows:
            if row["id"] is None:
                self._say(f"waiting for {row['name']}, which is not in the index yet")
            elif row["status"] == "unknown" and not row["ended"]:
                self._say(
                    "runlens cannot tell when a run that records no status ends: "
                    "waiting for its files to fall silent for --stale-after"
                )
            elif row["looks_dead"] and not row["known_dead"]:
                self._say(f"{row['name']} looks dead, but has not ended: still waiting")

    def _sync(self, patience_s: float) -> bool:
        """Whether the index is now as fresh as this account can make it."""
        if not may_write(self._location):
            self._say("this account cannot sync the index: waiting on whoever does")
            return True
        report, options = SyncReport(), SyncOptions()
        try:
            with open_for_writing(self._location, patience_s=patience_s) as connection:
                for root in own_roots(connection):
                    if self._places is None:
                        sync_root(connection, root, options, report, root.path)
                    elif places := list(filter(root.holds, self._places)):
                        sync_places(connection, root, options, report, places)
        except IndexBusyError:
            return False
        for path in report.unavailable:
            self._say(f"the root {path} is unavailable")
        return True

    def _look(self) -> list[Ending]:
        with self._selecting() as selection:
            known = {row["id"] for row in endings(selection, filter(None, self._named.values()))}
            for ref in (ref for ref, run_id in self._named.items() if run_id not in known):
                self._named[ref] = None
                with suppress(RunNotFoundError):
                    self._named[ref] = find_run(selection.database, ref)
            has_filter = not selection.is_everything
            matching = Listing(selection, None, None).ids(None) if has_filter else []
            rows = endings(
                selection, filter(None, {*self._named.values(), *self._matched, *matching})
            )
            # If nothing matches, `wait status=running` is done, but `wait lr=0.1` waits for such a
            # run to appear.
            expects_match = has_filter and not selection.mentions("status")
        found = {row["id"]: row for row in rows}
        for run_id in {*self._matched, *matching}:
            self._matched[run_id] = found.get(run_id) or _gone(self._matched[run_id])
        absent = [str(ref) for ref, run_id in self._named.items() if run_id is None]
        absent += ["a matching run"] if expects_match and not self._matched else []
        self._places = None if absent or has_filter else set(map(_directory, rows))
        return [*(found | self._matched).values(), *map(_not_indexed, absent)]


def _gone(run: Ending) -> Ending:
    return run | {"status": None, "ended": 1, "looks_dead": 0}


def _not_indexed(name: str) -> Ending:
    return {
        "id": None,
        "name": name,
        "status": None,
        "ended": 0,
        "finished_at": None,
        "error_message": None,
        "looks_dead": 0,
        "known_dead": 0,
        "root": "",
    }


def _directory(run: Ending) -> str:
    """The run's directory, or its owner's if it has none."""
    path = original_path(os.path.join(run["root"], run["name"]))
    return os.path.normpath(path if os.path.isdir(path) else path.rpartition("#")[0] or path)
