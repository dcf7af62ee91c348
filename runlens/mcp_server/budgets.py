"""The answers that have no natural size, each fitted to a budget: curves, logs and a query's rows."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, Any

from runlens.answers.rows import Row, Rows
from runlens.mcp_server.bounding import ROOM_FOR_DATA, size_of
from runlens.model.masking import mask_text
from runlens.query.asking import Asker
from runlens.query.questions.sql import SqlParams, UserQuery
from runlens.store.time_limit import time_limit

if TYPE_CHECKING:
    from runlens.answers.logs import LogRow

# A secret can span lines, as a private key does, so masking sees this much before the tail too.
LINES_OF_CONTEXT = 200
_MOST_MASKED = 200_000


def curve_lines(ask: Callable[[int], Rows], budget: int) -> Row:
    """`ask` gives the rows with at most so many points a line. The lines share the budget."""
    rows = ask(2)
    lines = _as_lines(rows)
    count, each = len(lines), budget // max(len(lines), 1)
    while each > 2:
        finer = ask(each)
        if size_of(found := _as_lines(finer)) < ROOM_FOR_DATA:
            rows, lines = finer, found
            break
        each //= 2
    each, cuts = max(each, 2), []
    if any(len(line["step"]) > each // 2 for line in lines):
        cuts.append(f"a line of more than {each:,} points is thinned: take no mean or sum of them")
    if count * 2 > budget:
        cuts.append(
            f"the budget kept {budget // 2:,} of {count:,} lines: filter, or use by or over"
        )
    return {"lines": lines[: budget // 2], "notes": rows.notes, "cut": cuts}


def _as_lines(rows: Rows) -> list[Row]:
    """What a line's points share is said once, and the rest becomes an array a column."""
    if not rows:
        return []
    at = rows.columns.index("step")
    shared, varying = rows.columns[:at], rows.columns[at:]
    lines = []
    # By `repr`, because a group's key may be NaN, which equals nothing.
    for _, found in groupby(rows, key=lambda row: repr([row[name] for name in shared])):
        points = list(found)
        line = {name: points[0][name] for name in (*shared, "step")}
        line["step"] = [point["step"] for point in points]
        lines.append(line | {name: [_rounded(p[name]) for p in points] for name in varying[1:]})
    return lines


def _rounded(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def log_ends(logs: Rows[LogRow], tail: int) -> Row:
    """The masked end of each log. It is masked before it is cut, or half a secret could pass."""
    room = ROOM_FOR_DATA * 3 // 4 // max(len(logs), 1)
    rows, cuts = [], []
    for log in logs:
        text = log["text"]
        if text is not None:
            whole = mask_text(text[-_MOST_MASKED:])
            text = "".join(whole.splitlines(keepends=True)[-tail:])[-room:]
            while size_of(text) > max(room * 1.1, 2):  # JSON spells a control character in six
                text = text[len(text) // 10 + 1 :]
            if len(text) < len(whole):
                cuts.append(f"the {log['type']} log is cut to its last {len(text):,} characters")
        rows.append({**log, "text": text})
    return {"rows": rows, "notes": logs.notes, "cut": cuts}


def query_rows(asker: Asker, query: str, params: SqlParams, limit: int, seconds: float) -> Row:
    """Only the rows that are given are fetched, so there is no total."""
    database = asker.connection()
    with time_limit(database, seconds):
        rows = UserQuery(database, query, params).rows(limit + 1)
    cuts = [f"the limit kept the first {limit:,} rows, and there are more"] * (len(rows) > limit)
    return {"rows": rows[:limit], "notes": asker.finished(rows).notes, "cut": cuts}
