"""okstra 0.186 and 0.187: a run for each row of a home's index. The format is partly inferred."""

from __future__ import annotations

import os

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading
from runlens.sources.base import Source
from runlens.sources.okstra import home
from runlens.sources.okstra.runs import build_runs


class OkstraSource(Source):
    name = home.SOURCE

    def claims(self, directory: str, listing: Listing) -> bool:
        marks = (*home.INDEX_FILES, *(home.FOLDERS if _is_named_home(directory) else ()))
        return not listing.names.isdisjoint(marks)

    def read(self, reader: Reader) -> Reading | None:
        rows, projects = home.read_rows(reader), home.read_projects(reader)
        if not (rows or projects or reader.problems or _is_named_home(reader.directory)):
            return None
        return Reading(build_runs(reader, rows, projects), projects=projects)


def _is_named_home(directory: str) -> bool:
    return os.path.basename(directory) == ".okstra"
