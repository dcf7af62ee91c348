"""Curves that a script kept in lists and saved whole, as Keras's `history.history`."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from runlens.model.values import as_number, flatten, metric_value
from runlens.sources.axes import AXES, LOOSE_AXES
from runlens.sources.curves.listed import Listed

_HISTORY = re.compile(r"hist(?!ogram)|curve|progress|(?<![a-z])logs?(?![a-z])|losses", re.I)

Record = dict[str, Any]


def is_history(name: str) -> bool:
    return bool(_HISTORY.search(name))


def split_off_curves(document: Record, all_lists: bool) -> tuple[Record, dict[str, Listed]]:
    """A document's results, and its curves.

    A list may as well hold a figure for each class or fold, so without `all_lists` it is a curve
    only beside a list of steps, as a loss, or under a name such as `history`.
    """
    results: Record = {}
    curves: dict[str, Listed] = {}
    lists = {k: found for k, v in document.items() if (found := _numbers(v, all_lists))}
    axis = _axis(lists)
    has_only_lists = len(lists) == len(document) and any("loss" in key.lower() for key in lists)
    for key, value in document.items():
        if key == axis:
            continue
        if key in lists and axis and len(lists[key]) == len(lists[axis]):
            curves[key] = Listed(axis, lists[axis], lists[key])
        elif key in lists and (all_lists or has_only_lists or _is_curve(key)):
            curves[key] = Listed("row", range(len(lists[key])), lists[key])
        elif rows := _from_rows(value, all_lists or is_history(key)):
            curves |= {_inner_key(key, name): each for name, each in rows.items()}
        elif isinstance(value, dict):
            rest, inner = split_off_curves(value, all_lists or is_history(key))
            curves |= {_inner_key(key, name): each for name, each in inner.items()}
            results |= {key: rest} if rest or not inner else {}
        else:
            results[key] = value
    if axis and not curves:
        results[axis] = document[axis]
    return results, curves


def _is_curve(key: str) -> bool:
    is_breakdown = re.search(r"fold|class|seed|cv", key, re.I)
    return is_history(key) or ("loss" in key.lower() and not is_breakdown)


def _inner_key(outer: str, inner: str) -> str:
    is_wrapper = outer.lower() in ("history", "log_history", "log", "logs", "curves", "epochs")
    return inner if is_wrapper else f"{outer}.{inner}"


def _numbers(value: Any, may_be_indexed: bool) -> list[float | None] | None:
    """pandas saves a column as a mapping from its row numbers."""
    if may_be_indexed and isinstance(value, dict) and list(value) == [*map(str, range(len(value)))]:
        value = list(value.values())
    if not isinstance(value, list):
        return None
    numbers = [metric_value(item) for item in value]
    gaps = sum(item is None or str(item).lower() in ("", "na", "n/a") for item in value)
    is_numeric = numbers.count(None) == gaps < len(value)
    return numbers if is_numeric else None


def _axis(names: Any) -> str | None:
    found = {name.lower(): name for name in names}
    return next((found[axis] for axis in AXES + LOOSE_AXES if axis in found), None)


def _from_rows(value: Any, is_named: bool) -> dict[str, Listed]:
    if not (isinstance(value, list) and value and all(isinstance(row, dict) for row in value)):
        return {}
    axis = _axis(value[0])
    if not (is_named or (axis and axis.lower() in AXES)):
        return {}
    points = defaultdict(list)
    for at, row in enumerate(value):
        step = as_number(row.get(axis)) if axis else at
        for key, leaf in flatten(row).items():
            if key.lower() not in AXES and key != axis and metric_value(leaf) is not None:
                points[key].append((step, metric_value(leaf)))
    return {key: Listed(axis or "row", *zip(*own, strict=True)) for key, own in points.items()}
