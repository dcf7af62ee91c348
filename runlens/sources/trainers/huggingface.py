"""The Hugging Face Trainer: an output folder, with its checkpoints and event files.

A folder that several trainings wrote to is the run of one of them. It leaves the last checkpoint of
each other one, which is then read as a lone checkpoint is.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.curves import CurveFamily
from runlens.model.runs import Run
from runlens.model.status import Status
from runlens.model.values import as_mapping, as_number, as_text
from runlens.sources.curves import given_curves, read_curves
from runlens.sources.tensorboard.folders import EventFolders, when_begun
from runlens.sources.trainers.base import Tool, Training, with_times
from runlens.sources.trainers.trainer_arguments import (
    ARGUMENTS,
    logged_arguments,
    model_params,
    saved_arguments,
)
from runlens.sources.trainers.trainer_states import RUNTIME, STATE, State, by_training, read_state
from runlens.sources.trainings import Log, as_trainings

_CHECKPOINT = re.compile(r"checkpoint-[0-9]+")
_DATED_LOG = re.compile(r"(?:^|/)runs/[A-Z][a-z]{2}[0-9]{2}(?:[_-][0-9]{2}){3}_[^/]*$")
_RESULTS = [f"{split}_results.json" for split in ("all", "train", "eval", "test", "predict")]
_MARKS = frozenset({STATE, ARGUMENTS})
_OF_A_CHECKPOINT = frozenset({"optimizer.pt", "scheduler.pt", "rng_state.pth", "rng_state_0.pth"})
_CLOSING_KEYS = frozenset(
    {RUNTIME, "train_loss", "total_flos", "train_samples_per_second", "train_steps_per_second"}
)
_PARAMS_IN_A_STATE = ("train_batch_size", "max_steps", "num_train_epochs")


@dataclass
class Output(Training):
    states: Sequence[State]  # from the furthest
    has_results: bool  # whether the folder's results files are known to be this training's
    repeats: list[str] = field(default_factory=list)  # other trainings' folders that add nothing

    @property
    def folders(self) -> list[str]:
        return [*super().folders, *(state.folder for state in self.states), *self.repeats]

    @cached_property
    def arguments(self) -> dict[str, Any]:
        for folder in self._places:
            if found := saved_arguments(self.reader, folder):
                return found
        return next(filter(None, map(logged_arguments, reversed(self.events))), {})

    @property
    def _places(self) -> list[str]:
        """Where to look for its settings. A save that is under way has only some of its files."""
        return [*(state.folder for state in self.states[:2]), *[self.folder] * self.has_results]

    def described(self, run: Run) -> Run:
        reader, own_from = self.reader, len(run.curves)
        state = self.states[0] if self.states else State(self.folder, {})
        families, closing = self._curves(run, state)
        saved = self._saved_results()
        results = closing | state.closing_row | saved
        if (best := state.fields.get("best_metric")) is not None:
            results["best_metric"] = best
        status, detail = self._status(state, closing, saved)
        of_state = {key: state.fields[key] for key in _PARAMS_IN_A_STATE if key in state.fields}
        name = as_text(self.arguments.get("run_name"))
        written = [self.path(ARGUMENTS), *(each.path for each in self.states)]
        return replace(
            with_times(reader, replace(run, curves=[*run.curves, *families]), written, own_from),
            status=status,
            status_detail=detail,
            label=name if name != self.arguments.get("output_dir") else None,
            duration_s=as_number(results.get(RUNTIME)),
            config=self.arguments or of_state or None,
            bookkeeping=frozenset({"output_dir", "run_name"}),
            more_params=model_params(reader, self._places) or None,
            results={k: v for k, v in results.items() if k not in ("step", "epoch")} or None,
        )

    def _curves(self, run: Run, state: State) -> tuple[list[CurveFamily], dict[str, Any]]:
        """The history, and the event files where they go on past it; and their closing row."""
        files = [file._replace(naming=_history_key) for file in self.event_files()]
        logged = read_curves(self.reader, files, run.status, after=run.curves)
        closing = {curve.key: curve.final for curve in logged.curves if curve.key in _CLOSING_KEYS}
        ends = {curve.key: curve.last_step for curve in logged.curves}
        if ends.get(RUNTIME, -1) < max(ends.get("loss", 0), state.step):
            closing = {}  # it was taken up again since
        saved = {key: as_number(row.get("step")) or 0 for row in state.history for key in row}
        further = [
            curve
            for curve in logged.curves
            if curve.key not in _CLOSING_KEYS
            and curve.last_step > saved.get(curve.key, -1)
            # The event files of a resume may lack the beginning.
            and curve.points >= sum(curve.key in row for row in state.history)
        ]
        logged = replace(logged, curves=further)
        if not state.history:
            return [logged], closing
        after = [*run.curves, logged]
        return [logged, given_curves(self.reader, state.path, state.pieces, after=after)], closing

    def _saved_results(self) -> dict[str, Any]:
        results: dict[str, Any] = {}
        with self.reader.optional():
            for name in _RESULTS if self.has_results else ():
                results |= as_mapping(self.reader.json(self.path(name)))
        return results

    def _status(
        self, state: State, closing: dict[str, Any], saved: dict[str, Any]
    ) -> tuple[Status, str]:
        if why := state.why_complete():
            return Status.COMPLETE, f"{state.path} {why}"
        if closing:
            return Status.COMPLETE, f"its event file has {RUNTIME}"
        if RUNTIME in saved:
            return Status.COMPLETE, f"{self.path('*_results.json')} has {RUNTIME}"
        if self.states:
            return Status.UNKNOWN, f"{state.path} is at step {state.step} of {state.max_steps}"
        return Status.UNKNOWN, f"there is no {STATE}"


class HuggingFace(Tool):
    name = "huggingface"

    def claims(self, directory: str, listing: Listing) -> bool:
        return "runs" in listing.names or self.is_training_folder(directory, listing)

    def is_training_folder(self, directory: str, listing: Listing) -> bool:
        if not listing.names.isdisjoint(_MARKS):
            return True
        if "/runs/" in directory and _DATED_LOG.search(directory):
            return "tfevents" in "/".join(listing.names)
        return "checkpoint-" in "/".join(listing.directories) and bool(_checkpoints(listing))

    def closed_directories(self, listing: Listing) -> Collection[str]:
        # Judged from within, since a folder that is only named `checkpoint-500` may hold runs.
        is_checkpoint = STATE in listing.names and not listing.names.isdisjoint(_OF_A_CHECKPOINT)
        return listing.directories if is_checkpoint else ()

    def heads(self, inner: Sequence[str]) -> Iterable[str]:
        return {os.path.dirname(os.path.dirname(f)) for f in inner if _DATED_LOG.search(f)}

    def find(self, reader: Reader, folder: str, events: EventFolders) -> Output | None:
        listing = reader.listing(folder or None)
        trainings = _trainings(reader, folder, listing)
        logged = as_trainings(_logs(reader, folder, events, is_output=bool(trainings)))
        has_results = ARGUMENTS in listing.names and not listing.names.isdisjoint(_RESULTS)
        if not (trainings or logged or has_results):
            return None  # a model folder, whose arguments come with no record of a training
        states, *others = trainings or [[]]
        own, repeats = list[Log](), [state.folder for each in others for state in each[1:]]
        for logs in logged if trainings else logged[-1:]:
            if not states or (_is_log_of(states[0], logs) and not own):
                own = [*logs]
            elif any(_is_log_of(each[0], logs) for each in others):
                repeats += [name for log in logs for name in log.folders]
        is_only = not others or any(state.folder == folder for state in states)
        output = Output(reader, folder, own, states, is_only, repeats)
        return None if not others and _is_download(output, listing) else output


def _checkpoints(listing: Listing) -> list[str]:
    return [*filter(_CHECKPOINT.fullmatch, listing.directories)]


def _trainings(reader: Reader, folder: str, listing: Listing) -> list[list[State]]:
    """First the one that the folder stands for: that of its own state, or else the latest."""
    places = [folder, *(os.path.join(folder, name) for name in _checkpoints(listing))]
    states = [*filter(None, (read_state(reader, place) for place in places))]
    if not states:
        return []
    # A folder such as `best` may be a copy of a checkpoint.
    inside = {each for each in reader.inner if os.path.dirname(each) == folder}
    copies = filter(None, (read_state(reader, each) for each in sorted(inside.difference(places))))
    found = by_training([*states, *copies])
    found = [each for each in found if any(state.folder in places for state in each)]

    def rank(training: list[State]) -> tuple[bool, float]:
        written = reader.modified_at(training[0].path)
        return any(s.folder == folder for s in training), written.timestamp() if written else 0

    return sorted(found, key=rank, reverse=True)


def _logs(reader: Reader, folder: str, events: EventFolders, *, is_output: bool) -> list[Log]:
    """The Trainer's event folders, in the order written. Only an output folder's may lie anywhere."""
    prefix = os.path.join(folder, "")
    below = [each for each in reader.inner if each.startswith(prefix)]
    if not is_output:
        below = [each for each in below if _DATED_LOG.match(each.removeprefix(prefix))]
    else:
        below = [each for each in below if each.removeprefix(prefix).count("/") < 2]
    if not (below or is_output or _DATED_LOG.search(reader.absolute(folder).rstrip("/"))):
        return []
    logs = filter(None, map(events.log, [folder, *below]))
    return sorted(filter(logged_arguments, logs), key=when_begun)


def _is_log_of(state: State, logs: Sequence[Log]) -> bool:
    """Unless the first losses of the event files contradict the history."""
    for log in logs:
        for tag in ("train/loss", "eval/loss"):
            if (start := log.starts.get(tag)) and start.step <= state.step:
                saved = state.logged(_history_key(tag) or "", start.step)
                is_same = math.isclose(saved or 0, start.value, rel_tol=1e-5)
                return is_same if saved is not None else not math.isfinite(start.value)
    return True


def _is_download(output: Output, listing: Listing) -> bool:
    """Whether its one checkpoint lies among other things, in a folder that it was not saved to."""
    if len(output.states) != 1 or output.states[0].folder == output.folder or output.events:
        return False
    if len(listing.names) == 1 or not listing.names.isdisjoint({ARGUMENTS, *_RESULTS}):
        return False
    saved_to = (as_text(output.arguments.get("output_dir")) or "").replace("\\", "/").rstrip("/")
    here = os.path.basename(output.reader.absolute(output.folder).rstrip("/"))
    return os.path.basename(saved_to) not in ("", ".", here)


def _history_key(tag: str) -> str | None:
    """The Trainer's callback writes `eval_loss` as `eval/loss`, and `loss` as `train/loss`."""
    split, _, key = tag.partition("/")
    if split == "train":
        return None if key == "global_step" else key
    return f"{split}_{key}" if split in ("eval", "test") else tag
