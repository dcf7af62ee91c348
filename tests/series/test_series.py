"""The array code against plain loops that follow the rules word for word."""

import json
import math
import random
from fractions import Fraction
from itertools import groupby, pairwise

import numpy as np
import pytest

from runlens.model.curves import AS_LOGGED, BY_STEP, MOST_THINNED
from runlens.series.chunks import pack, unpack
from runlens.series.fold import Fold
from runlens.series.order import in_order
from runlens.series.points import Points

NAN, INF = math.nan, math.inf


def points(steps, values=None, times=None, epochs=None):
    values = range(len(steps)) if values is None else values
    columns = (steps, values, times, epochs)
    return Points(*(None if each is None else np.array(each, float) for each in columns))


def folded(values, cuts=()):
    fold, whole = Fold(), points(range(len(values)), values)
    for start, stop in pairwise([0, *sorted(cuts), len(values)]):
        fold.add(whole.pick(slice(start, stop)))
        fold = Fold.unpacked(fold.packed(None))[0]
    return fold


COLUMNS = {
    "integers": lambda rng: rng.randrange(-(2**40), 2**40),
    "huge integers": lambda rng: float(rng.randrange(2**62)),
    "decimals": lambda rng: round(rng.uniform(-9, 9), 4),
    "singles": lambda rng: float(np.float32(rng.random())),
    "doubles": lambda rng: rng.random() * 10.0 ** rng.randrange(-320, 308),
    "oddities": lambda rng: rng.choice([NAN, INF, -INF, 5e-324, 1.7976931348623157e308, 0.1]),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("size", [1, 2, 500])
def test_a_chunk_loses_nothing(kind, size):
    rng = random.Random(size)
    columns = [[COLUMNS[kind](rng) for _ in range(size)] + [1.0] for _ in range(4)]
    for back, column in zip(unpack(pack(points(*columns))[0]), columns, strict=True):
        assert np.array_equal(back, column, equal_nan=True)


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ([0, 10, 20, 30, 40, 50, 30, 40], [0, 1, 2, 6, 7]),
        ([0, 1, 2, 0, 1], [3, 4]),
        ([0, 1, 2, 3, 2, 3, 4, 1, 2], [0, 7, 8]),
        ([0, 10, 20, 10, 10, 15], [0, 3, 4, 5]),
        ([1, 2, 2, 3], [0, 1, 2, 3]),  # a repeated step
        ([1, 2, 3, 0], [3, 0, 1, 2]),  # a test at step 0
        ([1, 2, 0, 3], [2, 0, 1, 3]),
        ([1, 2, 3, 2], [0, 1, 3, 2]),  # too early to tell
        ([3, 2, 2, 1], [3, 1, 2, 0]),  # sorted in a spreadsheet
    ],
)
def test_only_a_resume_supersedes(steps, kept):
    assert in_order(points(steps), AS_LOGGED).points.values.tolist() == kept


@pytest.mark.parametrize(
    ("epochs", "steps", "kept"),
    [
        ([0, 0, 1, 1, 2], [0, 5, 0, 5, 0], [0, 1, 2, 3, 4]),
        ([0, 0, 1], [0, 5, 0], [0, 1, 2]),
        ([0, 0, 1, 1, 2, 2, 1, 1], [1, 2, 1, 2, 1, 2, 1, 2], [0, 1, 6, 7]),  # resumed in epoch 1
        ([0, 1, 2, 3], [9, 19, 29, 0], [3, 0, 1, 2]),  # a test after the last epoch
    ],
)
def test_steps_that_restart_in_each_epoch_stay_as_written(epochs, steps, kept):
    assert in_order(points(steps, epochs=epochs), AS_LOGGED).points.values.tolist() == kept


def test_mlflows_latest_is_of_the_greatest_step_time_and_value():
    written = points([2, 0, 2, 2, 1], [7, 1, 5, 9, 3], times=[4, 9, 4, 3, 9])
    assert in_order(written, BY_STEP).points.values.tolist() == [1, 3, 9, 5, 7]


@pytest.mark.parametrize(
    ("values", "final", "diverged_at"),
    [
        ([NAN, 0.8, NAN, 0.55, NAN], 0.55, None),
        ([NAN, 0.8, NAN, NAN], NAN, 2),
        ([1, 8, NAN], NAN, 2),
        ([NAN, 1, INF], INF, 2),
        ([NAN, NAN, 1, INF, NAN], NAN, 3),
        ([1, INF, 2], 2, None),
        ([NAN, NAN], NAN, 0),
    ],
)
def test_nans_at_the_end_are_a_gap_or_a_divergence(values, final, diverged_at):
    for cuts in ((), range(1, len(values))):
        fold = folded(values, cuts)
        assert (repr(fold.final), fold.diverged_at) == (repr(float(final)), diverged_at)


@pytest.mark.parametrize("seed", range(30))
def test_a_fold_is_exact_wherever_it_was_cut(seed):
    rng = random.Random(seed)
    size, odd = rng.choice([3, 499, 501, 997, 3000]), rng.choice([0, 0.01, 0.4])
    draw = rng.choice([COLUMNS["decimals"], COLUMNS["doubles"], lambda rng: rng.randrange(3)])
    values = [NAN if rng.random() < odd else draw(rng) for _ in range(size)]
    values[rng.randrange(size)] = 1.0
    fold, whole = folded(values, rng.sample(range(1, size), min(size - 1, 9))), folded(values)
    assert fold.packed(None) == whole.packed(None)

    finite = [value for value in values if not math.isnan(value)]
    assert (fold.lowest, fold.highest) == (min(finite), max(finite))
    assert fold.mean == float(sum(map(Fraction, finite)) / len(finite))
    *earlier, last = [len(list(own)) * is_nan for is_nan, own in groupby(values, math.isnan)]
    assert fold.diverged_at == (size - last if last > max(earlier, default=0) else None)

    thinned = json.loads(fold.thinned_json())
    assert min(size, MOST_THINNED / 4) <= len(thinned) <= MOST_THINNED
    assert (thinned[0][0], thinned[-1][0]) == (0, size - 1)
    assert all(values[int(step)] == y or math.isnan(values[int(step)]) for step, y in thinned)
    assert any(y is None for _, y in thinned) == (len(finite) < size)
