"""Whether two programs gave the same answer. An empty answer never passes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bench.measuring import Failure, Timing

Row = Mapping[str, Any]
ROUNDING = 1e-9  # sums of floats depend on the order of their terms
_IDS = ("id", "owner_id", "example_id")


def require_equal(what: str, ours: object, theirs: object) -> None:
    if not ours or ours != theirs:
        raise Failure(f"the answers differ for {what}:\n{ours!s:.600}\n{theirs!s:.600}")


def require_same_rows(
    what: str, ours: Sequence[Row], theirs: Sequence[Row], tolerance: float = 0
) -> None:
    """Each of our rows holds the whole of theirs, and may have more keys."""
    require_equal(f"{what}, in the number of rows", len(ours), len(theirs))
    for number, (our_row, their_row) in enumerate(zip(ours, theirs, strict=True), 1):
        if not their_row:
            raise Failure(f"row {number} is empty for {what}")
        for key, value in their_row.items():
            if key not in our_row or not _same(our_row[key], value, tolerance):
                ours_spelled = repr(our_row[key]) if key in our_row else "nothing"
                raise Failure(
                    f"the answers differ for {what}, in {key} of row {number}: "
                    f"{ours_spelled} and {value!r}"
                )


def _same(ours: object, theirs: object, tolerance: float) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=tolerance)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def without_ids(rows: Iterable[Row]) -> list[Row]:
    """Each index numbers the runs in the order in which its sync met them."""
    return [{key: value for key, value in row.items() if key not in _IDS} for row in rows]


def require_same_runs(what: str, ours: Iterable[Row], theirs: Iterable[Row]) -> None:
    """The two hold the same runs, in any order and under any ids."""
    ours, theirs = (sorted(rows, key=lambda row: row["name"]) for rows in (ours, theirs))
    require_same_rows(what, ours, without_ids(theirs))


def require_idle(sync: Timing) -> None:
    """The sync, with its report in JSON, saw runs and changed none."""
    report = sync.json()
    if not report["unchanged"] or any(report[key] for key in ("added", "updated", "removed")):
        raise Failure(f"a sync with nothing new reported {report}")
