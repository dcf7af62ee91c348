"""What each trainer's module gives: a way to find a training in a folder, and to read it."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.natural import natural_key
from runlens.model.runs import Artifact, Run
from runlens.sources.curves import CurveFile, read_curves
from runlens.sources.curves.families import file_name, recorded_times
from runlens.sources.tensorboard.folders import EventFolders
from runlens.sources.trainings import Log

_MOST_WEIGHTS = 20


@dataclass
class Training(ABC):
    """One tool's record of one training. Folders are relative to the unit's, which is ""."""

    reader: Reader
    folder: str
    events: Sequence[Log]  # the event files that the tool wrote for it

    @property
    def folders(self) -> list[str]:
        """All that are accounted for by it."""
        return [self.folder, *(folder for log in self.events for folder in log.folders)]

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @abstractmethod
    def described(self, run: Run) -> Run:
        """A blank `run` filled in. It has the status and curves of the run that this is a part of."""

    def event_files(self) -> list[CurveFile]:
        return [file for log in self.events for file in log.files]

    def weights(self, folder: str, endings: tuple[str, ...]) -> list[Artifact]:
        names = (n for n in self.reader.listing(self.path(folder)).files if n.endswith(endings))
        latest = sorted(names, key=natural_key)[-_MOST_WEIGHTS:]
        return [self.reader.artifact("checkpoint", self.path(f"{folder}/{n}")) for n in latest]


class Tool(ABC):
    name: str
    trains = True  # False for a logger, which any trainer may use

    @abstractmethod
    def claims(self, directory: str, listing: Listing) -> bool:
        """By names alone."""

    def is_training_folder(self, directory: str, listing: Listing) -> bool:
        return True

    def closed_directories(self, listing: Listing) -> Collection[str]:
        return ()

    def heads(self, inner: Sequence[str]) -> Iterable[str]:
        """Folders that may hold a training though they are not among the `inner` ones."""
        return ()

    @abstractmethod
    def find(self, reader: Reader, folder: str, events: EventFolders) -> Training | None:
        """In a folder that it claims. None if the files are a stranger's."""

    def are_one(self, trainings: Sequence[Training]) -> bool:
        return len(trainings) < 2

    def described(self, trainings: Sequence[Training], run: Run) -> Run:
        """Of those that `are_one`."""
        return trainings[0].described(run)


def with_files(reader: Reader, run: Run, files: Sequence[CurveFile]) -> Run:
    """Adds the curves that the run lacks, from those of the files that it has not read."""
    read = {name for family in run.curves for name in family.progress}
    files = [file for file in files if file_name(reader, file.path) not in read]
    if not files:
        return run
    family = read_curves(reader, files, run.status, after=run.curves)
    return replace(run, curves=[*run.curves, family])


def with_times(reader: Reader, run: Run, paths: Sequence[str], family_from: int) -> Run:
    """The times that its own curves record, or else a guess from the mtimes of these files."""
    families = run.curves[family_from:]
    if firsts := recorded_times(families, "first_time"):
        last = max(recorded_times(families, "last_time"), default=None)
        return replace(run, started_at=min(firsts), last_activity_at=last)
    written = [*filter(None, map(reader.modified_at, paths))]
    return replace(
        run,
        started_at=min(written, default=None),
        start_is_guess=bool(written),
        last_activity_at=max(written, default=None),
    )
