"""A `.wandb` file: its history as points, and all else that it says of the run as facts.

The facts are `run`, `config`, `summary`, `exit`, `logged` and `used` artifacts, `has_output`, and
`last_time` and `last_row_time` in seconds since 1970.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from runlens.files.limits import BadInputError
from runlens.files.wandb_frames import frames
from runlens.files.wandb_records import OUTPUTS, decode, seconds, text
from runlens.model.curves import EPOCH
from runlens.model.values import as_float, as_number
from runlens.series.points import Points
from runlens.sources.parsers import base
from runlens.sources.parsers.base import TOO_MANY_KEYS, Cursor, Parser, Piece, StartOverError
from runlens.sources.parsers.wandb_axes import OWN_STEP, Axes
from runlens.sources.parsers.wandb_values import change_config, leaves, remove_leaves

BOOKKEEPING = (OWN_STEP, "_timestamp", "_runtime")
_SPELLED = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_RUN_TEXTS = ("run_id", "project", "group", "job_type", "display_name", "notes")
# The client makes artifacts of these types by itself, as it does of those that begin `wandb-`.
_OWN_ARTIFACTS = ("job", "code", "run_table")
_MOST_ARTIFACTS = 1000


class WandbParser(Parser):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__(cursor)
        self._facts, self._axes = cursor.facts, Axes(cursor.state)
        self._steps: dict[str, float] = cursor.state.setdefault("steps", {})  # each axis's latest
        # For each key and axis, the step, value, time and epoch of one point after another.
        self._points: dict[tuple[str, str], list[float]] = defaultdict(list)

    def pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        cursor, given_at = self.cursor, self.cursor.offset
        # Damage lasts to the end of its block, which may not have been written yet.
        for frame in frames(file, cursor.state.get("next_frame", 0), size):
            row, fault = None, frame.fault
            try:
                kind, record = decode(frame.data or b"")
                if kind == "history":
                    row = _row(record)
                elif kind == "metric":
                    is_new = frame.start >= cursor.state.get("defined_to", 0)
                    if is_new and self._axes.define(record):
                        raise StartOverError(_definitions(file, size))
                elif kind:
                    self._note(kind, record)
            except BadInputError as error:
                fault = f"cannot be read: {error}"
            if fault:
                cursor.skipped(f"the record at byte {frame.start:,} {fault}")
            if row is not None:
                self._log(row)
            if len(self._facts.get("summary", ())) > base.MOST_KEYS:
                raise BadInputError(TOO_MANY_KEYS)
            cursor.offset, cursor.state["next_frame"] = min(frame.end, size), frame.end
            if cursor.offset - given_at >= base.BLOCK_BYTES:
                given_at = cursor.offset
                yield from self._given()
        yield from self._given()

    def _given(self) -> Iterator[Piece]:
        points, self._points = self._points, defaultdict(list)
        for (key, axis), numbers in points.items():
            steps, values, *optional = np.array(numbers, np.float64).reshape(-1, 4).T.copy()
            times, epochs = (None if np.isnan(each).all() else each for each in optional)
            name = "step" if axis == OWN_STEP else axis
            yield Piece(key, name, Points(steps, values, times, epochs))

    def _log(self, row: dict[str, Any]) -> None:
        steps, axes = self._steps, self._axes
        step, time, _ = (as_number(row.pop(name, None)) for name in BOOKKEEPING)
        steps[OWN_STEP] = steps.get(OWN_STEP, -1) + 1 if step is None else step
        for key in filter(axes.is_step_metric, row):
            if (number := as_number(row[key])) is not None:
                steps[key] = number
        if time:
            self._saw(time)
            self._facts["last_row_time"] = time
        epoch = as_number(row.get(EPOCH))
        rest = time or math.nan, math.nan if epoch is None else epoch
        for key, value in row.items():
            number = _SPELLED.get(value) if isinstance(value, str) else value
            if key and isinstance(number, int | float) and (axis := axes.of(key, steps)):
                self._points[key, axis] += (steps[axis], as_float(number), *rest)
        self._facts.setdefault("summary", {}).update(row)

    def _saw(self, time: float) -> None:
        if time > self._facts.get("last_time", 0):
            self._facts["last_time"] = time

    def _note(self, kind: str, record: Any) -> None:
        facts = self._facts
        if kind in OUTPUTS:
            facts["has_output"] = True
        if kind in ("stats", "output", "output_raw"):
            self._saw(seconds(record.time))
        elif kind == "summary":
            self._summarise(record)
        elif kind == "config":
            change_config(facts.setdefault("config", {}), record)
        elif kind == "run":
            self._note_run(record)
        elif kind == "environment" and record.git.commit:
            facts.setdefault("commit", text(record.git.commit))
        elif kind == "exit":
            facts["exit"] = [record.exit_code, record.runtime, record.not_complete]
        elif kind in ("artifact", "use_artifact"):
            self._note_artifact(kind, record)

    def _summarise(self, changes: Any) -> None:
        summary = self._facts.setdefault("summary", {})
        summary.update(
            item for item in leaves(changes.update).items() if item[0] not in BOOKKEEPING
        )
        remove_leaves(summary, changes.remove)

    def _note_run(self, record: Any) -> None:
        """The record comes again, whole, when the run's name, notes or tags are changed."""
        said = {name: text(getattr(record, name)) for name in _RUN_TEXTS}
        said["forked_from"] = text(record.branch_point.run)
        run = self._facts.setdefault("run", {})
        run |= {name: value for name, value in said.items() if value}
        run |= {"tags": [*map(text, record.tags)], "resumed": record.resumed or run.get("resumed")}
        if start := seconds(record.start_time):
            run.setdefault("start", start)
        if record.git.commit:
            self._facts["commit"] = text(record.git.commit)
        change_config(self._facts.setdefault("config", {}), record.config)
        self._summarise(record.summary)

    def _note_artifact(self, kind: str, record: Any) -> None:
        # An entity, which may come before the project in a name, is often a user.
        name, sort = "/".join(text(record.name).split("/")[-2:]), text(record.type)
        if not name or sort in _OWN_ARTIFACTS or sort.startswith("wandb-"):
            return
        entry: dict[str, Any] = {"name": name, "type": sort}
        if kind == "use_artifact":
            role, entry["id"] = "used", text(record.id)
        else:
            role = "used" if record.use_after_commit else "logged"
            entry |= {"digest": text(record.digest), "aliases": [*map(text, record.aliases)]}
        entries = self._facts.setdefault(role, [])
        entries.append(entry)
        del entries[:-_MOST_ARTIFACTS]


def _row(history: Any) -> dict[str, Any]:
    row = leaves(history.item)
    if history.HasField("step"):
        row.setdefault(OWN_STEP, history.step.num)
    return row


def _definitions(file: BinaryIO, size: int) -> dict[str, Any]:
    """The state in which to start over, knowing every axis that the file defines."""
    state: dict[str, Any] = {"defined_to": 0}
    axes = Axes(state)
    for frame in frames(file, 0, size):
        state["defined_to"] = frame.end
        with suppress(BadInputError):
            kind, record = decode(frame.data or b"")
            if kind == "metric":
                axes.define(record)
    return state
