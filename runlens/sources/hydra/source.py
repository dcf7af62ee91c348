"""Reads a Hydra job or sweep into a run."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.blocks import Fields
from runlens.model.runs import Edge, Reading, Run, Task, path_alias
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_text, flatten
from runlens.sources.base import Source
from runlens.sources.hydra import folders
from runlens.sources.hydra.folders import SEARCH_RESULTS, SUBMITIT, SWEEP_CONFIG, USUAL_FOLDER
from runlens.sources.hydra.outcome import notes_on_old_results, submitit_logs, with_outcome
from runlens.sources.hydra.references import resolve_config

_RESULTS = ("metrics.json", "results.json")  # if both have a key, the later file's value is used
_DATED = re.compile(r".*/(\d{4}-\d\d-\d\d)[/_](\d\d)-(\d\d)-(\d\d)(?:/|$)", re.S)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")

Record = dict[str, Any]


class HydraSource(Source):
    name = "hydra"
    ignored_directories = frozenset({SUBMITIT})

    def claims(self, directory: str, listing: Listing) -> bool:
        return (
            USUAL_FOLDER in listing.names
            or folders.may_be_sweep(directory, listing)
            or folders.holds_settings(listing)
            or folders.other_settings_folder(directory, listing, os.path.exists) is not None
        )

    def tells_of_parent(self, listing: Listing) -> bool:
        return folders.holds_settings(listing)

    def closed_directories(self, listing: Listing) -> Collection[str]:
        return (USUAL_FOLDER,)

    def read(self, reader: Reader) -> Reading | None:
        folder = folders.settings_folder(reader, reader.directory)
        run = self._job(reader, folder) if folder else self._sweep(reader)
        return Reading([run]) if run else None

    def _job(self, reader: Reader, folder: str) -> Run | None:
        config_file = _inside(folder, "config.yaml")
        config = folders.read_config(reader, config_file)
        settings = folders.read_settings(reader, _inside(folder, "hydra.yaml"))
        if config is None and not settings and not reader.problems:
            return None
        if folder != USUAL_FOLDER and "runtime" not in settings and not reader.problems:
            return None  # a project's own configs, which happen to have these names
        resolved = resolve_config(config or {}, settings)
        run = replace(
            self._run(reader, settings, config or {}, config_file),
            resolved_config=resolved.config,
            derivations=resolved.derivations,
            target=as_text((resolved.config or config or {}).get("_target_")),
            notes=notes_on_old_results(reader, config_file),
        )
        return _as_job(reader, run, folder, settings)

    def _sweep(self, reader: Reader) -> Run | None:
        record = as_mapping(reader.yaml(SWEEP_CONFIG, bare_exponents=True))
        settings = as_mapping(record.get("hydra"))
        has_own_config = "runtime" in settings or bool(reader.problems)
        if not (has_own_config or folders.may_be_sweep(reader.directory, reader.listing())):
            return None
        with reader.optional(report=False):
            jobs = folders.jobs_of(reader)
        if has_own_config:
            overrides = as_list(as_mapping(settings.get("overrides")).get("task"))
            base = {key: value for key, value in record.items() if key != "hydra"}
            run = _described(self._run(reader, settings, base, SWEEP_CONFIG), settings, overrides)
            # No job ran with the base config as it stands, so none of its keys become params.
            run = replace(run, bookkeeping=frozenset(base))
        elif (from_job := self._sweep_by_its_job(reader, jobs)) is None:
            return None
        else:
            run = from_job
        tasks = [Task(job, Status.UNKNOWN) for job in jobs]
        return _with_search_results(reader, replace(run, kind="sweep_master", tasks=tasks))

    def _sweep_by_its_job(self, reader: Reader, jobs: dict[str, str]) -> Run | None:
        """Only the basic sweeper saves settings of its own. For another, a job's stand in."""
        for job in list(jobs)[:3]:
            config_file = _inside(f"{job}/{jobs[job]}", "config.yaml")
            with reader.optional(report=False):
                config = folders.read_config(reader, config_file) or {}
                settings = folders.read_settings(
                    reader, _inside(f"{job}/{jobs[job]}", "hydra.yaml")
                )
            if folders.sweep_of(reader, reader.absolute(job), config, settings) == reader.directory:
                run = self._run(reader, settings, {}, config_file)
                runtime = as_mapping(settings.get("runtime")) | {"choices": None}
                return _described(run, settings | {"runtime": runtime}, [])
        return None

    def _run(self, reader: Reader, settings: Record, config: Record, written_first: str) -> Run:
        results: Record = {}
        # The application writes these files, and may be halfway through, so a bad one must not hold
        # back the run.
        with reader.optional():
            for name in _RESULTS:
                results |= as_mapping(reader.json(name))
        logs = [name for name in reader.listing().files if name.endswith(".log")]
        cwd = _recorded_path(settings, "cwd") or reader.root.path
        named_time = _named_time(reader, settings)
        return Run(
            self.name,
            reader.directory,
            Status.UNKNOWN,
            status_detail="Hydra records no status",
            project=PurePosixPath(cwd).name,
            started_at=named_time or reader.modified_at(written_first),
            start_is_guess=named_time is None,
            last_activity_at=reader.newest_write(),
            target=as_text(config.get("_target_")),
            config=config,
            results=results or None,
            artifacts=[reader.artifact("log", name, log_base=reader.directory) for name in logs],
        )

    def enrich(self, reader: Reader, run: Run) -> Run:
        if run.address != reader.directory:
            return run
        with reader.optional():
            if (folder := folders.settings_folder(reader, reader.directory)) is None:
                return run
            settings = folders.read_settings(reader, _inside(folder, "hydra.yaml"))
        return _as_job(reader, run, folder, settings)


