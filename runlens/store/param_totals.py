"""Two totals of the params, kept so that a question need not read every param of every run.

- `rl_param_sum` has, for each run, the sum of its params' hashes. Two runs are alike in all but the
  seed if their sums are equal once the seed's hash is taken off.
- `rl_param_count` has, for each key, how many runs have each value. A key whose values do not fit
  in a short text has NULL there for good, and is counted when it is asked about.

`ingest/param_ledger.py` keeps both in step with `rl_param`.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from runlens.model.hashing import fingerprint
from runlens.model.values import param_identity_of
from runlens.store.reading import id_list

SUM_MASK = 2**63 - 1  # sums wrap, so that a column of integers holds them
_LONGEST_COUNTS = 4000  # characters; a batch rewrites them for each key that it touches
_RUNS_AT_ONCE = 2000

Value = tuple[int, str]  # a param's type and text
Read = Callable[[str], Sequence[Any]]  # gives a statement's rows


def param_hash(key_id: int, kind: int, text: str) -> int:
    return fingerprint(f"{key_id}={param_identity_of(kind, text)}")


def decode_counts(stored: str) -> dict[Value, int]:
    return {(kind, text): runs for kind, text, runs in json.loads(stored)}


def changed_counts(
    stored: Mapping[int, str | None], changes: Mapping[tuple[int, int, str], int]
) -> dict[int, str | None]:
    """The new counts of the keys that change. `changes` are by key id, type and text."""
    by_key: dict[int, Counter[Value]] = defaultdict(Counter)
    for (key_id, kind, text), runs in changes.items():
        if runs and stored.get(key_id, "") is not None:
            by_key[key_id][kind, text] = runs
    found: dict[int, str | None] = {}
    for key_id, counts in by_key.items():
        counts.update(decode_counts(stored.get(key_id) or "[]"))
        listed = sorted((*value, runs) for value, runs in counts.items() if runs)
        text = json.dumps(listed, separators=(",", ":"))
        found[key_id] = text if len(text) <= _LONGEST_COUNTS else None
    return found


def stored_params(read: Read, run_ids: Iterable[int]) -> dict[int, list[tuple[int, int, str]]]:
    """By run, the key id, type and text of each of its params."""
    found = defaultdict(list)
    for run_id, key_id, kind, text in read(
        f"SELECT run_id, key_id, type, text FROM rl_param WHERE run_id IN ({id_list(run_ids)})"
    ):
        found[run_id].append((key_id, kind, text))
    return found


def sums_of(params: Mapping[int, Sequence[Any]], hashes: Mapping[Any, int]) -> dict[int, int]:
    """A run without params has no sum."""
    return {run: sum(map(hashes.__getitem__, own)) & SUM_MASK for run, own in params.items() if own}


class Totals(NamedTuple):
    sums: dict[int, int]  # by run id
    counts: dict[int, str | None]  # by key id


def stored_totals(read: Read) -> Totals:
    return Totals(
        dict(read("SELECT run_id, total FROM rl_param_sum")),
        dict(read("SELECT key_id, counts FROM rl_param_count")),
    )


def fresh_totals(read: Read) -> Totals:
    """Worked out from all the params."""
    totals = Totals({}, {})
    run_ids = [run_id for (run_id,) in read("SELECT id FROM rl_run ORDER BY id")]
    for start in range(0, len(run_ids), _RUNS_AT_ONCE):
        params = stored_params(read, run_ids[start : start + _RUNS_AT_ONCE])
        counts = Counter(param for own in params.values() for param in own)
        totals.sums.update(sums_of(params, {param: param_hash(*param) for param in counts}))
        totals.counts.update(changed_counts(totals.counts, counts))
    return totals


def totals_agree(read: Read) -> bool:
    stored, fresh = stored_totals(read), fresh_totals(read)
    given_up = {key_id: None for key_id, counts in stored.counts.items() if counts is None}
    return stored == (fresh.sums, fresh.counts | given_up)
