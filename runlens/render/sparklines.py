"""A run's curves, each in one line of text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from runlens.model.blocks import Table

if TYPE_CHECKING:
    from runlens.answers.show import CurveFigures

_BARS, _GAP, _WIDTH = "▁▂▃▄▅▆▇█", "·", 30


def sparkline(values: Sequence[float]) -> str:
    """Each bar is the mean of a stretch. A stretch with no finite value is a dot."""
    count = min(len(values), _WIDTH)
    stretches = (
        values[at * len(values) // count : (at + 1) * len(values) // count] for at in range(count)
    )
    finite = ([value for value in stretch if math.isfinite(value)] for stretch in stretches)
    # Values are divided by four, so that the span between the largest floats does not overflow.
    means = [sum(value / 4 / len(own) for value in own) if own else None for own in finite]
    known = [mean for mean in means if mean is not None] or [0.0]
    low, span = min(known), max(known) - min(known) or 1.0
    return "".join(
        _GAP if mean is None else _BARS[round((mean - low) / span * (len(_BARS) - 1))]
        for mean in means
    )


def curves_table(
    curves: Mapping[str, Sequence[Sequence[float]]], figures: Mapping[str, CurveFigures]
) -> Table:
    rows = []
    for key, points in curves.items():
        own = figures[key]
        reach = f"{own['axis']} {own['last_step']:.15g}"
        if own["diverged_at"] is not None:
            reach += f", diverged at {own['diverged_at']:.15g}"
        shape = sparkline([value for _, value in points])
        rows.append((key, shape, own["last"], own["min"], own["max"], own["points"], reach))
    return Table("Curves", ("key", "shape", "last", "min", "max", "points", "up to"), rows)
