"""Builds a `Run` for a tuning and for each of its cases, tries and applies."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from runlens.files.reader import Reader
from runlens.model.runs import Artifact, Edge, Event, Run, Usage, path_alias
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_text
from runlens.sources.zenera import pages
from runlens.sources.zenera.figures import METRICS
from runlens.sources.zenera.measures import TOKEN_KEYS, Tokens
from runlens.sources.zenera.page_parts import Page
from runlens.sources.zenera.tuning import Apply, Case, Json, Try, Tuning
from runlens.sources.zenera.tuning_page import tuning_page

SOURCE = "zenera"

_TUNING = {
    "running": Status.RUNNING,
    "stopping": Status.RUNNING,
    "stopped": Status.INTERRUPTED,
    "finished": Status.COMPLETE,
}
_CASE = {
    "queued": Status.PENDING,
    "completed": Status.COMPLETE,
    "difficult": Status.FAILED,
    "failed": Status.FAILED,
}
_APPLY = {"applied": Status.COMPLETE, "nothing to change": Status.COMPLETE, "failed": Status.FAILED}
_COPYING = timedelta(minutes=10)  # allows for a slow copy, and for clocks that differ
_LONGEST_MS = 10**11


def _edge(kind: str, address: str, label: str | None = None) -> Edge:
    return Edge(kind, address, [path_alias(address)], label)


def _usage(stages: Mapping[str, Tokens]) -> list[Usage]:
    return [
        Usage(stage, model, *(counts[key] for key in TOKEN_KEYS))
        for stage, tokens in stages.items()
        for model, counts in tokens.items()
    ]


def build_runs(reader: Reader, tuning: Tuning) -> Iterator[Run]:
    builder = _Builder(reader, tuning)
    yield builder.whole()
    for case in tuning.cases:
        yield builder.case(case)
        yield from (builder.attempt(attempt, case) for attempt in (*case.tries, *case.earlier))
    yield from map(builder.apply, tuning.applies)


class _Builder:
    def __init__(self, reader: Reader, tuning: Tuning) -> None:
        self.reader, self.tuning = reader, tuning
        self.project = os.path.dirname(tuning.path)
        self.status = _TUNING.get(tuning.state or "", Status.UNKNOWN)
        # A step that has recorded no end is running if the tuning is, and otherwise interrupted.
        self.unended = Status.RUNNING if self.status is Status.RUNNING else Status.INTERRUPTED
        times = [read_time(event.get("at")) for event in tuning.events]
        self.began, self.last_event_at = (f(filter(None, times), default=None) for f in (min, max))
        self.starts = {
            _key(e.get("case"), e.get("rev"), e.get("phase"), e.get("attempt")): at
            for e, at in zip(tuning.events, times, strict=True)
            if e.get("what") == "run"
        }
        self.tries = {
            _key(t.case, t.rev, t.round, t.phase, t.number): t
            for case in tuning.cases
            for t in (*case.tries, *case.earlier)
            if t.aside != "void"
        }
        self.applies_before: dict[Try, list[Apply]] = defaultdict(list)
        for apply in (apply for apply in tuning.applies if apply.applied is not None):
            for asked in self._askers(apply):
                key = _key(asked.case, asked.rev, asked.round, asked.phase, asked.number + 1)
                if key in self.tries:
                    self.applies_before[self.tries[key]].append(apply)

    def _askers(self, apply: Apply) -> list[Try]:
        keys = (
            _key(
                r.get("case"),
                r.get("caseRev"),
                r.get("round") or 1,
                r.get("phase"),
                r.get("attempt"),
            )
            for r in apply.requests
        )
        return [self.tries[key] for key in keys if key in self.tries]

    def _run(self, address: str, status: Status, page: Page, **fields: Any) -> Run:
        if status is Status.RUNNING:
            fields.setdefault("last_activity_at", self.last_event_at)
        project = os.path.basename(self.project)
        return Run(
            SOURCE, address, status, project=project, details=page[0], sections=page[1], **fields
        )

    def _logs(self, folder: str) -> list[Artifact]:
        return [
            self.reader.artifact(
                name.removesuffix(".log"), f"{folder}/{name}", log_base=self.project
            )
            for name in self.reader.listing(folder).files
            if name.endswith(".log")
        ]

    def _activity(self, status: Status, folder: str) -> datetime | None:
        """When a running step last wrote. In a copied tuning, the mtimes only tell of the copying."""
        if status is not Status.RUNNING:
            return None
        written_at = self.reader.newest_write(folder)
        logged_at = self.reader.modified_at(f"{self.tuning.path}/events.jsonl")
        if written_at and logged_at and self.last_event_at:
            was_copied = logged_at > self.last_event_at + _COPYING
            if was_copied and written_at < logged_at + _COPYING:
                return self.last_event_at
        return written_at

    def whole(self) -> Run:
        tuning = self.tuning
        has_ended = self.status in (Status.COMPLETE, Status.INTERRUPTED)
        return self._run(
            tuning.path,
            self.status,
            tuning_page(tuning),
            kind="tuning",
            native_status=tuning.state,
            started_at=self.began,
            finished_at=read_time(tuning.last_turn.get("at")) if has_ended else None,
            config={"loop": tuning.settings},
            events=list(map(_event, tuning.events)),
        )

    def _address(self, case: Case) -> str:
        return case.path or f"{self.tuning.path}#{case.id}"

    def case(self, case: Case) -> Run:
        status = self.unended if case.state == "stopped" else _CASE.get(case.state, Status.UNKNOWN)
        described = {
            key: case.described[key] for key in ("class", "complexity") if key in case.described
        }
        has_failed = status is Status.FAILED
        return self._run(
            self._address(case),
            status,
            pages.case_page(self.reader, case, self.tuning),
            kind="case",
            has_directory=case.path is not None,
            stands_for=f"{self.tuning.path}#{case.id}",  # so that a queued case keeps its id
            native_id=case.id,
            native_status=case.state,
            status_detail=None if case.counted else "not among the tuning's cases",
            counted=case.counted,
            started_at=min(filter(None, map(self._start, case.tries)), default=None),
            finished_at=read_time(case.result.get("at")),
            error_type=case.state if has_failed else None,
            error_message=as_text(case.result.get("reason")) if has_failed else None,
            config={"case": case.id, "rev": case.rev, **described},
            edges=[_edge("contains", self.tuning.path)],
        )

    def _start(self, attempt: Try) -> datetime | None:
        """When a try began, by its last `run` event.

        None for a try that was replaced, since that event then belongs to the rerun.
        """
        was_replaced = attempt.aside in ("void", "an earlier round")
        key = _key(attempt.case, attempt.rev, attempt.phase, attempt.number)
        return None if was_replaced else self.starts.get(key)

    def attempt(self, attempt: Try, case: Case) -> Run:
        crash = as_text((attempt.record or {}).get("failed"))
        fault = as_text((attempt.feedback or {}).get("infra")) if attempt.state == "void" else crash
        if attempt.feedback:
            status = Status.FAILED if fault else Status.COMPLETE
        else:
            status = Status.INTERRUPTED if attempt.aside or case.result else self.unended
        outcome = attempt.feedback and ("passed" if attempt.passed else "did not pass")
        counted = case.counted and not attempt.aside
        started_at, took_ms = self._start(attempt), attempt.recorded("durationMs")
        took = None if took_ms is None else timedelta(milliseconds=min(abs(took_ms), _LONGEST_MS))
        params = {"case": attempt.case, "rev": attempt.rev, "round": attempt.round}
        params |= {
            "phase": attempt.phase,
            "number": attempt.number,
            "system": attempt.recorded("system"),
        }
        totals = attempt.totals
        return self._run(
            attempt.path,
            status,
            pages.try_page(self.reader, attempt, self.tuning),
            kind="attempt",
            native_id=None if attempt.aside else attempt.request_id,
            native_status=attempt.state,
            status_detail=f"set aside: {attempt.aside}" if attempt.aside else outcome or None,
            counted=counted,
            started_at=started_at,
            finished_at=started_at + took if started_at and took and attempt.feedback else None,
            duration_s=None if took is None else took.total_seconds(),
            last_activity_at=self._activity(status, attempt.path),
            error_type=("void" if attempt.state == "void" else "error") if fault else None,
            error_message=fault,
            config={key: value for key, value in params.items() if value is not None},
            results=None
            if totals is None
            else {metric.key: metric.of(totals) for metric in METRICS},
            edges=[_edge("contains", self._address(case)), *self._origins(attempt, case)],
            usage=_usage(attempt.tokens) if counted else (),
            artifacts=self._logs(attempt.path),
        )

    def _origins(self, attempt: Try, case: Case) -> Iterator[Edge]:
        yield from (_edge("lineage", apply.path, "apply") for apply in self.applies_before[attempt])
        if attempt.aside:
            return
        baseline, passing = case.baseline_of(attempt), case.first_passing()
        if baseline:
            yield _edge("lineage", baseline.path, "baseline")
        if attempt.phase == "mem" and passing and passing is not baseline:
            yield _edge("lineage", passing.path, "memory")

    def apply(self, apply: Apply) -> Run:
        status = _APPLY.get(apply.state, self.unended)
        return self._run(
            apply.path,
            status,
            pages.apply_page(self.reader, apply),
            kind="apply",
            native_id=apply.name,
            native_status=apply.state,
            started_at=read_time(apply.recorded("startedAt")) or apply.inputs_written_at,
            finished_at=read_time(apply.recorded("at")),
            last_activity_at=self._activity(status, apply.path),
            error_message=as_text((apply.failed or {}).get("error")),
            edges=[
                _edge("contains", self.tuning.path),
                *(_edge("lineage", asked.path, "request") for asked in self._askers(apply)),
            ],
            usage=_usage({"apply": apply.tokens}),
            artifacts=self._logs(apply.path),
        )


def _key(*parts: object) -> str:
    return "/".join(map(str, parts))


def _event(event: Json) -> Event:
    rest = {key: value for key, value in event.items() if key not in ("at", "what", "detail")}
    at, what = read_time(event.get("at")), as_text(event.get("what"))
    return Event(at, what, message=as_text(event.get("detail")), data=rest or None)
