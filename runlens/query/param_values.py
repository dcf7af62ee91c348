"""The params of many runs as their stored types and texts: by run, or counted."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat

from runlens.model.values import PARAM_TYPES
from runlens.query.param_facts import numbers_tell_apart
from runlens.store.param_totals import SUM_MASK, Value, decode_counts, param_hash
from runlens.store.reading import Params, ReadConnection, id_list

Values = dict[int, Value]  # by run id
Counts = dict[Value, int]  # how many runs have each value
_Column = tuple[int, Sequence[int], Sequence[Value]]  # a key's id, some runs, and their values

_RUNS_AT_ONCE = 5000
_MOST_SOUGHT = 3  # keys; more are found sooner by going through all of a run's params
_MOST_HELD = 2_000_000  # values of the keys that have many


def ids_of(database: ReadConnection, statement: str, params: Params | None = None) -> list[int]:
    """The sorted `id`s that a statement selects. One text is much quicker to fetch than its rows."""
    joined = f"SELECT {database.dialect.joined_ids('id')} FROM ({statement}) found"
    return sorted(json.loads(f"[{database.value(joined, params) or ''}]"))


def read_values(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Collection[int]
) -> dict[int, Values]:
    """By key id. A key that none of the runs has is empty."""
    found: dict[int, Values] = defaultdict(dict)
    seen: dict[Value, Value] = {}  # equal values share their memory
    for key_id, runs, values in _columns(database, run_ids, key_ids):
        found[key_id].update(zip(runs, map(seen.setdefault, values, values), strict=True))
    return found


def read_sums(database: ReadConnection, run_ids: Sequence[int]) -> dict[int, int]:
    """For each run, a number that it shares with the runs of equal params, or 0 if it has none."""
    if not run_ids:
        return {}
    joined, first, last = database.dialect.joined_ids, min(run_ids), max(run_ids)
    # Reading past a few other runs is quicker than looking each of these up.
    is_dense = last - first < 2 * len(run_ids)
    test = f"BETWEEN {first:d} AND {last:d}" if is_dense else f"IN ({id_list(run_ids)})"
    ((runs, totals),) = database.rows(
        f"SELECT {joined('run_id')}, {joined('total')} FROM rl_param_sum WHERE run_id {test}"
    )
    found = dict(zip(json.loads(f"[{runs or ''}]"), json.loads(f"[{totals or ''}]"), strict=True))
    return dict(zip(run_ids, map(found.get, run_ids, repeat(0)), strict=True))


def sums_without(
    database: ReadConnection, sums: dict[int, int], key_ids: Collection[int]
) -> dict[int, int]:
    """The runs' sums as if they lacked these keys."""
    if not key_ids:
        return sums
    sums = dict(sums)
    indexed = []
    is_long = len(sums) > _RUNS_AT_ONCE and len(key_ids) <= _MOST_SOUGHT
    if is_long and _is_most_of_the_index(database, len(sums)):
        indexed = [key_id for key_id in key_ids if numbers_tell_apart(database, key_id)]
    for key_id in indexed:
        for kind, text, runs in _runs_by_number(database, key_id):
            taken = param_hash(key_id, kind, text)
            for run in filter(sums.__contains__, map(int, runs.split(","))):
                sums[run] = (sums[run] - taken) & SUM_MASK
    for key_id, own, values in _columns(database, list(sums), set(key_ids).difference(indexed)):
        hashes = {value: param_hash(key_id, *value) for value in set(values)}
        for run, value in zip(own, values, strict=True):
            sums[run] = (sums[run] - hashes[value]) & SUM_MASK
    return sums


def _is_most_of_the_index(database: ReadConnection, runs: int) -> bool:
    return bool(2 * runs > database.value("SELECT count(*) FROM rl_param_sum"))


def _runs_by_number(database: ReadConnection, key_id: int) -> list[tuple[int, str, str]]:
    """The type and text of each of the key's numbers, and its runs, which the index on keys lists."""
    return database.rows(
        f"SELECT p.type, p.text, g.runs FROM (SELECT min(run_id) AS sample, "
        f"{database.dialect.joined_ids('run_id')} AS runs FROM rl_param "
        f"WHERE key_id = {key_id:d} GROUP BY num) g CROSS JOIN rl_param p "
        f"WHERE p.run_id = g.sample AND p.key_id = {key_id:d}"
    )


