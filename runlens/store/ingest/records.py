"""Runs as the rows that they become. This is the costly step, so worker processes do it."""

from __future__ import annotations

import marshal
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from runlens.model.blocks import Block
from runlens.model.curves import CurveFamily
from runlens.model.hashing import fingerprint, hash_bytes
from runlens.model.masking import mask_location, mask_text, mask_value, may_hold_secret
from runlens.model.runs import (
    Artifact,
    Edge,
    Event,
    Input,
    LoggedEvents,
    Project,
    Run,
    Tag,
    Task,
    Usage,
    path_alias,
)
from runlens.model.signatures import error_signature
from runlens.model.times import stored
from runlens.model.values import (
    clean_text,
    encode_param,
    flatten,
    metric_value,
    stored_key,
    strict_json,
)
from runlens.store.ingest.curve_records import curve_metrics, divergences, shown_curves
from runlens.store.ingest.duplicates import aliases_around

TAG = "tag"
_LONGEST_KEY = 500
_REMEMBERED = 20_000
_LARGEST_COUNT = 2**63 - 1

Row = dict[str, Any]
Values = list[tuple[Any, ...]]


class LinkRecord(NamedTuple):
    type: str
    label: str | None
    ref: str | None
    version: str | None
    reported: str | None
    to_child: int
    can_go_stale: int
    sought: tuple[int, ...]
    choice: str | None = None


class EventLogRecord(NamedTuple):
    stored: int  # how many of the run's events stay as they are
    rows: list[Row]
    progress: Mapping[str, Any]


class RunRecord(NamedTuple):
    """A run's rows, by table and without the ids that only the writer knows."""

    name: str
    slot: str | None
    status: str
    digest: int
    columns: Row  # of `rl_run`
    # Params, metrics and curves are most of an index's rows, so theirs are tuples, not dicts. Each
    # starts with its key as text, which the writer replaces by its id, and goes on as its table does.
    keyed_rows: dict[str, Values]
    rows: dict[str, list[Row]]
    aliases: list[int]
    links: list[LinkRecord]
    # Their chunks and progress are written apart, since those change when no row does.
    families: Sequence[CurveFamily]
    event_log: EventLogRecord | None  # written apart too

    @property
    def row_count(self) -> int:
        """A curve weighs as much in memory as some fifty other rows."""
        rows = sum(map(len, self.keyed_rows.values())) + sum(map(len, self.rows.values()))
        rows += len(self.event_log.rows) if self.event_log else 0
        return rows + 50 * len(self.keyed_rows.get("rl_series", ()))


def _digest(plain: Any) -> int:
    # marshal is several times faster than repr(). Its version 2 is the last whose output does not
    # depend on which equal values happen to be the same object.
    return hash_bytes(marshal.dumps(plain, 2))


def name_in_root(address: str, root: str) -> str | None:
    """An address relative to its root, which is `.` itself; None if it lies elsewhere."""
    prefix = root.rstrip("/") + "/"
    if address == root or address.startswith(root + "#"):
        return clean_text("." + address[len(root) :])
    return clean_text(address[len(prefix) :]) if address.startswith(prefix) else None


def _text(value: str | None) -> str | None:
    if value is None:
        return None
    return _short_text(value) if len(value) <= _LONGEST_KEY else clean_text(mask_text(value))


@lru_cache(maxsize=_REMEMBERED)
def _short_text(value: str) -> str:
    return clean_text(mask_text(value))


def _path(value: str | None) -> str | None:
    return None if value is None else clean_text(mask_location(value))


@lru_cache(maxsize=_REMEMBERED)
def _key(key: str) -> str:
    return stored_key(key)


# Runs share most of their params. A cached row is built once, and pickled once for the writer.
@lru_cache(maxsize=_REMEMBERED, typed=True)
def _scalar_row(key: str, value: Any) -> tuple[Any, ...]:
    return (_key(key), *encode_param(value))


def _param_rows(leaves: dict[str, Any]) -> Values:
    rows = [
        _scalar_row(key, value)
        if (kind := type(value)) is int
        or (kind is str and len(value) <= _LONGEST_KEY)
        or (kind is float and value)  # the cache would take -0.0 for 0.0
        or kind is bool
        or value is None
        else (_key(key), *encode_param(value))
        for key, value in leaves.items()
    ]
    return list({row[0]: row for row in rows}.values())


def _count(value: int | None) -> int | None:
    return None if value is None or abs(value) > _LARGEST_COUNT else int(value)


