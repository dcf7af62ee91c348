"""What a try used: its tokens and measures, from its record or from its trajectory."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_number

Counts = Counter[str]
Tokens = dict[str, Counts]  # by model

TOKEN_KEYS = ("calls", "input", "cached", "output", "reasoning")
_USAGE_KEYS = ("calls", "inputTokens", "cachedInputTokens", "outputTokens", "reasoningTokens")
_COUNTERS = (
    "llmMs",
    "toolMs",
    "toolCalls",
    "toolErrors",
    "forks",
    "branches",
    "compactions",
    "handoffs",
)
MEMORY_OPS = ("recall", "load", "grep", "commit", "forget")


def counts_of(found: Any, keys: Iterable[str], names: Iterable[str] | None = None) -> Counts:
    """The numbers under `keys`, renamed to `names`. A missing or non-numeric value gives 0."""
    pairs = zip(keys, names or keys, strict=True)
    return Counter({name: round(as_number(as_mapping(found).get(key)) or 0) for key, name in pairs})


def usage_tokens(usage: Any) -> Counts:
    return counts_of(usage, _USAGE_KEYS, TOKEN_KEYS)


def model_name(recorded: Any) -> str:
    return (re.split("[/:]", recorded, maxsplit=1)[-1] if isinstance(recorded, str) else "") or "?"


def add_counts(each: Iterable[Mapping[str, int]]) -> Counts:
    total: Counts = Counter()
    for counts in each:
        total.update(counts)
    return total


def add_tokens(each: Iterable[Tokens]) -> Tokens:
    total: Tokens = defaultdict(Counter)
    for tokens in each:
        for model, counts in tokens.items():
            total[model].update({key: counts[key] for key in TOKEN_KEYS})
    return dict(sorted(total.items()))


@dataclass
class Measures:
    # Beside its token counts, each model has `peak`, its largest input, and `ms`, its time.
    models: Tokens = field(default_factory=lambda: defaultdict(Counter))
    counters: Counts = field(default_factory=Counter)

    @classmethod
    def recorded(cls, metrics: Mapping[str, Any]) -> Measures:
        models = as_mapping(metrics.get("models")).items()
        return cls(
            {model: counts_of(found, (*TOKEN_KEYS, "peak", "ms")) for model, found in models},
            add_counts(
                [counts_of(metrics, _COUNTERS), counts_of(metrics.get("memory"), MEMORY_OPS)]
            ),
        )

    def total(self) -> Counts:
        total = add_counts([*add_tokens([self.models]).values(), self.counters])
        total["peak"] = max((counts["peak"] for counts in self.models.values()), default=0)
        return total

    def of_model(self, model: str) -> Counts:
        counts = self.models.get(model, Counter())
        return add_counts([counts, {"llmMs": counts["ms"]}])


def trajectory_measures(state: Any) -> Measures | None:
    measures, seen = Measures(), set[str]()

    def walk(value: Any, before: datetime | None) -> None:
        for item in as_mapping(value).values():
            walk(item, before)
        for item in as_list(value):
            node = as_mapping(item)
            is_node = isinstance(node.get("type"), str) and isinstance(node.get("id"), str)
            at = read_time(node.get("ts")) if is_node else None
            if is_node and node["id"] not in seen:
                seen.add(node["id"])
                gap = max(round((at - before).total_seconds() * 1000), 0) if at and before else 0
                _count(measures, node, gap)
            walk(item, before)
            before = at or before

    walk(state, None)
    return None if state is None else measures


def _count(measures: Measures, node: dict[str, Any], gap_ms: int) -> None:
    kind, counters = node["type"], measures.counters
    if kind in ("llm_call", "compaction") and isinstance(node.get("usage"), dict):
        used = usage_tokens(node["usage"])
        model = measures.models[
            "summarizer" if kind == "compaction" else model_name(node.get("model"))
        ]
        model.update({**used, "calls": 1, "ms": gap_ms})
        model["peak"] = max(model["peak"], used["input"])
        counters.update(llmMs=gap_ms, compactions=int(kind == "compaction"))
    elif kind == "tool_result":
        took = as_number(node.get("durationMs"))
        took_ms = gap_ms if took is None else round(took)
        counters.update(toolCalls=1, toolErrors=int(bool(node.get("isError"))), toolMs=took_ms)
    elif kind == "memory_recall":
        counters["recall"] += 1
    elif kind == "memory_op" and node.get("op") in MEMORY_OPS:
        counters[node["op"]] += 1
    elif kind == "fork":
        counters.update(forks=1, branches=len(as_list(node.get("branches"))))
    elif kind == "handoff":
        counters["handoffs"] += 1
