"""Builds a `Run` from a flexlock record and its outcome."""

from __future__ import annotations

import os
from typing import Any

from runlens.files.reader import Reader
from runlens.model.blocks import Text
from runlens.model.runs import Edge, Input, Run, path_alias
from runlens.model.times import read_time
from runlens.model.values import as_mapping, as_text
from runlens.sources.flexlock import layout
from runlens.sources.flexlock.layout import Place, Record
from runlens.sources.flexlock.lineage import aliases_of, upstream_edges
from runlens.sources.flexlock.outcome import Outcome, exception_of

_MOST_REMEMBERED = 5000


def build_run(
    reader: Reader,
    address: str,
    place: Place,
    record: Record,
    outcome: Outcome,
    *,
    master: str | None = None,
    task_counts: dict[str, int] | None = None,
    **fields: Any,
) -> Run:
    """`fields` are set on the run as they are, and win over what the record says."""
    config = layout.config_of(record)
    timestamp = as_text(record.get("timestamp"))
    directory = address if fields.get("has_directory", True) else None
    edges = [] if layout.is_stub(record) else upstream_edges(reader, place, record)
    if master and master != address:
        edges.append(Edge("sweep_item", master, [path_alias(master)]))
    error_type, error_message = exception_of(outcome.error) if outcome.error else (None, None)
    error_type, error_message = outcome.death or (error_type, error_message)
    traceback = as_text((outcome.error or {}).get("traceback"))
    defaults: dict[str, Any] = {
        "native_status": outcome.native.value,
        "status_detail": outcome.detail,
        "unsettled": outcome.unsettled,
        "project": place.project(reader.root.path),
        "started_at": read_time(timestamp, reader.root.zone),
        "finished_at": outcome.finished_at,
        "version": timestamp,
        "target": as_text(config.get("_target_")),
        "note": as_text(record.get("note")),
        "node": as_text((outcome.error or {}).get("node")),
        "fingerprint": as_text(record.get("fingerprint")),
        "error_type": error_type,
        "error_message": error_message,
        "config": config,
        "bookkeeping": layout.BOOKKEEPING,
        "details": _details(record, outcome, task_counts),
        "sections": [Text("Traceback", traceback, "traceback")] if traceback else (),
        "edges": edges,
        "inputs": _inputs(record),
        "aliases": aliases_of(reader.root.path, directory, record),
    }
    return Run(layout.SOURCE, address, outcome.status, **(defaults | fields))


def _details(record: Record, outcome: Outcome, task_counts: dict[str, int] | None) -> Record:
    """The keys of flexlock's `show` that no column holds, and two more that `why` needs."""
    preset = as_mapping(layout.config_of(record).get("_preset_"))
    return {
        "timestamp": record.get("timestamp"),
        "preset": preset if preset.get("defaults") else None,
        "error": outcome.error,
        "repos": as_mapping(record.get("repos")),
        "source_scope": record.get("source_scope"),
        "data": as_mapping(record.get("data")),
        "env": record.get("env"),
        "tasks": task_counts,
        # Few runs have any, and `show` fills in the empty one.
        **({"code_drift": drift} if (drift := _code_drift(record)) else {}),
    }


def _code_drift(record: Record) -> dict[str, list[str]]:
    """By repository, the files that the run loaded although they had changed since its snapshot."""
    return {
        repo: [str(file) for file in (files if isinstance(files, list) else [files])]
        for repo, files in as_mapping(record.get("code_drift")).items()
        if files
    }


def _inputs(record: Record) -> list[Input]:
    # flexlock makes a new commit for each run, even of the same code. The tree's hash changes only
    # with the code, so that is what identifies it.
    inputs = [
        Input("code", name, as_text(as_mapping(repo).get("tree")))
        for name, repo in as_mapping(record.get("repos")).items()
    ]
    tracked = as_mapping(layout.config_of(record).get("_snapshot_"))
    for kind in ("data", "env"):
        inputs += [
            Input(kind, name, as_text(digest), as_text(as_mapping(tracked.get(kind)).get(name)))
            for name, digest in as_mapping(record.get(kind)).items()
        ]
    return inputs


def tag_homes(reader: Reader, place: Place, record: Record) -> list[str]:
    """Directories whose git repository may hold this run's tags."""
    homes = [reader.root.path]
    if home := place.working_directory or _repository_above(reader, os.path.dirname(place.real)):
        homes.append(home)
    if not _repository_above(reader, os.path.dirname(place.real)):
        # The results lie outside any repository, as on a scratch disk, so only the paths in the
        # record can lead to the code.
        scopes = as_mapping(record.get("source_scope")) or as_mapping(record.get("repos"))
        paths = (as_mapping(scope).get("path") for scope in scopes.values())
        homes += [reader.root.mapped(p) for p in paths if isinstance(p, str) and os.path.isabs(p)]
    return [home for home in homes if "\0" not in home]


def _repository_above(reader: Reader, directory: str) -> str | None:
    # This looks at the disk without stamping it. It only suggests where tags may be, and
    # `read_tags` stamps everything that it then reads there.
    known: dict[str, str | None] = reader.session.memo.setdefault("repositories", {})
    if directory in known:
        return known[directory]
    parent = os.path.dirname(directory)
    if os.path.exists(f"{directory}/.git"):
        found: str | None = directory
    else:
        found = _repository_above(reader, parent) if parent != directory else None
    if len(known) >= _MOST_REMEMBERED:  # each run may have a parent folder of its own
        known.clear()
    known[directory] = found
    return found
