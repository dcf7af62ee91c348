"""What `show` says of a try, a case or an apply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from runlens.files.reader import Reader
from runlens.model.blocks import Block, Fields, Table, Text
from runlens.model.values import as_list, as_mapping
from runlens.sources.zenera import figures
from runlens.sources.zenera.figures import METRICS, MODEL_METRICS, Metric, spell_time
from runlens.sources.zenera.measures import Counts
from runlens.sources.zenera.page_parts import (
    Page,
    labelled,
    memory_effect,
    spent_text,
    tally,
    token_table,
    version_change,
)
from runlens.sources.zenera.tuning import (
    PHASES,
    Apply,
    Case,
    Json,
    Try,
    Tuning,
    decision_on,
)

_DECISIONS = ("applied", "merged", "rejected", "structural", "undecided")
_LOG_LINES, _INPUT_SHOWN = 40, 800


def try_page(reader: Reader, attempt: Try, tuning: Tuning) -> Page:
    details = {"done": attempt.passed if attempt.feedback else None, "rubric": attempt.score}
    return (
        details
        | {"feedback": attempt.feedback, "tokens": attempt.tokens, "request": attempt.request_id},
        [*_feedback_blocks(reader, attempt, tuning), token_table(attempt.tokens)],
    )


def _feedback_blocks(reader: Reader, attempt: Try, tuning: Tuning) -> list[Block]:
    if not (said := attempt.feedback):
        return []
    request = attempt.request_id
    undecided = "applied, undecided" if request in tuning.applied_requests else "waiting"
    facts = [("verdict", attempt.state), ("score", attempt.score), ("done", attempt.passed)]
    rows = [
        [
            each["id"],
            each.get("file"),
            each["change"],
            decision_on(tuning.decisions, request, each) or undecided,
        ]
        for each in said["improvements"]
    ]
    return [
        Fields(f"Feedback: {attempt.label}", [*facts, ("summary", said.get("summary"))]),
        Table("Improvements", ("id", "file", "change", "decision"), rows),
        Text("Analysis", reader.text(f"{attempt.path}/analysis.md") or ""),
    ]


def _matrix(case: Case, metrics: Sequence[Metric], counts: Callable[[Try], Counts | None]) -> Json:
    def of(attempt: Try | None) -> Counts | None:
        return counts(attempt) if attempt else None

    effect = (of(case.first_passing()), of(case.latest_with_memory))
    pairs = [(of(case.baseline_of(attempt)), of(attempt)) for attempt in case.tries]
    columns = [attempt.label for attempt in case.tries] + ["Memory effect"] * (None not in effect)
    return {"columns": columns, "rows": figures.matrix_rows(metrics, pairs, effect)}


def _model_matrix(case: Case, model: str) -> Json:
    return _matrix(
        case, MODEL_METRICS, lambda t: t.measures.of_model(model) if t.measures else None
    )


def case_page(reader: Reader, case: Case, tuning: Tuning) -> Page:
    models = sorted(
        {m for attempt in case.tries if attempt.measures for m in attempt.measures.models}
    )
    matrix = _matrix(case, METRICS, lambda attempt: attempt.totals)
    by_model = {model: _model_matrix(case, model) for model in models if len(models) > 1}
    details = {
        "tries": [len(case.in_phase(phase)) for phase in PHASES],
        "tokens": case.tokens,
        "memory_effect": memory_effect(case),
        "matrix": matrix if matrix["rows"] else None,
        "model_matrices": by_model,
    }
    key, asked = f"{case.id}@r{case.rev}", case.described.get("input")
    kept = [each for each in tuning.submissions if each.get("key") == key]
    merges = [
        str(m.get("name"))
        for m in tuning.merges
        if m.get("ok") and key in as_list(m.get("includes"))
    ]
    judged = [attempt for attempt in case.tries if attempt.feedback]
    rubric = [
        [item.get("id"), item.get("text")]
        for item in map(as_mapping, as_list(case.described.get("rubric")))
    ]
    return details, [
        Fields(
            "Case",
            [
                ("input", None if asked is None else str(asked)[:_INPUT_SHOWN]),
                ("memory effect", details["memory_effect"]),
                ("memory", ("empty" if kept[-1].get("empty") else "kept") if kept else None),
                ("merged into", merges),
            ],
        ),
        Table("Rubric", ("id", "text"), rubric),
        labelled("Tries", matrix["columns"], matrix["rows"]),
        *(labelled(f"Tries: {model}", m["columns"], m["rows"]) for model, m in by_model.items()),
        Table(
            "History",
            ("try", "verdict", "score", "turns", "tool calls", "tokens", "time", "system"),
            list(map(_history_row, reversed(case.tries))),
        ),
        *(_feedback_blocks(reader, judged[-1], tuning) if judged else ()),
        token_table(case.tokens),
    ]


def _history_row(attempt: Try) -> list[Any]:
    took = attempt.recorded("durationMs")
    return [
        *(attempt.label, attempt.state, attempt.score, attempt.recorded("turns")),
        None if attempt.totals is None else attempt.totals["toolCalls"],
        spent_text(attempt.tokens["run"]),
        None if took is None else spell_time(took),
        attempt.recorded("system"),
    ]


def apply_page(reader: Reader, apply: Apply) -> Page:
    rows = [
        [
            request.get("id"),
            each["id"],
            each.get("change"),
            decision_on(apply.decisions, request.get("id"), each) or "undecided",
        ]
        for request in apply.requests
        for each in request["improvements"]
    ]
    details: Json = {
        "versions": apply.versions,
        "requests": [request.get("id") for request in apply.requests],
        "improvements": len(rows),
        "retried": apply.retried,
        "decisions": dict.fromkeys(_DECISIONS, 0) | Counter(row[-1] for row in rows),
        "files": apply.files,
        "tokens": {"apply": apply.tokens},
    }
    facts = [("system", version_change(apply)), ("requests", list(map(str, details["requests"])))]
    facts += [
        ("decisions", tally(details["decisions"])),
        ("retried", "yes" if apply.retried else None),
    ]
    check = (reader.text(f"{apply.path}/check.log") or "").rstrip().split("\n")[-_LOG_LINES:]
    return details, [
        Fields("Apply", facts),
        Table("Improvements", ("request", "id", "change", "decision"), rows),
        Table(
            "Changed files", ("file", "added", "removed"), [list(f.values()) for f in apply.files]
        ),
        Text("Changes", reader.text(f"{apply.path}/changes.md") or ""),
        Text("The check", "\n".join(check)),
        token_table(details["tokens"]),
    ]
