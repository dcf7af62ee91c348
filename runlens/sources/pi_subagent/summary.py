"""The summary that pi-subagent itself gives of a run, with the same keys."""

from __future__ import annotations

from typing import Any

from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_text
from runlens.sources.pi_subagent.events import EVENT_TAIL, STATUSES, Json, children_of
from runlens.sources.pi_subagent.files import DEFAULT_RUNS, EVENTS, RECORD, RunFiles, first

LOG_TYPES = ("stdout", "stderr", "output", "result")

_WORST_FIRST = ("failed", "cancelled", "running", "pending", "completed")
_FROM_RESULT = (
    "attemptId",
    "backend",
    "startedAt",
    "durationMs",
    "metadata",
    "completion",
    "taskId",
)


def summarise(files: RunFiles, wanted: str | None) -> Json:
    """The summary for the attempt `wanted`, or for the latest if that is None.

    Whichever attempt is chosen, the status is that of the whole run, if run.json gives one.
    """
    record, result, attempt = files.record or {}, files.result_of(wanted), files.attempt(wanted)
    authority = record or result or {}
    summary = {key: authority.get(key) for key in ("runId", "status", "failureKind", "completedAt")}
    summary |= {key: (result or {}).get(key) for key in _FROM_RESULT}
    summary["correlationId"] = first(
        (result or {}).get("correlationId"), record.get("correlationId")
    )
    if record and not result:
        started_at = first(attempt.get("startedAt"), record.get("startedAt"))
        summary |= {
            "attemptId": first(
                attempt.get("attemptId"), wanted, record.get("latestAttemptId"), "unknown"
            ),
            "backend": first(attempt.get("backend"), record.get("backend"), "headless"),
            "startedAt": started_at,
            "durationMs": _elapsed_ms(started_at, record.get("completedAt")),
        }
    summary["logs"] = [
        {"type": kind, "path": path}
        for kind, path, _ in references(files, wanted)
        if kind in LOG_TYPES
    ]
    return summary


def whole_run(files: RunFiles) -> Json:
    """The part of the summary that is the same for every attempt."""
    found: Json = {"childSummary": _child_summary(children_of(files.log.digest))}
    if record := files.record:
        folder = f"{record.get('runsDir') or DEFAULT_RUNS}/{record['runId']}"
        found |= {
            key: record.get(key) for key in ("mode", "dependency", "parentSessionId", "attempts")
        }
        found |= {"registryPath": f"{folder}/{RECORD}", "eventsPath": f"{folder}/{EVENTS}"}
        found["eventTail"] = list(files.log.digest[-EVENT_TAIL:])
    return found


def references(files: RunFiles, wanted: str | None) -> list[tuple[str, str, Any]]:
    """Each file that an attempt names: its type, its relative path, and that path's base."""
    result, attempt = files.result_of(wanted) or {}, files.attempt(wanted)
    found = [
        (item["type"], item["path"], result["cwd"])
        for item in map(as_mapping, as_list(result.get("artifacts")))
        if isinstance(item.get("type"), str) and isinstance(item.get("path"), str)
    ]
    if not any(kind in LOG_TYPES for kind, _, _ in found):
        named = ((kind, as_text(attempt.get(f"{kind}Path"))) for kind in LOG_TYPES)
        found += [(kind, path, attempt.get("artifactCwd")) for kind, path in named if path]
    return found


def _elapsed_ms(start: object, end: object) -> int | None:
    began, ended = read_time(start), read_time(end)
    return max(round((ended - began).total_seconds() * 1000), 0) if began and ended else None


def _child_summary(children: dict[str, Json]) -> Json | None:
    if not children:
        return None
    statuses = [child["status"] for child in children.values()]
    failures = [child for child in children.values() if child["status"] in ("failed", "cancelled")]
    return {
        "total": len(children),
        **{status: statuses.count(status) for status in STATUSES},
        "activeChildRunIds": [
            n for n, child in children.items() if STATUSES[child["status"]].is_active
        ],
        "worstDescendantStatus": next(status for status in _WORST_FIRST if status in statuses),
        "latestFailure": max(
            reversed(failures), key=lambda c: str(c["timestamp"] or ""), default=None
        ),
    }
