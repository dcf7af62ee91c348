"""A block's columns into the points of each key: which column is the axis, and which a series."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runlens.files.limits import BadInputError
from runlens.model.values import EXACT_LIMIT, stored_key
from runlens.series.points import Floats, Points
from runlens.sources.axes import AXES, LOOSE_AXES
from runlens.sources.parsers.base import MOST_KEYS, TOO_MANY_KEYS, Cursor, Parser, Piece
from runlens.sources.parsers.lines import Lines

AXIS_RANKS = {name: rank for rank, name in enumerate(AXES + LOOSE_AXES)}
ROW_AXIS = "row"
TIMES = ("timestamp", "_timestamp", "wall_time", "time")  # a row's time is the first that it has
_SPLITS = ("split", "phase", "mode", "stage")
_NAMES = ("metric", "key", "tag", "name")
LABELS = _SPLITS + _NAMES

_LEAST_DATE = 1e9  # a smaller time counts from the start of the training
_LEAST_MILLISECONDS = 1e11

Rows = NDArray[np.intp]


class Column(NamedTuple):
    """The rows of a block that have a number under one name, in order, and those numbers."""

    rows: Rows
    values: Floats


def merged(parts: Sequence[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows, kind="stable")
    return Column(rows[order], np.concatenate([part.values for part in parts])[order])


def note_rows(facts: dict[str, Any], count: int, times: Floats | None) -> None:
    facts["rows"] = facts.get("rows", 0) + count
    if times is not None and len(dates := times[times >= _LEAST_DATE]):
        first, last = float(dates.min()), float(dates.max())
        facts["first_time"] = min(first, facts.get("first_time", first))
        facts["last_time"] = max(last, facts.get("last_time", last))


class TableParser(Parser):
    """Rows of named values. A subclass for one producer overrides the attributes below.

    A key's axis is chosen from the first block that has the key, and `best_axes` checks that choice
    against counts over the whole file.
    """

    left_out: ClassVar[frozenset[str]] = frozenset()  # no keys, nor is anything nested in them
    left_out_prefixes: ClassVar[tuple[str, ...]] = ()
    latest: ClassVar[tuple[str, ...]] = ()  # the last value under each of these is a fact

    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self.lines = Lines(cursor)
        self.axes: dict[str, str] = cursor.state.setdefault("axes", {})
        # For each key, how many of its rows have each axis.
        self._counts: dict[str, dict[str, int]] = cursor.state.setdefault("axis_counts", {})

    def is_left_out(self, name: str) -> bool:
        return name in self.left_out or name.startswith(self.left_out_prefixes)

    def best_axes(self) -> dict[str, str]:
        return {key: _best_axis(counts) for key, counts in self._counts.items()}

    def table_pieces(
        self, count: int, columns: Mapping[str, Column], texts: Mapping[str, Sequence[str]]
    ) -> Iterator[Piece]:
        """`texts` has, for columns among LABELS, each of the `count` rows' text or ""."""
        places = {
            name: _spread(column, count)
            for name, column in sorted(columns.items(), key=lambda item: item[0])
            if name.lower() in AXIS_RANKS
        }
        has_place = {name: ~np.isnan(steps) for name, steps in places.items()}
        epochs = _first_known([places[name] for name in places if name.lower() == "epoch"])
        times = _first_known([_seconds(columns[name], count) for name in TIMES if name in columns])
        note_rows(self.cursor.facts, count, times)
        measured = {
            name: column
            for name, column in columns.items()
            if len(column.rows) and name not in TIMES and name.lower() not in AXES
        }
        for key, source, (rows, values) in _series(measured, texts):
            own_rank = AXIS_RANKS.get(source.lower(), len(AXIS_RANKS))
            counts = self._counts.setdefault(short := stored_key(key), {ROW_AXIS: 0})
            if len(self._counts) > MOST_KEYS:
                raise BadInputError(TOO_MANY_KEYS)
            before = counts[ROW_AXIS]
            counts[ROW_AXIS] += len(rows)
            for name, has in has_place.items():
                if AXIS_RANKS[name.lower()] < own_rank and (found := np.count_nonzero(has[rows])):
                    counts[name] = counts.get(name, 0) + int(found)
            axis = self.axes.get(short) or self.axes.setdefault(short, _best_axis(counts))
            if axis in places:
                placed = has_place[axis][rows]
                rows, values = rows[placed], values[placed]
                steps = places[axis][rows]
            elif axis == ROW_AXIS and own_rank == len(AXIS_RANKS):
                steps = np.arange(before, before + len(rows), dtype=np.float64)
            else:
                continue
            if len(rows):
                yield Piece(key, axis, Points(steps, values, _at(times, rows), _at(epochs, rows)))


