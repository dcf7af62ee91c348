"""The params that vary among some runs, and how."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from runlens.model.values import EXACT_LIMIT, FLOAT, param_identity_of, param_number
from runlens.model.worth import OBJECT_ADDRESS
from runlens.query.param_values import Counts
from runlens.store.reading import ReadConnection, id_list

_AT_AN_END = 20  # runs
_FEW_RUNS = 2000  # for their params to be gone through, and not the index of keys


class Variation(NamedTuple):
    is_lacked: bool  # by some run
    kinds: set[int]
    sort_column: str | None  # of `rl_param`, if one column orders all the values
    has_address: bool  # whether any text holds an object's address
    ends_have_address: bool  # whether the least or the greatest does


def variation_of(counts: Counts, runs: int) -> Variation | None:
    """A param varies if the runs differ in its value, or in having it."""
    is_lacked = sum(counts.values()) < runs
    return _variation(counts, is_lacked) if is_lacked or _differ(counts) else None


def _differ(counts: Counts) -> bool:
    one = param_identity_of(*next(iter(counts)))
    return any(param_identity_of(*value) != one for value in counts)


def _variation(counts: Counts, is_lacked: bool) -> Variation:
    kinds, texts = {kind for kind, _ in counts}, [text for _, text in counts]
    column = "text" if len(kinds) == 1 and min(kinds) > FLOAT else None
    if all((n := param_number(*value)) is not None and abs(n) < EXACT_LIMIT for value in counts):
        column = "num"
    has_address = bool(OBJECT_ADDRESS.search("\0".join(texts)))
    at_an_end = has_address and any(map(OBJECT_ADDRESS.search, (min(texts), max(texts))))
    return Variation(is_lacked, kinds, column, has_address, at_an_end)


def first_and_last(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Collection[int]
) -> dict[int, tuple[int, int]]:
    """For each key, the first and last of the sorted runs that have it."""

    def ends(test: str) -> dict[int, tuple[int, int]]:
        statement = f"SELECT key_id + 0, min(run_id), max(run_id) FROM rl_param WHERE {test}"
        return {key_id: (a, b) for key_id, a, b in database.rows(f"{statement} GROUP BY 1")}

    def among(runs: Sequence[int], keys: Collection[int]) -> dict[int, tuple[int, int]]:
        if len(runs) <= _FEW_RUNS:
            return ends(f"run_id IN ({id_list(runs)}) AND key_id + 0 IN ({id_list(keys)})")
        return ends(f"key_id IN ({id_list(keys)}) AND run_id + 0 IN ({id_list(runs)})")

    # Most keys occur near both ends, which spares going through the runs between.
    early, late = among(run_ids[:_AT_AN_END], key_ids), among(run_ids[-_AT_AN_END:], key_ids)
    found = {key_id: (early[key_id][0], late[key_id][1]) for key_id in early.keys() & late.keys()}
    rare = set(key_ids).difference(found)
    return found | among(run_ids, rare) if rare else found
