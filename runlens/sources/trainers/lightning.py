"""Lightning: a logger's version folder, whatever it is called."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runlens.files.limits import BadInputError
from runlens.files.listing import Listing, is_within
from runlens.files.reader import Reader
from runlens.files.text import decode
from runlens.files.yaml_objects import parse_objects
from runlens.model.runs import Run
from runlens.model.values import as_mapping
from runlens.sources.curves import CurveFile
from runlens.sources.curves.formats import CsvCurves, JsonLinesCurves
from runlens.sources.tensorboard.folders import EventFolders
from runlens.sources.trainers.base import Tool, Training, with_files, with_times
from runlens.sources.trainings import Log, disagree, is_one_training

_HPARAMS, _CLI_CONFIG, _CHECKPOINTS = "hparams.yaml", "config.yaml", "checkpoints"
_FORMATS = {"metrics.csv": CsvCurves(), "metrics.jsonl": JsonLinesCurves()}
_MARKS = frozenset({_HPARAMS, _CHECKPOINTS, *_FORMATS})
_DEFAULT_PLACE = re.compile(r"/(?:version_[0-9]+|lightning_logs/[^/]+)$")


@dataclass
class Version(Training):
    table: Log

    @cached_property
    def hparams(self) -> dict[str, Any]:
        return self.reader.parsed(self.path(_HPARAMS), _settings) or {}

    @property
    def logs(self) -> list[Log]:
        return [log for log in (self.table, *self.events) if log.starts]

    def described(self, run: Run) -> Run:
        return Lightning().described([self], run)


class Lightning(Tool):
    name = "lightning"

    def claims(self, directory: str, listing: Listing) -> bool:
        names = listing.names
        if names.isdisjoint(_MARKS):
            return False
        has_table = not names.isdisjoint(_FORMATS)
        if _HPARAMS in names and (has_table or "tfevents" in "/".join(names)):
            return True
        has_two = _CHECKPOINTS in names and (has_table or _HPARAMS in names)
        return has_two or bool(_DEFAULT_PLACE.search(directory))

    def find(self, reader: Reader, folder: str, events: EventFolders) -> Version | None:
        names = reader.listing(folder or None).names
        files = [CurveFile(os.path.join(folder, n), f) for n, f in _FORMATS.items() if n in names]
        log = events.log(folder)
        version = Version(reader, folder, [log] if log else [], Log(reader, [folder], files))
        is_in_place = _DEFAULT_PLACE.search(reader.absolute(folder).rstrip("/"))
        signs = (_HPARAMS in names) + bool(files or log) + bool(is_in_place)
        if signs >= 2:
            return version
        if not (files or log or _HPARAMS in names) and _is_of_wandb(reader, folder):
            return None
        # Many a home-made loop has `checkpoints` too, but names its files otherwise.
        saved = reader.listing(version.path(_CHECKPOINTS)).names
        return version if any(re.match(r"(epoch=|last).*\.ckpt$", n) for n in saved) else None

    def are_one(self, trainings: Sequence[Training]) -> bool:
        """A fit with two loggers has a version for each, and the same numbers in both."""
        versions = [each for each in trainings if isinstance(each, Version)]
        if len(versions) < 2:
            return True
        tables = [each.table for each in versions if each.table.files]
        events = [log for each in versions for log in each.events]
        if not (is_one_training(tables) and is_one_training(events)) or disagree(tables, events):
            return False
        # With no curve to judge it by, only its hparams can set a version apart.
        given = [each.hparams for each in versions if each.hparams]
        silent = [each.hparams for each in versions if each.hparams and not each.logs]
        return all(hparams == other for hparams in silent[:1] for other in given)

    def described(self, trainings: Sequence[Training], run: Run) -> Run:
        versions = [each for each in trainings if isinstance(each, Version)]
        reader, own_from = versions[0].reader, len(run.curves)
        tables = [file for each in versions for file in each.table.files]
        run = with_files(reader, run, tables)
        run = with_files(reader, run, [file for each in versions for file in each.event_files()])
        hparams: dict[str, Any] = {}
        cli_config: dict[str, Any] = {}
        # The CSV logger rewrites hparams.yaml as it goes, so a bad one must not hold back the run.
        with reader.optional():
            for each in versions:
                hparams |= each.hparams
                cli_config |= reader.parsed(each.path(_CLI_CONFIG), _cli_settings) or {}
            weights = [one for each in versions for one in each.weights(_CHECKPOINTS, (".ckpt",))]
        for family in run.curves[own_from:] if not hparams else ():
            for facts in family.facts.values():
                hparams |= as_mapping(facts.get("hparams"))
        written = [each.path(name) for each in versions for name in (_HPARAMS, _CLI_CONFIG)]
        return replace(
            with_times(reader, run, [*written, *(file.path for file in tables)], own_from),
            status_detail="Lightning records no status",
            config=hparams or None,
            bookkeeping=frozenset({"_instantiator"}),
            more_params=cli_config or None,
            artifacts=weights,
        )


def _is_of_wandb(reader: Reader, folder: str) -> bool:
    """WandbLogger keeps only checkpoints here, under the id of a run in the `wandb` beside it."""
    logs, version = os.path.split(reader.absolute(folder).rstrip("/"))
    tracked = os.path.join(os.path.dirname(logs), "wandb")
    if not is_within(tracked, reader.root.path):
        return False
    with reader.optional(report=False):
        return any(name.endswith(f"-{version}") for name in reader.listing(tracked).directories)


def _settings(data: bytes) -> dict[str, Any]:
    settings = parse_objects(decode(data))
    if not isinstance(settings, dict | None):
        raise BadInputError("holds no mapping of keys to values")
    return settings or {}


def _cli_settings(data: bytes) -> dict[str, Any]:
    """LightningCLI writes out every argument of the Trainer, most of them as null."""
    settings = _settings(data)
    if trainer := as_mapping(settings.get("trainer")):
        settings["trainer"] = {key: value for key, value in trainer.items() if value is not None}
    return settings