def _best_axis(counts: Mapping[str, int]) -> str:
    return min(
        (name for name in counts if name != ROW_AXIS),
        key=lambda name: (-counts[name], AXIS_RANKS[name.lower()], name),
        default=ROW_AXIS,
    )


def _spread(column: Column, count: int, limit: float = EXACT_LIMIT) -> Floats:
    """A number for every row: NaN where it has none, or one too large to be a step or a time."""
    spread = np.full(count, np.nan)
    spread[column.rows] = np.where(np.abs(column.values) < limit, column.values, np.nan)
    return spread


def _seconds(column: Column, count: int) -> Floats:
    times = _spread(column, count, _LEAST_MILLISECONDS * 1e9)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        times[times >= _LEAST_MILLISECONDS] /= 1000
    return times


def _first_known(columns: Sequence[Floats]) -> Floats | None:
    known = None
    for column in columns:
        known = column if known is None else np.where(np.isnan(known), column, known)
    return known


def _at(column: Floats | None, rows: Rows) -> Floats | None:
    picked = None if column is None else column[rows]
    return None if picked is None or np.isnan(picked).all() else picked


def _series(
    columns: Mapping[str, Column], texts: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, str, Column]]:
    """Each key, the name of its column, and the rows of that column that belong to its series."""
    splits = _row_labels(texts, _SPLITS)
    by_split = _coded(splits) if splits else None
    parts: dict[str, list[tuple[str, Column]]] = defaultdict(list)
    for name, column in columns.items():
        if name.lower() == "value" and (names := _row_labels(texts, _NAMES)):
            pairs = zip(splits or [""] * len(names), names, strict=True)
            keys = _coded([_key(split, given or name) for split, given in pairs])
            found = list(_divided(column, *keys))
        elif by_split:
            found = [(_key(split, name), part) for split, part in _divided(column, *by_split)]
        else:
            found = [(name, column)]
        for key, part in found:
            parts[key].append((name, part))
    # Two columns of a row can come to one key. Their order must not be that of the block.
    for key, named in parts.items():
        named.sort(key=lambda pair: pair[0])
        yield key, named[0][0], merged([part for _, part in named])


def _key(split: str, name: str) -> str:
    return f"{split}/{name}" if split else name


def _row_labels(texts: Mapping[str, Sequence[str]], among: Sequence[str]) -> Sequence[str]:
    """Each row's text under the first of these names where it has one."""
    labels: Sequence[str] = ()
    for name in (name for wanted in among for name in sorted(texts) if name.lower() == wanted):
        pairs = zip(labels, texts[name], strict=False)
        labels = [first or second for first, second in pairs] if labels else texts[name]
    return labels


def _coded(labels: Sequence[str]) -> tuple[list[str], Rows]:
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    return list(codes), np.fromiter(map(codes.__getitem__, labels), np.intp, len(labels))


def _divided(column: Column, labels: list[str], codes: Rows) -> Iterator[tuple[str, Column]]:
    codes = codes[column.rows]
    order = np.argsort(codes, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield labels[codes[group[0]]], Column(column.rows[group], column.values[group])