def _real(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else float(value) + 0.0  # no -0.0


def _masked(value: Any) -> tuple[Any, str | None]:
    """A value without its secrets, and its JSON."""
    if value is None:
        return None, None
    text = strict_json(value)
    if may_hold_secret(text):
        value = mask_value(value)
        text = strict_json(value)
    return value, text


def _sections(blocks: Sequence[Block]) -> str | None:
    if not blocks:
        return None
    return _masked([{"block": type(block).__name__, **block._asdict()} for block in blocks])[1]


def _inputs_hash(inputs: Sequence[Input], kind: str) -> str | None:
    used = sorted((item.name, item.hash or "") for item in inputs if item.type == kind)
    if not used or not all(digest for _, digest in used):
        return None
    return f"{fingerprint(repr(used)) % 2**64:016x}"


def _edge(edge: Edge) -> LinkRecord:
    return LinkRecord(
        type=edge.type,
        label=_text(edge.label),
        ref=_text(edge.ref),
        version=_text(edge.version),
        reported=edge.reported and edge.reported.value,
        to_child=int(edge.to_child),
        can_go_stale=int(edge.can_go_stale),
        sought=tuple(dict.fromkeys(map(fingerprint, edge.aliases))),
        choice=edge.choice,
    )


def tag_record(tag: Tag) -> LinkRecord:
    return _edge(Edge(TAG, "", tag.aliases, to_child=True))._replace(
        label=_key(mask_text(tag.name)), ref=None
    )


def project_row(project: Project) -> Row:
    return {
        "source": project.source,
        "project": _text(project.name),
        "path": _path(project.path),
        "missing": int(project.missing),
        "runs": _count(project.runs),
        "active": _count(project.active),
        "last_run_at": stored(project.last_run_at),
    }


def run_record(run: Run, root: str) -> RunRecord:
    name = name_in_root(run.address, root)
    if name is None:
        raise ValueError(f"{run.address} lies outside its root")
    slot = name_in_root(run.stands_for, root) if run.stands_for else None
    columns = _run_row(run, slot)
    config, config_json = _masked(run.config)
    if run.resolved_config is not None:
        config = _masked(run.resolved_config)[0]
    results, results_json = _masked(run.results)
    document = {"config": config_json, "results": results_json}
    details = {"details": _masked(_details(run))[1], "sections": _sections(run.sections)}
    keyed_rows = {table: rows for table, rows in _keyed_rows(run, config, results).items() if rows}
    rows = {"rl_document": [document], "rl_details": [details]} | _numbered_rows(run)
    if run.shadows or run.tracked_in:
        rows["rl_tracked"] = _tracked_rows(run, root)
    aliases = sorted({fingerprint(alias) for alias in (path_alias(run.address), *run.aliases)})
    links = [_edge(edge) for edge in run.edges] + [tag_record(Tag(tag, ())) for tag in run.tags]
    log = _event_log(run.events) if isinstance(run.events, LoggedEvents) else None
    logged = [log.stored + len(log.rows)] if log else []
    digest = _digest((columns, keyed_rows, rows, aliases, [*map(tuple, links)], *logged))
    status = run.status.value
    families = [replace(family, curves=(), facts={}) for family in run.curves]
    return RunRecord(
        name, slot, status, digest, columns, keyed_rows, rows, aliases, links, families, log
    )


def _tracked_rows(run: Run, root: str) -> list[Row]:
    """A tracker's run always has a row, which is what tells it from a run that can be a host."""
    around = aliases_around(clean_text(run.tracked_in or ""), clean_text(root))
    aliases = [*map(fingerprint, run.shadows)] or [*around] or [0]
    return [
        {"seq": seq, "alias": alias, "is_shadow": int(bool(run.shadows))}
        for seq, alias in enumerate(aliases if run.kind != "sweep_master" else [0])
    ]


def _details(run: Run) -> Mapping[str, Any]:
    """Few runs have notes or derivations, so those have no columns of their own."""
    derivations = [{"param": key, **how._asdict()} for key, how in (run.derivations or {}).items()]
    rare = {"run_notes": run.notes, "derived_params": derivations}
    return {**run.details, **{key: value for key, value in rare.items() if value}}


def _event_log(events: LoggedEvents) -> EventLogRecord:
    rows = list(starmap(_event_row, enumerate(events.later, events.stored + 1)))
    return EventLogRecord(events.stored, rows, events.progress)


def _run_row(run: Run, slot: str | None) -> Row:
    duration = run.duration_s
    if duration is None and run.started_at and run.finished_at:
        duration = max((run.finished_at - run.started_at).total_seconds(), 0.0)
    error_type, error_message = _text(run.error_type), _text(run.error_message)
    has_error = error_type or error_message
    finished_at = stored(run.finished_at)
    return {
        "source": run.source,
        "kind": run.kind,
        "status": run.status.value,
        "counted": int(run.counted),
        "unsettled": int(run.unsettled),
        "seen_alive": int(run.seen_alive),
        "started_at": stored(run.started_at),
        "finished_at": finished_at,
        "last_activity_at": stored(run.last_activity_at) or finished_at,
        "duration_s": _real(duration),
        "heartbeat_limit_s": run.heartbeat_limit_s,
        "path": clean_text(run.address) if run.has_directory else None,
        "slot": slot,
        "native_id": None if run.native_id is None else _key(mask_text(run.native_id)),
        "label": _key(mask_text(run.label)) if run.label else None,
        "start_is_guess": int(run.start_is_guess and run.started_at is not None),
        "duplicate_of": None,
        "project": _text(run.project),
        "task_id": _text(run.task_id),
        "native_status": _text(run.native_status),
        "status_detail": _text(run.status_detail),
        "version": _text(run.version),
        "target": _text(run.target),
        "note": _text(run.note),
        "node": _text(run.node),
        "fingerprint": _text(run.fingerprint),
        "code_hash": _inputs_hash(run.inputs, "code"),
        "data_hash": _inputs_hash(run.inputs, "data"),
        "error_type": error_type,
        "error_message": error_message,
        "error_signature": error_signature(error_type, error_message) if has_error else None,
    }


def _keyed_rows(run: Run, config: Any, results: Any) -> dict[str, Values]:
    """`config` and `results` are the run's, with their secrets masked."""
    metrics = {_key(key): metric_value(leaf) for key, leaf in flatten(results or {}).items()}
    params = flatten(config or {}, run.bookkeeping)
    params = flatten(_masked(run.more_params)[0]) | params if run.more_params else params
    final = {key: _real(value) for key, value in metrics.items() if value is not None}
    curves = shown_curves(run.curves)
    return {
        "rl_param": _param_rows(params),
        "rl_metric": list((curve_metrics(curves, params) | final if curves else final).items()),
        "rl_series": [tuple(curve) for curve in curves],
        "rl_divergence": divergences(curves, final),
    }


def _numbered_rows(run: Run) -> dict[str, list[Row]]:
    """The rows of the tables that keep a run's list in order, by `seq`."""
    lists: dict[str, tuple[Callable[[int, Any], Row], Sequence[Any]]] = {
        "rl_task": (_task_row, run.tasks),
        "rl_input": (_input_row, run.inputs),
        "rl_artifact": (_artifact_row, run.artifacts),
        "rl_event": (_event_row, () if isinstance(run.events, LoggedEvents) else run.events),
        "rl_usage": (_usage_row, run.usage),
    }
    return {
        table: list(starmap(build, enumerate(items, 1)))
        for table, (build, items) in lists.items()
        if items
    }


def _task_row(seq: int, task: Task) -> Row:
    return {
        "seq": seq,
        "task_id": _text(task.task_id),
        "status": task.status.value,
        "native_status": _text(task.native_status),
        "node": _text(task.node),
        "job_id": _text(task.job_id),
        "submission": _text(task.submission),
        "started_at": stored(task.started_at),
        "finished_at": stored(task.finished_at),
        "error": _text(task.error),
        "details": _masked(task.details)[1],
        "sections": _sections(task.sections),
    }


def _input_row(seq: int, item: Input) -> Row:
    return {
        "seq": seq,
        "type": item.type,
        "name": _text(item.name),
        "hash": _text(item.hash),
        "path": _text(item.path),
    }


def _artifact_row(seq: int, item: Artifact) -> Row:
    return {
        "seq": seq,
        "type": _text(item.type),
        "path": _path(item.path),
        "bytes": _count(item.bytes),
        "modified_at": stored(item.modified_at),
        "log_base": _path(item.log_base),
        "refusal": _text(item.refusal),
        "task_id": _text(item.task_id),
        "is_repeat": int(item.is_repeat),
    }


def _event_row(seq: int, event: Event) -> Row:
    return {
        "seq": seq,
        "at": stored(event.at),
        "type": _text(event.type),
        "status": _text(event.status),
        "message": _text(event.message),
        "data": _masked(event.data)[1],
    }


def _usage_row(seq: int, used: Usage) -> Row:
    return {
        "seq": seq,
        "stage": _text(used.stage),
        "model": _text(used.model),
        "calls": _count(used.calls),
        "input_tokens": _count(used.input_tokens),
        "cached_tokens": _count(used.cached_tokens),
        "output_tokens": _count(used.output_tokens),
        "reasoning_tokens": _count(used.reasoning_tokens),
        "cost_usd": _real(used.cost_usd),
    }
