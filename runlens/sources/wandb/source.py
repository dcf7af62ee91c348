"""The source `wandb`.

A resume and a sweep span folders, so the `wandb/` that holds them is the unit that sorts them into
runs. Each run is then a part of it, and is read again only when its own files change.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection
from urllib.parse import quote

from runlens.files.listing import Listing, glob_test
from runlens.files.reader import Reader
from runlens.model.runs import Reading
from runlens.sources.base import Source
from runlens.sources.wandb.folders import (
    RUN_FOLDER,
    SWEEP_PREFIX,
    drawn_by_sweeps,
    joined_runs,
    launch_in,
    run_files,
)

_LATEST = "latest-run"
_RESUMED = "resumed"
_LONGEST_SWEEP_ID = 200
_SAVED = frozenset({"config.yaml", "wandb-summary.json", "wandb-metadata.json"})


class WandbSource(Source):
    name = "wandb"

    def claims(self, directory: str, listing: Listing) -> bool:
        return _holds_runs(directory, listing) or _is_run(directory, listing)

    def closed_directories(self, listing: Listing) -> Collection[str]:
        if runs := _run_folders(listing):
            return [*runs, _LATEST, *(n for n in listing.directories if n.startswith(SWEEP_PREFIX))]
        return ("files", "logs", "tmp")

    def read(self, reader: Reader) -> Reading | None:
        from runlens.sources.wandb.runs import read_run
        from runlens.sources.wandb.sweeps import sweep_master

        listing = reader.listing()
        if not _holds_runs(reader.directory, listing):
            if not run_files(listing) and _SAVED.isdisjoint(reader.listing("files").names):
                return None
            return Reading([read_run(reader, [launch_in(reader, reader.directory)])])
        drawn, sweeps, parts = drawn_by_sweeps(reader), defaultdict(list), []
        for run in joined_runs(reader, _wanted_folders(reader)):
            first = run.each[0]
            recorded = run.sweep_id or drawn.get(first.run_id, "")
            # The id becomes a part of a path, and a file may hold anything in its place.
            sweep_id = quote(recorded, "", errors="replace")[:_LONGEST_SWEEP_ID]
            if sweep_id:
                sweeps[sweep_id].append(run)
            resumed = _RESUMED if len(run.each) > 1 else ""
            parts.append(f"{os.path.basename(first.folder)}/{sweep_id}/{resumed}")
        return Reading([sweep_master(reader, *sweep) for sweep in sweeps.items()], parts)

    def read_part(self, reader: Reader, part: str) -> Reading:
        from runlens.sources.wandb.runs import read_run
        from runlens.sources.wandb.sweeps import as_task

        name, sweep_id, resumed = part.split("/")
        launches = [first := launch_in(reader, reader.absolute(name))]
        if resumed:
            alike = [each for each in _wanted_folders(reader) if first.run_id in each]
            runs = joined_runs(reader, {name, *alike})
            launches = next((run.each for run in runs if run.each[0] == first), launches)
        run = read_run(reader, launches)
        return Reading([as_task(reader, run, sweep_id) if sweep_id else run])


def _run_folders(listing: Listing) -> list[str]:
    return [*filter(RUN_FOLDER.fullmatch, listing.directories)]


def _wanted_folders(reader: Reader) -> list[str]:
    is_excluded = glob_test(reader.root.exclude)
    own_name = reader.directory.removeprefix(reader.root.path).lstrip("/")
    return [name for name in _run_folders(reader.listing()) if not is_excluded(own_name, name)]


def _holds_runs(directory: str, listing: Listing) -> bool:
    """W&B's own folder under any name, or one into which offline runs were gathered."""
    folders = listing.directories
    if not folders:
        return False
    is_own = _LATEST in listing.names or directory.endswith(("/wandb", "/.wandb"))
    is_gathered = folders[0].startswith("offline-run-") and len(folders) == len(listing.names)
    return (is_own or is_gathered) and any(map(RUN_FOLDER.fullmatch, folders))


def _is_run(directory: str, listing: Listing) -> bool:
    """A run's folder that was moved out, renamed, or given as the root."""
    if "run-" in directory and RUN_FOLDER.fullmatch(os.path.basename(directory)):
        return "files" in listing.names or bool(run_files(listing))
    return "files" in listing.names and bool(run_files(listing))
