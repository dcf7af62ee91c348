"""Sacred's FileStorageObserver: a run for each numbered folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.blocks import Fields, Text
from runlens.model.runs import Input, Reading, Run
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_number, as_text, metric_value
from runlens.sources.base import Source
from runlens.sources.curves.listed import Listed, listed_curves
from runlens.sources.tracebacks import last_error

_RUN, _CONFIG, _LOG = "run.json", "config.json", "cout.txt"
_METRICS, _INFO = "metrics.json", "info.json"
_STATUSES = {
    "QUEUED": Status.PENDING,
    "RUNNING": Status.RUNNING,
    "COMPLETED": Status.COMPLETE,
    "FAILED": Status.FAILED,
    "INTERRUPTED": Status.INTERRUPTED,
    "TIMEOUT": Status.INTERRUPTED,
}
_LEAST_PATIENCE_S, _USUAL_BEAT_S = 300, 10

Record = dict[str, Any]


class SacredSource(Source):
    name = "sacred"

    def claims(self, directory: str, listing: Listing) -> bool:
        return _RUN in listing.names and (_CONFIG in listing.names or _LOG in listing.names)

    def read(self, reader: Reader) -> Reading | None:
        record = reader.json_object(_RUN) or {}
        is_sacred = isinstance(record.get("experiment"), dict) and "command" in record
        if not (is_sacred or (reader.problems and reader.exists(_LOG))):
            return None
        experiment, meta = as_mapping(record.get("experiment")), as_mapping(record.get("meta"))
        options, native = as_mapping(meta.get("options")), as_text(record.get("status"))
        status = _STATUSES.get(native or "", Status.UNKNOWN)
        beat = metric_value(options.get("--beat-interval") or options.get("--beat_interval"))
        start = read_time(record.get("start_time"))
        result = _decoded(record.get("result"))
        facts = {
            "command": as_text(record.get("command")),
            "mainfile": as_text(experiment.get("mainfile")),
            "dependencies": as_list(experiment.get("dependencies")) or None,
        }
        run = Run(
            self.name,
            reader.directory,
            status,
            native_id=os.path.basename(reader.directory),
            label=as_text(options.get("--name")),
            native_status=native,
            status_detail=f"{_RUN} says {native}" if native else f"{_RUN} has no status",
            project=as_text(experiment.get("name")),
            started_at=start,
            finished_at=read_time(record.get("stop_time")),
            last_activity_at=read_time(record.get("stop_time") or record.get("heartbeat")) or start,
            heartbeat_limit_s=max(_LEAST_PATIENCE_S, 5 * (as_number(beat) or _USUAL_BEAT_S))
            if status is Status.RUNNING
            else None,
            note=as_text(meta.get("comment")),
            config=as_mapping(_decoded(reader.json_object(_CONFIG))),
            bookkeeping=frozenset({"__doc__"}),
            results=result if result is None or isinstance(result, dict) else {"result": result},
            details=facts,
            sections=[Fields("Sacred", [*facts.items()])],
            inputs=list(_code(experiment)),
            artifacts=[reader.artifact("log", _LOG, log_base=reader.directory)]
            if reader.exists(_LOG)
            else [],
        )
        return Reading(
            [_with_curves(reader, _with_error(_with_files(reader, run, record), record))]
        )


def _code(experiment: Record) -> Iterator[Input]:
    """The commits alone: a repository's URL may name its owner."""
    commits = {
        as_text(as_mapping(r).get("commit")) for r in as_list(experiment.get("repositories"))
    }
    return (Input("code", "git", commit) for commit in sorted(filter(None, commits)))


def _with_files(reader: Reader, run: Run, record: Record) -> Run:
    own = reader.listing().names
    names = [name for name in as_list(record.get("artifacts")) if as_text(name) in own]
    outputs = [reader.artifact("output", str(name)) for name in names]
    return replace(run, artifacts=[*run.artifacts, *outputs])


def _with_error(run: Run, record: Record) -> Run:
    lines = record.get("fail_trace")
    trace = lines if isinstance(lines, str) else "".join(filter(None, map(as_text, as_list(lines))))
    if not trace:
        return run
    error_type, message = last_error(trace)
    sections = [*run.sections, Text("Traceback", trace)]
    return replace(run, error_type=error_type, error_message=message, sections=sections)


def _with_curves(reader: Reader, run: Run) -> Run:
    # A live run rewrites these in place, and keeps its last good rows if one is caught half written.
    if run.status.is_active:
        logged, info = reader.json(_METRICS), reader.json(_INFO)
    else:
        with reader.optional():
            logged, info = reader.json(_METRICS), reader.json(_INFO)
    curves = {
        key: Listed(
            "step",
            _numbers(series.get("steps")),
            _numbers(series.get("values")),
            [
                time.timestamp() if time else None
                for time in map(read_time, as_list(series.get("timestamps")))
            ],
        )
        for key, series in as_mapping(logged).items()
        if isinstance(series, dict)
    }
    # PyMARL and its descendants keep a curve in `info` as KEY, with its steps as KEY_T.
    kept = {
        key: Listed("step", _numbers(steps), _numbers(values))
        for key, values in as_mapping(info).items()
        if (steps := info.get(f"{key}_T"))
    }
    first = listed_curves(reader, _METRICS, curves)
    return replace(run, curves=[first, listed_curves(reader, _INFO, kept, [first])])


def _numbers(items: Any) -> list[float | None]:
    return [metric_value(_decoded(item)) for item in as_list(items)]


def _decoded(value: Any) -> Any:
    """The plain values in what jsonpickle wrote. An object that only unpickling could make is None."""
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    for tag in ("py/tuple", "py/set", "py/seq", "py/type", "py/function"):
        if tag in value:
            return _decoded(value[tag])
    if str(value.get("py/object")).startswith("numpy."):
        plain = value.get("value", value.get("values"))
        return None if isinstance(plain, str) else _decoded(plain)
    if not value.keys().isdisjoint(("py/reduce", "py/b64", "py/id")):
        return None
    return {key: _decoded(item) for key, item in value.items()}
