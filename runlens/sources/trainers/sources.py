"""The sources `huggingface`, `lightning`, `ultralytics` and `dvclive`."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading, Run
from runlens.model.status import Status
from runlens.sources.base import Source
from runlens.sources.tensorboard.folders import EventFolders
from runlens.sources.tensorboard.source import TensorBoardSource
from runlens.sources.trainers.base import Training
from runlens.sources.trainers.survey import TOOLS, find, trainings_of_the_run

_OWN, _FOUND = "own training", "trainings"


class TrainerSource(Source):
    joins_run_above = True

    def __init__(self) -> None:
        self._tool = TOOLS[self.name]

    def claims(self, directory: str, listing: Listing) -> bool:
        return self._tool.claims(directory, listing)

    def is_training_folder(self, directory: str, listing: Listing) -> bool:
        return self._tool.is_training_folder(directory, listing)

    def closed_directories(self, listing: Listing) -> Collection[str]:
        return self._tool.closed_directories(listing)

    def recognises(self, reader: Reader) -> bool:
        with reader.optional(report=False):
            return self._tool.find(reader, "", EventFolders(reader)) is not None

    def read(self, reader: Reader) -> Reading | None:
        training = find(reader, self._tool, "", EventFolders(reader))
        if training is None:
            return None
        reader.notes[_OWN] = {self.name: training}
        project = os.path.basename(reader.root.path)
        blank = Run(self.name, reader.directory, Status.UNKNOWN, project=project)
        return Reading([self._described(reader, [training], blank)])

    def enrich(self, reader: Reader, run: Run) -> Run:
        # A folder of event files is itself only a log, and holds no other training.
        is_log = run.source == TensorBoardSource.name
        if run.address != reader.directory or not run.has_directory or is_log:
            return run
        # The first of these sources to be asked surveys the folder for them all.
        if _FOUND not in reader.notes:
            reader.notes[_FOUND] = trainings_of_the_run(reader, reader.notes.get(_OWN, {}))
        if not (trainings := reader.notes[_FOUND].get(self.name)):
            return run
        blank = Run(self.name, run.address, run.status, curves=run.curves)
        return _with_part(run, self._described(reader, trainings, blank))

    def _described(self, reader: Reader, trainings: Sequence[Training], blank: Run) -> Run:
        reader.take(folder for training in trainings for folder in training.folders if folder)
        return self._tool.described(trainings, blank)


class HuggingFaceSource(TrainerSource):
    name = "huggingface"


class LightningSource(TrainerSource):
    name = "lightning"


class UltralyticsSource(TrainerSource):
    name = "ultralytics"


class DvcLiveSource(TrainerSource):
    name = "dvclive"


def _with_part(run: Run, part: Run) -> Run:
    """The run with what it lacks of a training inside it."""
    config = {k: v for k, v in (part.config or {}).items() if k not in part.bookkeeping}
    params = {**(part.more_params or {}), **config}
    # A key that the run has as a mapping is not to be given a value as well, nor the reverse.
    params = {key: value for key, value in params.items() if key not in (run.config or {})}
    # A result would take the bare key from a curve that the run had.
    own_curves = {curve.key for family in run.curves for curve in family.curves}
    results = {k: v for k, v in (part.results or {}).items() if k not in own_curves}
    listed = {artifact.path for artifact in run.artifacts}
    run = replace(
        run,
        label=run.label or part.label,
        more_params={**params, **(run.more_params or {})} or None,
        results={**results, **(run.results or {})} or run.results,
        curves=part.curves,
        artifacts=[*run.artifacts, *(each for each in part.artifacts if each.path not in listed)],
    )
    if run.status is Status.UNKNOWN and part.status is Status.COMPLETE:
        run = replace(run, status=part.status, status_detail=part.status_detail)
        run = replace(run, duration_s=run.duration_s or part.duration_s)
    if run.finished_at is None:
        active = filter(None, [run.last_activity_at, part.last_activity_at])
        run = replace(run, last_activity_at=max(active, default=None))
    return run
