"""Chooses the few points that stand for a long curve."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from runlens.model.curves import MOST_THINNED
from runlens.series.points import Floats


def telling_points(
    positions: NDArray[np.intp], values: Floats, most: int = MOST_THINNED
) -> NDArray[np.bool_]:
    """Marks both ends, and each bucket's least value, greatest value and first NaN.

    `positions` say where in the whole curve the values are. Buckets are as wide as a power of two,
    so choosing among the points chosen earlier and the new ones gives what choosing among all would.
    """
    count = int(positions[-1]) + 1
    if count <= most:
        return np.ones(len(values), bool)
    is_nan = np.isnan(values)
    has_nan = bool(is_nan.any())
    most_buckets = max((most - 2) // (3 if has_nan else 2), 1)
    buckets = positions >> ((count - 1) // most_buckets).bit_length()
    starts = np.searchsorted(buckets, np.arange(buckets[-1] + 1))
    kinds = [values == pick.reduceat(values, starts)[buckets] for pick in (np.fmin, np.fmax)]
    chosen = np.zeros(len(values), bool)
    for kind in [*kinds, is_nan] if has_nan else kinds:
        found = np.flatnonzero(kind)
        is_first = np.ones(len(found), bool)
        np.not_equal(buckets[found[1:]], buckets[found[:-1]], out=is_first[1:])
        chosen[found[is_first]] = True
    chosen[0] = chosen[-1] = True
    return chosen


def within_budget(values: Floats, most: int | None) -> NDArray[np.intp]:
    """The positions of at most `most` telling points, which is 2 or more. None keeps them all."""
    positions = np.arange(len(values))
    if most is None or len(values) <= most:
        return positions
    chosen = positions[telling_points(positions, values, most)]
    if len(chosen) <= most:
        return chosen
    # A single bucket is over the budget. After the ends comes a NaN, and then the greater spike.
    inner, finite = chosen[1:-1], values[np.isfinite(values)]
    distances = np.abs(values[inner] - (np.median(finite) if len(finite) else 0))
    furthest = inner[np.argsort(distances)[::-1][: most - 2]]
    return np.sort(np.concatenate([chosen[[0, -1]], furthest]))
