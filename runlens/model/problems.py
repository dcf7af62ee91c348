"""What is wrong with an input."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Problem:
    """An input that cannot be read."""

    path: str
    message: str
    blocking: bool = True  # whether the run keeps its last good rows meanwhile
    transient: bool = False  # expected to pass by itself, as a lock does
