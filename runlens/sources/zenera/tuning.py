"""A tuning's cases, tries and applies as loaded from disk, and what is derived from them."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from runlens.model.values import as_list, as_mapping, as_number, as_text
from runlens.sources.zenera.measures import Counts, Measures, Tokens, add_tokens

Json = dict[str, Any]

PHASES = {"nomem": "no memory", "mem": "with memory"}
CASE_STATES = ("queued", "completed", "difficult", "failed", "stopped")


@dataclass(eq=False)
class Try:
    path: str
    case: str
    rev: int
    round: int
    phase: str
    number: int
    aside: str | None  # why it is left out of all totals; None if it counts
    record: Json | None = None
    feedback: Json | None = None
    measures: Measures | None = None
    tokens: dict[str, Tokens] = field(default_factory=dict)  # by stage

    @property
    def state(self) -> str:
        if self.feedback:
            return str(self.feedback["verdict"])
        return "running" if self.record is None else "analyzing"

    @property
    def passed(self) -> bool:
        said = self.feedback
        return bool(
            said
            and said["done"]
            and self.state == "right"
            and "fail" not in said["rubric"].values()
        )

    @property
    def score(self) -> str | None:
        grades = list((self.feedback or {}).get("rubric", {}).values())
        return f"{grades.count('pass')}/{len(grades)}" if grades else None

    @property
    def label(self) -> str:
        return f"{PHASES[self.phase]}, try {self.number}"

    @property
    def request_id(self) -> str:
        return f"{self.case}{f'#{self.round}' if self.round > 1 else ''}@{self.phase}-{self.number}"

    def recorded(self, key: str) -> float | None:
        return as_number((self.record or {}).get(key))

    @cached_property
    def totals(self) -> Counts | None:
        if self.measures is None:
            return None
        totals = self.measures.total()
        totals["wallMs"] = round(self.recorded("durationMs") or 0)
        return totals


@dataclass(eq=False)
class Case:
    id: str
    rev: int
    path: str | None  # None while it is queued
    described: Json  # the case's entry in the data set
    counted: bool
    result: Json = field(default_factory=dict)
    tries: list[Try] = field(default_factory=list)  # all `nomem` by number, then all `mem`
    earlier: list[Try] = field(default_factory=list)  # void ones, past rounds and old revisions

    @property
    def state(self) -> str:
        return as_text(self.result.get("state")) or ("stopped" if self.tries else "queued")

    def in_phase(self, phase: str) -> list[Try]:
        return [each for each in self.tries if each.phase == phase]

    def first_passing(self, phase: str = "nomem") -> Try | None:
        return next((each for each in self.in_phase(phase) if each.passed), None)

    @property
    def latest_with_memory(self) -> Try | None:
        return next((t for t in reversed(self.in_phase("mem")) if t.record is not None), None)

    def baseline_of(self, attempt: Try) -> Try | None:
        before = [each for each in self.in_phase(attempt.phase) if each.number < attempt.number]
        if before:
            return before[-1]
        return self.first_passing() if attempt.phase == "mem" else None

    @property
    def tokens(self) -> dict[str, Tokens]:
        return {s: add_tokens(t.tokens[s] for t in self.tries) for s in ("run", "analyze")}


@dataclass(eq=False)
class Apply:
    path: str
    name: str
    requests: list[Json]
    applied: Json | None
    failed: Json | None
    decisions: Json
    tokens: Tokens
    retried: bool
    inputs_written_at: datetime | None
    files: list[Json]

    @property
    def state(self) -> str:
        if self.failed is not None:
            return "failed"
        if self.applied is None:
            return "in progress"
        return "nothing to change" if self.applied.get("skipped") else "applied"

    def recorded(self, key: str) -> Any:
        return (self.applied or {}).get(key) or (self.failed or {}).get(key)

    @property
    def versions(self) -> list[Any] | None:
        return None if self.applied is None else [self.applied.get("from"), self.applied.get("to")]


def decision_on(decisions: Json, request_id: Any, improvement: Json) -> str | None:
    by_improvement = as_mapping(decisions.get(str(request_id)))
    return as_text(as_mapping(by_improvement.get(improvement["id"])).get("decision"))


@dataclass(eq=False)
class Tuning:
    path: str
    settings: Json
    events: list[Json]
    cases: list[Case]
    applies: list[Apply]
    system: Any
    dataset_revision: Any
    submissions: list[Json]
    merges: list[Json]

    @cached_property
    def last_turn(self) -> Json:
        """The last event that started, stopped or finished the tuning."""
        turns = ("started", "stopping", "stopped", "finished")
        return next((event for event in reversed(self.events) if event.get("what") in turns), {})

    @property
    def state(self) -> str | None:
        what = self.last_turn.get("what")
        return "running" if what == "started" else what

    def shown_state(self, case_state: str) -> str:
        """On disk, a case that is being worked on reads `stopped`. It runs while its tuning does."""
        is_live = case_state == "stopped" and self.state in ("running", "stopping")
        return "running" if is_live else case_state

    @property
    def counted_cases(self) -> list[Case]:
        return [case for case in self.cases if case.counted]

    @cached_property
    def decisions(self) -> Json:
        """The decisions of all applies by request id. Of two on one request, the later counts."""
        return {key: value for apply in self.applies for key, value in apply.decisions.items()}

    @cached_property
    def applied_requests(self) -> set[str]:
        return {
            str(each)
            for apply in self.applies
            for each in as_list((apply.applied or {}).get("ids"))
        }

    @property
    def tokens(self) -> dict[str, Tokens]:
        each = [case.tokens for case in self.counted_cases]
        stages = {stage: add_tokens(own[stage] for own in each) for stage in ("run", "analyze")}
        return stages | {"apply": add_tokens(apply.tokens for apply in self.applies)}
