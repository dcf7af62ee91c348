"""flexlock as a `Source`."""

from __future__ import annotations

from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading
from runlens.sources.base import Source
from runlens.sources.differences import Shown
from runlens.sources.flexlock import layout, why
from runlens.sources.flexlock.directory import read_directory
from runlens.sources.flexlock.queued import read_queued
from runlens.sources.flexlock.tags import read_tags

_RUN_FILES = frozenset({layout.LOCK, layout.MARKER, layout.TASK_DB, layout.COMPLETE, layout.ERROR})


class FlexlockSource(Source):
    name = layout.SOURCE
    ignored_directories = frozenset({".flexlock"})
    own_databases = frozenset({layout.TASK_DB})

    def claims(self, directory: str, listing: Listing) -> bool:
        return not _RUN_FILES.isdisjoint(listing.names)

    def read(self, reader: Reader) -> Reading:
        return read_directory(reader)

    def read_part(self, reader: Reader, part: str) -> Reading:
        return read_queued(reader, part)

    def read_side_unit(self, reader: Reader) -> Reading:
        return Reading(tags=read_tags(reader))

    def differences(self, a: Shown, b: Shown) -> dict[str, list[str]]:
        return why.differences(a, b)

    def commits_between(self, a: Shown, b: Shown) -> dict[str, dict[str, Any]]:
        return why.commits_between(a, b)
