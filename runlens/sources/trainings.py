"""Which folders of logs are one training: a fit, its resumes and its test.

Nothing on disk links them, so this is judged by how each log begins.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from runlens.files.reader import Reader
from runlens.model.curves import EPOCH
from runlens.sources.curves import CurveFile, peek

if TYPE_CHECKING:
    from runlens.series.points import Points

_EVALUATION = re.compile(r"(?:^|[/_.])(?:test|val|valid|validation|eval)(?:$|[/_.])", re.I)
_FIRST_STEPS = 20


class Start(NamedTuple):
    """How one curve begins."""

    step: float
    stride: float  # the longest move between its first points, or 0 if it has one step
    epoch: float | None
    value: float


@dataclass
class Log:
    """What one logger wrote."""

    reader: Reader
    folders: list[str]  # its own, then those that its logger made inside it
    files: list[CurveFile]  # in the order written
    is_trial: bool = False  # one of a search, and so never a part of another training

    @cached_property
    def starts(self) -> dict[str, Start]:
        found: dict[str, Start] = {}
        for path, form, naming in self.files:
            curves = peek(self.reader, path, form).first_points
            for own_key, points in curves.items():
                if own_key != EPOCH and (key := naming(own_key) if naming else own_key):
                    found.setdefault(key, _start(points, curves.get(EPOCH)))
        return found

    @property
    def is_test(self) -> bool:
        """A second Trainer logs each figure once, at step 0."""
        return all(
            start.step == start.stride == 0 and _EVALUATION.search(key)
            for key, start in self.starts.items()
        )


def is_one_training(logs: Sequence[Log]) -> bool:
    """Of logs in one format, in the order written. It looks no further than a second training."""
    return len(logs) < 2 or next(_beginnings(logs), None) is None


def as_trainings(logs: Sequence[Log]) -> list[Sequence[Log]]:
    cuts = [0, *_beginnings(logs), len(logs)] if logs else []
    return [logs[start:end] for start, end in pairwise(cuts)]


def disagree(logs: Sequence[Log], others: Sequence[Log]) -> bool:
    """Of two loggers' records, each of one training: whether a curve begins with another value."""
    ours, theirs = (
        {(key, start.step): start.value for log in each for key, start in log.starts.items()}
        for each in (logs, others)
    )
    pairs = ((ours[point], theirs[point]) for point in ours.keys() & theirs.keys())
    # Event files hold float32, and NaN is no evidence.
    return any(
        math.isfinite(a + b) and not math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-30)
        for a, b in pairs
    )


def _beginnings(logs: Sequence[Log]) -> Iterator[int]:
    """The places of the logs with which another training begins."""
    starts: dict[str, Start] = {}
    has_fit = False
    for at, log in enumerate(logs):
        if at and (log.is_trial or not ((has_fit and log.is_test) or _goes_on(starts, log.starts))):
            yield at
            starts, has_fit = {}, False
        if not log.is_test:
            # A validation before the fit does not say where the fit's curves begin.
            starts, has_fit = log.starts | (starts if has_fit else {}), True
        elif not has_fit:
            starts = log.starts | starts


def _goes_on(earlier: dict[str, Start], later: dict[str, Start]) -> bool:
    """A log with other keys altogether, as of a second writer, repeats nothing either."""
    shared = earlier.keys() & later.keys()
    # A figure that is logged once at each launch, such as the model's size, is at step 0 in a resume.
    telling = [key for key in shared if later[key].step or later[key].stride] or shared
    return all(_resumes(earlier[key], later[key]) for key in telling)


def _resumes(earlier: Start, later: Start) -> bool:
    # A fresh training's first step is not 0 either: it is about one stride from there.
    stride = later.stride or earlier.stride
    if earlier.epoch is not None and later.epoch is not None:
        if later.epoch != earlier.epoch:
            return later.epoch > earlier.epoch and (not stride or later.step > 1.5 * stride - 1)
        if not stride:
            return False
    if earlier.step == 0 and earlier.stride == stride:
        return later.step > 0
    return later.step > 1.5 * stride and later.step > earlier.step + stride / 2


def _start(points: Points, epochs: Points | None) -> Start:
    steps = points.steps[:_FIRST_STEPS]
    stride = float((steps[1:] - steps[:-1]).max(initial=0))
    # A table has the epoch in each row, and an event file has it as a curve.
    if points.epochs is not None:
        known = points.epochs[:1]
    else:
        known = steps[:0] if epochs is None else epochs.values[epochs.steps == steps[0]]
    epoch = next((each for each in known.tolist() if each == each), None)
    return Start(float(steps[0]), stride, epoch, float(points.values[0]))