def _inside(folder: str, name: str) -> str:
    return os.path.normpath(f"{folder}/{name}")


def _as_job(reader: Reader, run: Run, folder: str, settings: Record) -> Run:
    """The run with what Hydra's files add: overrides, config choices, its sweep and its outcome."""
    with reader.optional():
        overrides = as_list(reader.yaml(_inside(folder, "overrides.yaml"), bare_exponents=True))
    run = _described(run, settings, overrides)
    if choices := _choices(settings):
        run = replace(run, more_params={"hydra": {"choices": choices}, **(run.more_params or {})})
    sweep = None
    if run.kind == "run":
        sweep = folders.sweep_of(reader, reader.directory, dict(run.config or {}), settings)
    launched = submitit_logs(settings, sweep)
    if run.status is Status.UNKNOWN:
        run = with_outcome(reader, run, _inside(folder, "config.yaml"), launched)
        # The time in a sweep's name is when the sweep began, which may be long before this job did.
        if run.finished_at and run.source == HydraSource.name and (sweep or run.start_is_guess):
            run = replace(run, duration_s=math.nan)
    if sweep is None:
        return run
    job = os.path.relpath(reader.directory, sweep)
    logs = (reader.artifact(stream, path, log_base=sweep) for stream, path in launched.items())
    return replace(
        run,
        kind="sweep_task",
        task_id=job,
        native_id=run.native_id or as_text(as_mapping(settings.get("job")).get("id")),
        stands_for=f"{sweep}#{job}",
        edges=[*run.edges, Edge("sweep_item", sweep, [path_alias(sweep)])],
        artifacts=[*run.artifacts, *(log for log in logs if log.bytes is not None)],
    )


def _with_search_results(reader: Reader, sweep: Run) -> Run:
    """The best value is one job's, so it is shown, and is not a metric of the sweep."""
    with reader.optional():
        found = as_mapping(reader.yaml(SEARCH_RESULTS, bare_exponents=True))
    if not found:
        return sweep
    return replace(
        sweep,
        status=Status.COMPLETE,
        status_detail=f"{SEARCH_RESULTS} is written when the search ends",
        details={**sweep.details, "search": found},
        sections=[*sweep.sections, Fields("Search", list(flatten(found).items()))],
    )


def _choices(settings: Record) -> Record:
    """The option of each config group, less Hydra's own groups."""
    chosen = as_mapping(as_mapping(settings.get("runtime")).get("choices"))
    return {group: option for group, option in chosen.items() if not group.startswith("hydra/")}


def _described(run: Run, settings: Record, overrides: list[Any]) -> Run:
    job, runtime = as_mapping(settings.get("job")), as_mapping(settings.get("runtime"))
    facts = {
        "overrides": overrides,
        "choices": _choices(settings),
        "job_name": job.get("name"),
        "config_name": job.get("config_name"),
        "cwd": runtime.get("cwd"),
        "hydra_version": runtime.get("version"),
    }
    shown = Fields("Hydra", [(key, value or None) for key, value in facts.items()])
    return replace(run, details={**facts, **run.details}, sections=[*run.sections, shown])


def _recorded_path(settings: Record, name: str) -> str:
    """A path of the machine that ran the job, with `/` between its parts even from Windows."""
    path = as_text(as_mapping(settings.get("runtime")).get(name)) or ""
    return "/" + PureWindowsPath(path).as_posix() if _WINDOWS_PATH.match(path) else path


def _named_time(reader: Reader, settings: Record) -> datetime | None:
    """The start time in the directory's name, if it has one.

    It is preferred to an mtime, which changes when the directory is copied.
    """
    recorded = _recorded_path(settings, "output_dir")
    named = _DATED.match(recorded if recorded.startswith("/") else reader.directory)
    return named and read_time("{}T{}:{}:{}".format(*named.groups()), reader.root.zone)
