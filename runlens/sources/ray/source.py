"""The source `ray`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Edge, Reading, Run, Task, path_alias
from runlens.model.status import Status
from runlens.model.times import from_epoch, read_time
from runlens.model.values import as_number, as_text
from runlens.sources.base import CurveFormat, Source
from runlens.sources.curves import CurveFile, peek, read_curves
from runlens.sources.layouts.folders import with_logs
from runlens.sources.ray import experiments
from runlens.sources.tracebacks import last_error
from runlens.sources.trial_names import trial_alias

if TYPE_CHECKING:
    from runlens.sources.parsers.base import Cursor, Parser

_PARAMS, _RESULTS, _ERROR = "params.json", "result.json", "error.txt"
_BESIDE_PARAMS = frozenset({_RESULTS, _ERROR, "params.pkl", "progress.csv"})
_LOGS = (_ERROR, "stdout", "stderr")
_DATED = re.compile(r"_(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)-(\d\d)")
_STATUSES = {
    "PENDING": Status.PENDING,
    "RUNNING": Status.RUNNING,
    "TERMINATED": Status.COMPLETE,
    "ERROR": Status.FAILED,
}
_LEAST_PATIENCE_S = 3600


class _Results(CurveFormat):
    name = "ray"
    version = 1

    def parser(self, cursor: Cursor) -> Parser:
        from runlens.sources.parsers.tool_rows import RayParser

        return RayParser(cursor)


class RaySource(Source):
    name = "ray"

    def claims(self, directory: str, listing: Listing) -> bool:
        return _has_trial_files(listing) or (
            bool(listing.directories)
            and experiments.STATE_PREFIX in "/".join(listing.names)
            and bool(experiments.state_files(listing))
        )

    def read(self, reader: Reader) -> Reading | None:
        run = self._trial(reader) if _has_trial_files(reader.listing()) else self._sweep(reader)
        return Reading([run]) if run else None

    def _sweep(self, reader: Reader) -> Run | None:
        launches = experiments.launches(reader, reader.directory)
        trials = [n for n in reader.listing().directories if reader.exists(f"{n}/{_PARAMS}")]
        if not trials:
            return None
        states = {name: experiments.trial_state(launches, name) for name in trials}
        natives = {name: state.status if state else None for name, state in states.items()}
        has_ended = {*natives.values()} <= {"TERMINATED", "ERROR"}
        starts = [each.started_at for each in launches.values() if each.started_at]
        last = max(launches)
        return Run(
            self.name,
            reader.directory,
            Status.COMPLETE if has_ended else Status.UNKNOWN,
            kind="sweep_master",
            status_detail=f"{last} {'says' if has_ended else 'does not say'} that every trial ended",
            project=os.path.basename(reader.directory),
            started_at=from_epoch(min(starts)) if starts else None,
            last_activity_at=reader.modified_at(last),
            tasks=[
                Task(name, _STATUSES.get(native or "", Status.UNKNOWN), native)
                for name, native in natives.items()
            ],
        )

    def _trial(self, reader: Reader) -> Run | None:
        above, name = os.path.split(reader.directory)
        in_sweep = reader.directory != reader.root.path and bool(
            experiments.state_files_in(reader, above)
        )
        if not (in_sweep or _is_trial(reader)):
            return None
        family = read_curves(reader, [CurveFile(_RESULTS, _Results())], Status.UNKNOWN)
        facts = family.facts.get(_RESULTS, {})
        run = Run(
            self.name,
            reader.directory,
            Status.UNKNOWN,
            native_id=as_text(facts.get("trial_id")),
            status_detail=f"{_RESULTS} does not say that it is done",
            project=os.path.basename(above),
            config=reader.json_object(_PARAMS),
            curves=[family],
            aliases=[alias] if (alias := trial_alias(name)) else (),
        )
        run = _with_times(reader, _with_status(reader, run, facts, in_sweep), facts)
        run = with_logs(reader, run, filter(reader.exists, _LOGS))
        if not in_sweep:
            return run
        edge = Edge("sweep_item", above, [path_alias(above)])
        return replace(
            run, kind="sweep_task", task_id=name, stands_for=f"{above}#{name}", edges=[edge]
        )


def _has_trial_files(listing: Listing) -> bool:
    return _PARAMS in listing.names and not _BESIDE_PARAMS.isdisjoint(listing.names)


def _is_trial(reader: Reader) -> bool:
    """People's own scripts write a `params.json` and a `result.json` too."""
    if reader.exists("params.pkl") and _DATED.search(os.path.basename(reader.directory)):
        return True
    if "time_this_iter_s" in peek(reader, _RESULTS, _Results()).facts:
        return True
    with reader.optional(report=False):
        return (reader.text(_ERROR) or "").startswith("Failure # ")


def _with_status(reader: Reader, run: Run, facts: Mapping[str, Any], in_sweep: bool) -> Run:
    """A trial that was retried keeps its error.txt, and a function's last result is not `done`."""
    if facts.get("done") is True:
        return replace(run, status=Status.COMPLETE, status_detail=f"{_RESULTS} says done")
    above, name = os.path.split(reader.directory)
    state = experiments.trial_state(experiments.launches(reader, above), name) if in_sweep else None
    if state:
        run = replace(
            run,
            status=_STATUSES.get(state.status, Status.UNKNOWN),
            native_status=state.status,
            status_detail=f"{state.file} says {state.status}",
        )
    elif reader.exists(_ERROR):
        run = replace(run, status=Status.FAILED, status_detail=f"{_ERROR} is there")
    if run.status is not Status.FAILED:
        return run
    with reader.optional():
        error_type, message = last_error(reader.text(_ERROR) or "")
    return replace(run, error_type=error_type, error_message=message)


def _with_times(reader: Reader, run: Run, facts: Mapping[str, Any]) -> Run:
    # Not `time_total_s`, which counts the training of a checkpoint that the trial began from.
    spent = as_number(facts.get("time_since_restore"))
    if "last_time" in facts:
        last = from_epoch(facts["last_time"])
        start = from_epoch(min(facts["first_time"], facts["last_time"] - (spent or 0)))
    else:
        last = start = _named_time(reader)
    patience = max(_LEAST_PATIENCE_S, 5 * (as_number(facts.get("time_this_iter_s")) or 0))
    has_ended = run.status in (Status.COMPLETE, Status.FAILED) and "last_time" in facts
    return replace(
        run,
        started_at=start or reader.modified_at(_PARAMS),
        start_is_guess=start is None,
        finished_at=last if has_ended else None,
        last_activity_at=last or reader.modified_at(_PARAMS),
        heartbeat_limit_s=patience if run.status is Status.RUNNING else None,
    )


def _named_time(reader: Reader) -> datetime | None:
    named = _DATED.search(os.path.basename(reader.directory))
    return named and read_time("{}T{}:{}:{}".format(*named.groups()), reader.root.zone)
