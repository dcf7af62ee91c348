"""Finds runs by the ends of their names, through the index `ix_run_ending`."""

from __future__ import annotations

from collections.abc import Collection

# The index has so many of each name's last characters. A shorter ending takes a pass over all names.
_INDEXED = (4, 12)
_MOST_BOUND = 2000  # values in one test


def may_end_in(name: str, endings: Collection[str]) -> tuple[str, dict[str, str]]:
    """A test that every name with one of the endings passes, and its parameters.

    It is exact for a few endings of one length.
    """
    shortest, tests, params = min(map(len, endings)), [], dict[str, str]()
    sizes = [size for size in _INDEXED if size <= shortest]
    for size in dict.fromkeys([*sizes, shortest]):
        tails = {f"t{size}_{at}": t for at, t in enumerate({each[-size:] for each in endings})}
        if len(tails) <= _MOST_BOUND:
            tests.append(f"substr({name}, length({name}) - {size - 1}) IN (:{', :'.join(tails)})")
            params |= tails
    return " AND ".join(tests) or "1 = 1", params
