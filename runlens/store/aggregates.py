"""The aggregates that SQLite lacks. Like its own, they pass over NULL; they pass over text too."""

from __future__ import annotations

import math


class StandardDeviation:
    """Of a sample, by Welford's method, which keeps a small spread around a large mean."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = self.squares = 0.0

    def step(self, value: object) -> None:
        if isinstance(value, (float, int)):
            self.count += 1
            offset = value - self.mean
            self.mean += offset / self.count
            self.squares += offset * (value - self.mean)

    def finalize(self) -> float | None:
        if self.count < 2 or not self.squares >= 0:
            return None
        return math.sqrt(self.squares / (self.count - 1))


class Median:
    def __init__(self) -> None:
        self.values: list[float] = []

    def step(self, value: object) -> None:
        if isinstance(value, (float, int)):
            self.values.append(value)

    def finalize(self) -> float | None:
        import statistics  # slow to load, and seldom needed

        return statistics.median(self.values) if self.values else None
