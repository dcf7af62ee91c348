"""The source `tensorboard`."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.curves import CurveFamily
from runlens.model.runs import Reading, Run
from runlens.model.status import Status
from runlens.sources.base import Source
from runlens.sources.curves import read_curves
from runlens.sources.curves.families import recorded_times
from runlens.sources.tensorboard.folders import EVENTS, TRAIN, VALIDATION, EventFolders
from runlens.sources.trainings import is_one_training


class TensorBoardSource(Source):
    name = "tensorboard"
    joins_run_above = True

    def claims(self, directory: str, listing: Listing) -> bool:
        has_splits = TRAIN in listing.names or VALIDATION in listing.names
        return has_splits or self.is_training_folder(directory, listing)

    def is_training_folder(self, directory: str, listing: Listing) -> bool:
        # One search of the joined names is the quick answer for a folder of many thousands.
        return "tfevents" in "/".join(listing.names) and any(map(EVENTS.claims, listing.files))

    def read(self, reader: Reader) -> Reading | None:
        folders = EventFolders(reader)
        log = folders.log("")
        if log is None:
            return None
        family = read_curves(reader, log.files, Status.UNKNOWN)
        hparams = _hparams(family)
        if not (family.curves or hparams or reader.problems) and folders.has_others_below(log):
            return None  # the writer of a search, which logged nothing of its own
        reader.take(filter(None, log.folders))
        run = Run(
            self.name,
            reader.directory,
            Status.UNKNOWN,
            status_detail="event files record no status",
            project=os.path.basename(reader.root.path),
            started_at=min(recorded_times([family], "first_time"), default=None),
            last_activity_at=max(recorded_times([family], "last_time"), default=None),
            config=hparams or None,
            curves=[family],
        )
        return Reading([run])

    def enrich(self, reader: Reader, run: Run) -> Run:
        if run.address != reader.directory or not run.has_directory:
            return run
        folders = EventFolders(reader)
        logs = folders.logs()
        if not is_one_training(logs):
            logs = [own] if (own := folders.log("")) else []
        if run.source == "ray" and any(family.curves for family in run.curves):
            # Ray's own event file repeats its results, under other names.
            logs = [log for log in logs if log.folders[0]]
        # A trainer's source has read its own event files, or left out those that repeat others.
        read = {name for family in run.curves for name in family.progress}
        logs = [
            log
            for log in logs
            if log.folders[0] not in reader.taken and read.isdisjoint(f.path for f in log.files)
        ]
        if not logs:
            return run
        reader.take(folder for log in logs for folder in log.folders if folder)
        files = [file for log in logs for file in log.files]
        family = read_curves(reader, files, run.status, after=run.curves)
        run = replace(run, curves=[*run.curves, family])
        if not run.config and (hparams := _hparams(family)):
            run = replace(run, more_params={**hparams, **(run.more_params or {})})
        if run.finished_at is None:
            active = [*recorded_times([family], "last_time"), *filter(None, [run.last_activity_at])]
            run = replace(run, last_activity_at=max(active, default=None))
        return run


def _hparams(family: CurveFamily) -> dict[str, Any]:
    return {k: v for facts in family.facts.values() for k, v in facts.get("hparams", {}).items()}
