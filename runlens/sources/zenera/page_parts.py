"""The tables and phrases that the pages of a tuning and of its parts share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from runlens.model.blocks import Block, Table
from runlens.sources.zenera import figures
from runlens.sources.zenera.figures import spell_tokens
from runlens.sources.zenera.measures import TOKEN_KEYS, Counts, Tokens, add_counts
from runlens.sources.zenera.tuning import (
    Apply,
    Case,
    Json,
)

Page = tuple[Json, list[Block]]  # details for programs, and blocks for people


def labelled(title: str, columns: Sequence[str], rows: Mapping[str, Sequence[Any]] | None) -> Table:
    return Table(title, ["", *columns], [[label, *cells] for label, cells in (rows or {}).items()])


def token_table(stages: Mapping[str, Tokens]) -> Table:
    rows = [
        [stage, model, *(counts[key] for key in TOKEN_KEYS)]
        for stage, tokens in stages.items()
        for model, counts in tokens.items()
    ]
    return Table("Tokens", ["stage", "model", *TOKEN_KEYS], rows)


def spent(counts: Counts) -> int:
    return counts["input"] + counts["output"]


def spent_text(tokens: Tokens) -> str:
    return spell_tokens(spent(add_counts(tokens.values()))) if tokens else "-"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def memory_effect(case: Case) -> str:
    is_final = case.state == "completed"
    before, after = (
        case.first_passing(),
        case.first_passing("mem") if is_final else case.latest_with_memory,
    )
    if not (before and after) or before.totals is None or after.totals is None:
        return "-"
    tokens = figures.percent(spent(before.totals), spent(after.totals))
    time = figures.percent(before.totals["wallMs"], after.totals["wallMs"])
    return f"{tokens} tokens · {time} time{'' if is_final else ' (so far)'}"


def version_change(apply: Apply) -> Any:
    return apply.versions and "v{} → v{}".format(*apply.versions)
