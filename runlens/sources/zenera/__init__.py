"""The source for zenera's `zen meta finetune`.

A tuning's folder is read as a whole, and gives a run for the tuning and for each of its cases,
tries and applies.
"""

from __future__ import annotations

import os
from collections.abc import Collection

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading
from runlens.sources.base import Source
from runlens.sources.zenera import runs
from runlens.sources.zenera.loading import load_tuning

_FOLDER, _OLD_FOLDER = "finetune", ".finetune"
_OWN_FOLDERS = ("cases", "applies", "systems", "memories")


class ZeneraSource(Source):
    name = runs.SOURCE

    def claims(self, directory: str, listing: Listing) -> bool:
        if "loop.json" not in listing.names and "cases" not in listing.names:
            return False
        is_named = os.path.basename(directory) in (_FOLDER, _OLD_FOLDER)
        return is_named or {"loop.json", "cases"} <= listing.names

    def closed_directories(self, listing: Listing) -> Collection[str]:
        # Without one of zenera's own files, `finetune/cases` may belong to another tool and hold
        # its runs, so the walk must still enter it.
        return () if listing.names.isdisjoint(("loop.json", "events.jsonl")) else _OWN_FOLDERS

    def read(self, reader: Reader) -> Reading | None:
        project, name = os.path.split(reader.directory)
        if name == _OLD_FOLDER and reader.exists(f"{project}/{_FOLDER}"):
            return Reading()
        tuning = load_tuning(reader)
        if not (reader.exists("loop.json") or any(case.tries for case in tuning.cases)):
            return None
        return Reading(list(runs.build_runs(reader, tuning)))
