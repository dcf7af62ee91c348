"""What holds for a param in the whole index, found without reading its rows.

A statement can then tell the param's values apart by one stored column, which is much quicker than
working out `param_identity` for each run.
"""

from __future__ import annotations

from runlens.model.values import EXACT_LIMIT, param_identity_of
from runlens.store.param_totals import Value, decode_counts
from runlens.store.reading import ReadConnection


def occurs(database: ReadConnection, key_id: int, *tests: str) -> bool:
    """Whether a row of the key passes any of the tests. An index answers only those of `num`."""
    finds = (f"SELECT 1 FROM rl_param WHERE key_id = {key_id:d} AND {test}" for test in tests)
    return bool(database.rows(f"{' UNION ALL '.join(finds)} LIMIT 1"))


def few_values(database: ReadConnection, key_id: int) -> list[Value] | None:
    """The key's distinct values, or None if they are too many to be kept."""
    rows = database.rows(f"SELECT counts FROM rl_param_count WHERE key_id = {key_id:d}")
    return list(decode_counts(rows[0][0])) if rows and rows[0][0] else None


def numbers_tell_apart(database: ReadConnection, key_id: int) -> bool:
    """Whether every value is a number that a float holds exactly."""
    tests = ("num IS NULL", f"num >= {EXACT_LIMIT}", f"num <= -{EXACT_LIMIT}")
    return not occurs(database, key_id, *tests)


def texts_tell_apart(database: ReadConnection, key_id: int) -> bool:
    """Whether the values' texts are known to be equal, and in order, just as their identities are."""
    if (values := few_values(database, key_id)) is None:
        return False
    values.sort(key=lambda value: value[1])
    identities = [param_identity_of(*value) for value in values]
    is_distinct = len({text for _, text in values}) == len(values)
    return is_distinct and identities == sorted(set(identities))
