"""zenera's metrics, rounded and compared as zenera does, so that both show the same figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from runlens.model import deltas
from runlens.sources.zenera.measures import MEMORY_OPS, Counts


class Metric(NamedTuple):
    label: str
    counter: str
    key: str  # the metric's key in the index
    kind: str
    better: deltas.Direction | None = None
    in_effects: bool = False

    def of(self, counts: Counts) -> float:
        if self.counter == "uncached":
            return counts["input"] - counts["cached"]
        if self.kind == "share":
            return 100 * counts["cached"] / counts["input"] if counts["input"] else 0
        return counts[self.counter]

    def spell(self, counts: Counts) -> str:
        value = self.of(counts)
        if self.kind == "tokens":
            return spell_tokens(value)
        if self.kind == "time":
            return spell_time(value)
        return f"{rounded(value)}{'%' if self.kind == 'share' else ''}"

    def change(self, before: Counts, now: Counts, *, as_effect: bool = False) -> str:
        old, new = self.of(before), self.of(now)
        if self.kind == "share":
            return _signed(new - old, "pt")
        return _signed(new - old) if self.kind == "count" and not as_effect else percent(old, new)

    def trend(self, before: Counts, now: Counts) -> str | None:
        old, new = self.of(before), self.of(now)
        change = new - old if self.kind == "share" else deltas.percent_change(old, new)
        return deltas.trend(change, self.better)


MODEL_METRICS = (
    Metric("LLM calls", "calls", "llm_calls", "count", "lower", True),
    Metric("Input", "input", "input_tokens", "tokens", "lower", True),
    Metric("Cached", "cached", "cached_tokens", "tokens"),
    Metric("Uncached input", "uncached", "uncached_tokens", "tokens", "lower", True),
    Metric("Cache hit", "hit", "cache_hit", "share", "higher", True),
    Metric("Output", "output", "output_tokens", "tokens", "lower", True),
    Metric("Reasoning", "reasoning", "reasoning_tokens", "tokens", "lower"),
    Metric("Peak input", "peak", "peak_tokens", "tokens", "lower"),
    Metric("LLM time", "llmMs", "llm_ms", "time", "lower", True),
)
METRICS = (
    Metric("Wall clock", "wallMs", "wall_ms", "time", "lower", True),
    *MODEL_METRICS,
    Metric("Tool calls", "toolCalls", "tool_calls", "count", "lower", True),
    Metric("Tool errors", "toolErrors", "tool_errors", "count", "lower", True),
    Metric("Tool time", "toolMs", "tool_ms", "time", "lower", True),
    *(Metric(f"Memory {op}s", op, f"memory_{op}s", "count") for op in MEMORY_OPS),
    *(
        Metric(n.capitalize(), n, n, "count")
        for n in ("forks", "branches", "compactions", "handoffs")
    ),
)


def rounded(number: float) -> int:
    """Rounds halves up, as zenera's JavaScript does. Python's `round` goes to the even number."""
    return math.floor(number + 0.5)


def spell_tokens(count: float) -> str:
    if count >= 1_000_000:
        return f"{rounded(count / 100_000) / 10:.1f}M"
    return f"{rounded(count / 1000)}k" if count >= 1000 else str(rounded(count))


def spell_time(milliseconds: float) -> str:
    minutes, seconds = divmod(rounded(milliseconds / 1000), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02d}m"
    return f"{minutes}m {seconds:02d}s" if minutes else f"{seconds}s"


def _signed(number: float, unit: str = "") -> str:
    return f"{rounded(number):+d}{unit}" if rounded(number) else "="


def percent(before: float, now: float) -> str:
    change = deltas.percent_change(before, now)
    return "new" if math.isinf(change) else _signed(change, "%")


def effect_rows(before: Counts, after: Counts) -> dict[str, list[str | None]]:
    return {
        m.label: [
            m.spell(before),
            m.spell(after),
            m.change(before, after, as_effect=True),
            m.trend(before, after),
        ]
        for m in METRICS
        if m.in_effects and (m.of(before) or m.of(after))
    }


Pair = tuple[Counts | None, Counts | None]  # the counts of a try's baseline, and its own


def matrix_rows(
    metrics: Sequence[Metric], tries: Sequence[Pair], effect: Pair
) -> dict[str, list[str]]:
    """A row for each metric, with a cell for each try.

    A last cell gives the change across `effect`, if both of its sides were measured.
    """

    def cell(metric: Metric, before: Counts | None, now: Counts | None) -> str:
        if now is None:
            return "-"
        return metric.spell(now) + ("" if before is None else f" ({metric.change(before, now)})")

    def effect_cells(metric: Metric) -> list[str]:
        before, now = effect
        if before is None or now is None:
            return []
        words = (metric.change(before, now, as_effect=True), metric.trend(before, now))
        return [" ".join(filter(None, words))]

    return {
        metric.label: [cell(metric, *pair) for pair in tries] + effect_cells(metric)
        for metric in metrics
        if any(now is not None and metric.of(now) for _, now in tries)
    }
