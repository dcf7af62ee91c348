"""What `show` says of a whole tuning."""

from __future__ import annotations

from collections import Counter
from typing import Any

from runlens.model.blocks import Fields, Table
from runlens.model.values import as_list
from runlens.sources.zenera import figures
from runlens.sources.zenera.figures import spell_time, spell_tokens
from runlens.sources.zenera.measures import Counts, add_counts
from runlens.sources.zenera.page_parts import (
    Page,
    labelled,
    memory_effect,
    spent,
    spent_text,
    tally,
    token_table,
    version_change,
)
from runlens.sources.zenera.tuning import (
    CASE_STATES,
    PHASES,
    Apply,
    Case,
    Json,
    Try,
    Tuning,
)

_EVENTS_SHOWN = 20
_EVENT_KEYS = ("at", "what", "case", "phase", "attempt", "detail")
_EFFECT_COLUMNS = ("before", "after", "change", "trend")
_APPLY_COLUMNS = ("apply", "state", "system", "requests", "files", "tokens")
_PHASE_COLUMNS = (
    *("runs", "wall clock", "LLM calls", "tool calls"),
    *("input", "cached", "output", "per run"),
)
_CASE_COLUMNS = (
    *("case", "class", "state", "tries", "last verdict"),
    *("memory effect", "run", "analyze", "reason"),
)


def _phase_row(measured: list[Counts]) -> list[str]:
    total, runs = add_counts(measured), len(measured)
    return [
        *(str(runs), spell_time(total["wallMs"]), str(total["calls"]), str(total["toolCalls"])),
        *(spell_tokens(total[key]) for key in ("input", "cached", "output")),
        f"{spell_tokens(spent(total) / runs)} / {spell_time(total['wallMs'] / runs)}",
    ]


def _phases(cases: list[Case]) -> dict[str, list[str]]:
    measured = {
        label: [t.totals for case in cases for t in case.in_phase(phase) if t.totals is not None]
        for phase, label in PHASES.items()
    }
    measured["total"] = [totals for own in measured.values() for totals in own]
    return {label: _phase_row(own) for label, own in measured.items() if own}


def _measured(pairs: list[tuple[Try | None, Try | None]]) -> list[tuple[Counts, Counts]]:
    return [
        (a.totals, b.totals)
        for a, b in pairs
        if a and b and a.totals is not None and b.totals is not None
    ]


def _effect(pairs: list[tuple[Counts, Counts]]) -> dict[str, list[str | None]] | None:
    """The change over all pairs. Each side is summed first, so large cases weigh more."""
    return figures.effect_rows(*map(add_counts, zip(*pairs, strict=True))) if pairs else None


def tuning_page(tuning: Tuning) -> Page:
    cases = tuning.counted_cases
    counts = dict.fromkeys(CASE_STATES, 0) | Counter(case.state for case in cases)
    passing = [(case, attempt) for case in cases if (attempt := case.first_passing())]
    tuned = _measured(
        [(case.tries[0], attempt) for case, attempt in passing if attempt.number != 1]
    )
    completed = [case for case in cases if case.state == "completed"]
    remembered = _measured(
        [(case.first_passing(), case.first_passing("mem")) for case in completed]
    )
    first_try = sum(attempt.number == 1 for _, attempt in passing)
    cheaper = sum(spent(after) < spent(before) for before, after in remembered)
    details: Json = {
        "counts": counts,
        "progress": {"done": counts["completed"] + counts["difficult"], "cases": len(cases)},
        "system": tuning.system,
        "tokens": tuning.tokens,
        "phases": _phases(cases),
        "tuning_effect": {"passed": len(passing), "first_try": first_try, "rows": _effect(tuned)},
        "memory_effect": {"cases": len(remembered), "cheaper": cheaper, "rows": _effect(remembered)}
        if remembered
        else None,
    }
    facts = [
        ("progress", "{done} of {cases} cases".format(**details["progress"])),
        ("cases", tally({tuning.shown_state(state): n for state, n in counts.items()})),
        ("system", f"v{tuning.system}"),
        ("data set revision", tuning.dataset_revision),
        ("passed", f"{len(passing)}, of which {first_try} at the first try"),
        ("cheaper with memory", f"{cheaper} of {len(remembered)}" if remembered else None),
        ("memories", _memories(tuning)),
    ]
    return details, [
        Fields("Tuning", facts),
        labelled("Tries", _PHASE_COLUMNS, details["phases"]),
        labelled(
            "Tuning effect: first tries against passing ones", _EFFECT_COLUMNS, _effect(tuned)
        ),
        labelled("Memory effect: without against with", _EFFECT_COLUMNS, _effect(remembered)),
        token_table(details["tokens"]),
        Table("Cases", _CASE_COLUMNS, [_case_row(case, tuning) for case in cases]),
        Table("Applies", _APPLY_COLUMNS, list(map(_apply_row, reversed(tuning.applies)))),
        _latest_events(tuning),
    ]


def _apply_row(apply: Apply) -> list[Any]:
    counts = len(apply.requests), len(apply.files)
    return [apply.name, apply.state, version_change(apply), *counts, spent_text(apply.tokens)]


def _latest_events(tuning: Tuning) -> Table:
    latest = reversed(tuning.events[-_EVENTS_SHOWN:])
    return Table("Latest events", _EVENT_KEYS, [list(map(e.get, _EVENT_KEYS)) for e in latest])


def _case_row(case: Case, tuning: Tuning) -> list[Any]:
    judged = [attempt for attempt in case.tries if attempt.feedback]
    return [
        *(case.id, case.described.get("class"), tuning.shown_state(case.state)),
        " + ".join(str(len(case.in_phase(phase))) for phase in PHASES),
        f"{judged[-1].state} {judged[-1].score or ''}".strip() if judged else None,
        memory_effect(case),
        *map(spent_text, case.tokens.values()),
        case.result.get("reason"),
    ]


def _memories(tuning: Tuning) -> str:
    merges = [merge for merge in tuning.merges if merge.get("ok")]
    merged = as_list(merges[-1].get("includes")) if merges else []
    kept = [each for each in tuning.submissions if not each.get("empty")]
    return tally(
        {
            "kept": len(kept),
            "empty": len(tuning.submissions) - len(kept),
            "merges made": len(merges),
            "waiting to merge": sum(each.get("key") not in merged for each in kept),
        }
    )
