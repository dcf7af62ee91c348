"""The params of many runs, fetched as one row for each run and taken apart a column at a time.

A run's `shape` lists the key and type of each of its params, and is the same in most runs. So
nothing here is done in Python for each value, but only for each shape and each distinct value.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count, repeat
from operator import itemgetter
from typing import Any

from runlens.answers.rows import Coded
from runlens.model.values import PARAM_TYPES, decode_param
from runlens.store.reading import ReadConnection, id_list

Packed = dict[int, tuple[str, str]]  # by run id, its shape and its params' texts as JSON

_KINDS = len(PARAM_TYPES)  # an item of a shape is a key's id times this, plus the type


def fetch_packed(
    database: ReadConnection, run_ids: Sequence[int], key_ids: Sequence[int] | None
) -> Packed:
    if key_ids is not None and not key_ids:
        return {}
    dialect = database.dialect
    keys = "" if key_ids is None else f" AND key_id + 0 IN ({id_list(key_ids)})"
    shape, texts = dialect.joined_ids(f"key_id * {_KINDS} + type"), dialect.json_list("text")
    # A subquery for each run takes a quarter less time than GROUP BY.
    rows = database.rows(
        f"SELECT r.id, (SELECT {shape} || ' ' || {texts} FROM rl_param WHERE run_id = r.id{keys}) "
        f"FROM rl_run r WHERE r.id IN ({id_list(run_ids)})"
    )
    parts = ((run_id, *both.split(" ", 1)) for run_id, both in rows if both)
    shapes: dict[str, str] = {}  # so that equal shapes are one object
    return {run_id: (shapes.setdefault(shape, shape), texts) for run_id, shape, texts in parts}


def key_counts(packed: Packed) -> Counter[int]:
    """How many of the runs have each key."""
    counts: Counter[int] = Counter()
    for shape, runs in Counter(shape for shape, _ in packed.values()).items():
        for item in shape.split(","):
            counts[int(item) // _KINDS] += runs
    return counts


def _parsed(texts: Iterable[str]) -> list[list[str]]:
    parsed: list[list[str]] = json.loads(f"[{','.join(texts)}]")
    return parsed


def distinct_values(packed: Packed, key_ids: Collection[int]) -> list[tuple[int, Any]]:
    """Each of these keys with each value that it has. A pair may come more than once."""
    by_shape = defaultdict(list)
    for shape, texts in packed.values() if key_ids else ():
        by_shape[shape].append(texts)
    found: set[tuple[int, str]] = set()
    for shape, own in by_shape.items():
        items = list(map(int, shape.split(",")))
        if places := [at for at, item in enumerate(items) if item // _KINDS in key_ids]:
            # With one place, `itemgetter` would give no tuple.
            for row in set(map(itemgetter(*places, 0), _parsed(own))):
                found.update(zip(map(items.__getitem__, places), row, strict=False))
    return [(item // _KINDS, decode_param(item % _KINDS, text)) for item, text in found]


def value_counts(packed: Packed) -> list[tuple[int, int, int, str, int]]:
    """A value's first run, key id, type, text and count, in that order. It comes once for each shape."""
    by_shape = defaultdict[str, dict[int, str]](dict)
    for run, (shape, texts) in sorted(packed.items()):
        by_shape[shape][run] = texts
    found = []
    for shape, own in by_shape.items():
        runs, columns = list(own), zip(*_parsed(own.values()), strict=True)
        for item, column in zip(shape.split(","), columns, strict=True):
            (key_id, kind), at = divmod(int(item), _KINDS), 0
            for text, alike in Counter(column).items():
                at = column.index(text, at)  # a counter keeps the order in which it met them
                found.append((runs[at], key_id, kind, text, alike))
    return sorted(found)


def param_columns(packed: Packed, run_ids: Sequence[int], key_ids: set[int]) -> dict[int, Coded]:
    """The values of each of these keys that some run has, in the order of `run_ids`."""
    shapes, texts = zip(*map(packed.get, run_ids, repeat(("", "[]"))), strict=True)
    places = {shape: {item: at for at, item in enumerate(shape.split(","))} for shape in {*shapes}}
    items = [i for i in set[str]().union(*places.values()) if i and int(i) // _KINDS in key_ids]
    if not items:
        return {}
    # What a run lacks is taken from the None at its end, which also makes each result a tuple.
    pick = {s: itemgetter(*map(own.get, items, repeat(-1)), -1) for s, own in places.items()}
    rows = [pick[shape]([*row, None]) for shape, row in zip(shapes, _parsed(texts), strict=True)]
    by_key: dict[int, dict[int, Sequence[Any]]] = defaultdict(dict)
    for item, column in zip(map(int, items), zip(*rows, strict=True), strict=False):
        by_key[item // _KINDS][item % _KINDS] = column
    return {key_id: _coded(by_kind) for key_id, by_kind in by_key.items()}


def _coded(by_kind: dict[int, Sequence[Any]]) -> Coded:
    """One key's column from its texts of each type, of which a run has at most one."""
    if len(by_kind) == 1:
        ((kind, column),) = by_kind.items()
        places, texts = _numbered(column)
        return Coded(places, [None if text is None else decode_param(kind, text) for text in texts])
    places, rows = _numbered(zip(*by_kind.values(), strict=True))
    values = [None] * len(rows)
    for at, row in enumerate(rows):
        for kind, text in zip(by_kind, row, strict=True):
            if text is not None:
                values[at] = decode_param(kind, text)
    return Coded(places, values)


def _numbered(items: Iterable[Any]) -> tuple[list[int], list[Any]]:
    """Each item's place among the distinct ones, and those. It takes one pass, all in C."""
    place_of: dict[Any, int] = defaultdict(count().__next__)
    return list(map(place_of.__getitem__, items)), list(place_of)
