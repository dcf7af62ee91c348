"""Hugging Face's `trainer_state.json`: its history as curves, and which states are one training."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runlens.files.limits import BadInputError
from runlens.files.reader import Reader
from runlens.model.values import as_float, as_list, as_mapping, as_number

if TYPE_CHECKING:
    from runlens.sources.parsers.base import Piece

STATE = "trainer_state.json"
RUNTIME = "train_runtime"  # only the row that closes a training has it
_AXES = ("step", "epoch")


@dataclass
class State:
    folder: str
    fields: dict[str, Any]

    @property
    def path(self) -> str:
        return os.path.join(self.folder, STATE)

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        return [row for row in as_list(self.fields.get("log_history")) if isinstance(row, dict)]

    @property
    def step(self) -> float:
        return as_number(self.fields.get("global_step")) or 0

    @property
    def max_steps(self) -> float:
        return as_number(self.fields.get("max_steps")) or 0

    @property
    def closing_row(self) -> dict[str, Any]:
        rows = (row for row in reversed(self.history) if RUNTIME in row or "loss" in row)
        last: dict[str, Any] = next(rows, {})
        return last if RUNTIME in last else {}

    def why_complete(self) -> str | None:
        control = as_mapping(
            as_mapping(self.fields.get("stateful_callbacks")).get("TrainerControl")
        )
        if self.closing_row:
            return "has the closing row"
        if 0 < self.max_steps <= self.step:
            return f"is at its last step, {self.step}"
        if as_mapping(control.get("args")).get("should_training_stop") is True:
            return f"says that training stopped at step {self.step} of {self.max_steps}"
        return None

    def logged(self, key: str, step: float) -> float | None:
        rows = (row for row in self.history if key in row and row.get("step") == step)
        return as_number(next(rows, {}).get(key))

    def pieces(self) -> Iterator[Piece]:
        import numpy as np

        from runlens.series.points import Points
        from runlens.sources.parsers.base import MOST_KEYS, TOO_MANY_KEYS, Piece

        curves = defaultdict(list)
        for row in self.history:
            step, epoch = (as_number(row.get(axis)) for axis in _AXES)
            for key, value in row.items() if step is not None and RUNTIME not in row else ():
                if key not in _AXES and type(value) in (int, float):
                    curves[key].append(
                        (step, as_float(value), math.nan if epoch is None else epoch)
                    )
        if len(curves) > MOST_KEYS:
            raise BadInputError(TOO_MANY_KEYS)
        for key, points in curves.items():
            steps, values, epochs = np.array(points, np.float64).T.copy()
            yield Piece(key, "step", Points(steps, values, None, epochs))


def read_state(reader: Reader, folder: str) -> State | None:
    with reader.optional():
        fields = reader.json_object(os.path.join(folder, STATE)) or {}
    return State(folder, fields) if "log_history" in fields or "global_step" in fields else None


def by_training(states: Sequence[State]) -> list[list[State]]:
    """Each training's states, from the one that got furthest."""
    trainings: list[list[State]] = []
    for state in sorted(states, key=lambda each: (each.step, len(each.history)), reverse=True):
        own = next((each for each in trainings if _leads_to(state, each)), None)
        if own is None:
            trainings.append([state])
        else:
            own.append(state)
    return trainings


def _leads_to(state: State, later: list[State]) -> bool:
    if state.history != later[0].history[: len(state.history)]:
        return False
    # A training that reached its end may have been resumed for more epochs.
    was_extended = bool(state.history) and state.step == state.max_steps
    return was_extended or any(state.max_steps == each.max_steps for each in later)
