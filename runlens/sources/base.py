"""What a producer's module gives the core."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.files.stores import Store
from runlens.model.curves import AS_LOGGED
from runlens.model.runs import Reading, Run
from runlens.sources.catalog import Card
from runlens.sources.differences import Shown, config_differences

if TYPE_CHECKING:
    from runlens.sources.parsers.base import Cursor, Parser


class Source(ABC):
    """Turns one producer's files into runs, touching the disk only through the reader."""

    name: str
    # Raise it when the same files should give other runs: what it claims is read again. A built-in
    # source has its version in catalog.py.
    version: int
    ignored_directories: frozenset[str] = frozenset()  # never entered, wherever they are
    own_databases: frozenset[str] = frozenset()  # names of SQLite files that are no stores of runs
    # Whether what it reads may be a part of a run in a folder above, as a trainer's logs are. Such a
    # source is also asked to read or enrich any claimed directory that has `reader.inner` folders.
    joins_run_above = False

    @abstractmethod
    def claims(self, directory: str, listing: Listing) -> bool:
        """Whether the directory may be a unit of this source, judged by names alone."""

    def is_training_folder(self, directory: str, listing: Listing) -> bool:
        """With `joins_run_above`: whether to offer a directory that it claims to the runs above."""
        return True

    def tells_of_parent(self, listing: Listing) -> bool:
        """Whether these names, in a subfolder, may change what `claims` says of the folder above."""
        return False

    def recognises(self, reader: Reader) -> bool:
        """With `joins_run_above`: whether a directory that a run above took is truly this source's.

        If so, no later source may make a run of it.
        """
        return False

    def closed_directories(self, listing: Listing) -> Collection[str]:
        """The subfolders of a claimed directory that the walk must not enter."""
        return ()

    @abstractmethod
    def read(self, reader: Reader) -> Reading | None:
        """The unit at `reader.directory`. None passes it to the next source that claims it."""

    def enrich(self, reader: Reader, run: Run) -> Run:
        """Adds to a run that an earlier source read from a directory that this one claims too."""
        return run

    def read_part(self, reader: Reader, part: str) -> Reading:
        """One of the `parts` that `read` gave for `reader.directory`."""
        return Reading()

    def read_side_unit(self, reader: Reader) -> Reading:
        """One of the `side_units` that `read` gave, which is `reader.directory`."""
        return Reading()

    def differences(self, a: Shown, b: Shown) -> dict[str, list[str]]:
        """For `why`: lines on how one of its runs differs from any other, by section.

        For each of `git`, `data` and `env` that it leaves out, the runs' inputs are compared.
        """
        return {"config": list(config_differences(a.run["config"], b.run["config"]))}

    def commits_between(self, a: Shown, b: Shown) -> dict[str, dict[str, Any]]:
        """For `why`: the history between the two runs' code, by repository."""
        return {}


class StoreSource(Source):
    """A source that also reads runs from SQLite files, whoever owns the directory they lie in."""

    store_tables: frozenset[str]  # a file that has all of these is its store

    @abstractmethod
    def survey(self, store: Store) -> Iterator[tuple[str, object]]:
        """A key for each run, with plain values that change whenever the run does."""

    @abstractmethod
    def read_stored(self, reader: Reader, store: Store, key: str) -> Run | None:
        """The run of a key that `survey` gave, or None if it has gone since."""


class CurveFormat(ABC):
    """One kind of file of curves. If it is registered, it is read in a run of any source."""

    name: str
    version: int  # raise it when the same file should give other curves
    rule: str = AS_LOGGED

    def claims(self, name: str) -> bool:
        """Whether a file of this name is in this format."""
        return False

    @abstractmethod
    def parser(self, cursor: Cursor) -> Parser:
        """Import the parser here, so that a sync that meets no such file does not load numpy."""


def card_of(reader: object) -> Card:
    """Raises TypeError if it is no sound reader."""
    if not isinstance(reader, Source | CurveFormat):
        raise TypeError("its entry point must name a subclass of runlens.plugin.Source")
    if not (isinstance(reader.name, str) and reader.name and isinstance(reader.version, int)):
        raise TypeError("its `name` must be a text, and its `version` an integer")
    joins = isinstance(reader, Source) and bool(reader.joins_run_above)
    return Card(reader.name, reader.version, "", joins, isinstance(reader, StoreSource))