def count_values(
    database: ReadConnection, run_ids: Sequence[int], apart: Collection[int] = ()
) -> Iterator[tuple[int, Counts]]:
    """The id and counts of each key that the runs have, except those that are `apart`."""
    has_many = "SELECT key_id FROM rl_param_count WHERE counts IS NULL"
    many = {key_id for (key_id,) in database.rows(has_many)}
    yield from (
        (key_id, counts)
        for key_id, counts in _count_few_valued(database, run_ids, many).items()
        if counts and key_id not in apart
    )
    for key_ids in _portions(database, sorted(many.difference(apart)), len(run_ids)):
        yield from _count(_columns(database, run_ids, key_ids)).items()


def _count_few_valued(
    database: ReadConnection, run_ids: Sequence[int], many: set[int]
) -> dict[int, Counter[Value]]:
    """For most of the index, it is quicker to take the other runs off the counts that are kept."""
    if not _is_most_of_the_index(database, len(run_ids)):
        return _count(_columns(database, run_ids, many, excluded=True))
    others = set(ids_of(database, "SELECT run_id AS id FROM rl_param_sum")).difference(run_ids)
    surplus = _count(_columns(database, sorted(others), many, excluded=True))
    kept = database.rows("SELECT key_id, counts FROM rl_param_count WHERE counts IS NOT NULL")
    return {key_id: Counter(decode_counts(counts)) - surplus[key_id] for key_id, counts in kept}


def _portions(database: ReadConnection, key_ids: list[int], runs: int) -> Iterator[list[int]]:
    """The keys in portions whose values fit in memory."""
    if len(key_ids) * runs <= _MOST_HELD:
        yield key_ids
        return
    portion, held = list[int](), 0
    for key_id, count in database.rows(
        f"SELECT key_id, count(*) FROM rl_param WHERE key_id IN ({id_list(key_ids)}) GROUP BY key_id"
    ):
        portion.append(key_id)
        if (held := held + min(count, runs)) > _MOST_HELD:
            yield portion
            portion, held = [], 0
    yield portion


def _count(columns: Iterator[_Column]) -> defaultdict[int, Counter[Value]]:
    found = defaultdict[int, Counter[Value]](Counter)
    for key_id, _, values in columns:
        found[key_id].update(values)
    return found


def _columns(
    database: ReadConnection,
    run_ids: Sequence[int],
    key_ids: Collection[int],
    *,
    excluded: bool = False,
) -> Iterator[_Column]:
    """The runs' params under these keys, or if they are `excluded`, under all the others."""
    if not (key_ids or excluded):
        return
    # The "+ 0" stops the planner from using the index on keys. A run has few rows, a key has many.
    test = f"key_id + 0 {'NOT ' * excluded}IN ({id_list(key_ids)})" if key_ids else "1 = 1"
    for start in range(0, len(run_ids), _RUNS_AT_ONCE):
        some = id_list(run_ids[start : start + _RUNS_AT_ONCE])
        if excluded or len(key_ids) > _MOST_SOUGHT:
            yield from _by_shape(database, f"run_id IN ({some}) AND {test}")
        else:
            yield from (column for key_id in key_ids for column in _sought(database, some, key_id))


def _sought(database: ReadConnection, run_ids: str, key_id: int) -> Iterator[_Column]:
    dialect = database.dialect
    # CROSS JOIN makes SQLite start from the runs, however many other runs have the key.
    ((runs, kinds, texts),) = database.rows(
        f"SELECT {dialect.joined_ids('p.run_id')}, {dialect.joined_ids('p.type')}, "
        f"{dialect.json_list('p.text')} FROM rl_param_sum s CROSS JOIN rl_param p "
        f"WHERE s.run_id IN ({run_ids}) AND p.run_id = s.run_id AND p.key_id = {key_id:d}"
    )
    if runs:
        values = zip(json.loads(f"[{kinds}]"), json.loads(texts), strict=True)
        yield key_id, json.loads(f"[{runs}]"), list(values)


def _by_shape(database: ReadConnection, test: str) -> Iterator[_Column]:
    """A run comes as one row. Those with the same keys and types are turned into columns at once."""
    dialect, kinds = database.dialect, len(PARAM_TYPES)
    shapes = defaultdict[str, dict[int, str]](dict)
    for run, shape, texts in database.rows(
        f"SELECT run_id, {dialect.joined_ids(f'key_id * {kinds} + type')}, "
        f"{dialect.json_list('text')} FROM rl_param WHERE {test} GROUP BY run_id"
    ):
        shapes[shape][run] = texts
    for shape, own in shapes.items():
        runs, columns = list(own), zip(*json.loads(f"[{','.join(own.values())}]"), strict=True)
        for code, texts in zip(shape.split(","), columns, strict=True):
            key_id, kind = divmod(int(code), kinds)
            yield key_id, runs, list(zip(repeat(kind), texts))
