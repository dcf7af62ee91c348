"""pi-subagent 0.4: a run for each run directory, in the v2 layout or the v1."""

from __future__ import annotations

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading
from runlens.sources.base import Source
from runlens.sources.pi_subagent import files
from runlens.sources.pi_subagent.run import build_run

_MARKS = frozenset({files.RECORD, files.ATTEMPTS, files.FIRST_TASK})


class PiSubagentSource(Source):
    name = files.SOURCE

    def claims(self, directory: str, listing: Listing) -> bool:
        # pi-subagent's run.lock holds only a pid and a time. Claiming a directory that has one
        # keeps flexlock from reading it as a damaged record.
        return not _MARKS.isdisjoint(listing.names) or (
            files.DEFAULT_RUNS in directory and "run.lock" in listing.names
        )

    def read(self, reader: Reader) -> Reading | None:
        found = files.RunFiles.load(reader)
        if found.record or found.result_of(None) or reader.problems:
            return Reading([build_run(found)]) if found.is_ours() else None
        return Reading() if files.DEFAULT_RUNS in reader.directory else None
