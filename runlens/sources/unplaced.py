"""Tells, by names alone, a folder that looks like runs although no source reads it."""

from __future__ import annotations

import os
import re

from runlens.files.listing import Listing
from runlens.sources.layouts.config_names import CONFIGS

_TRACKERS = {
    ".aim": "Aim",
    ".neptune": "Neptune",
    ".guild": "Guild AI",
    ".cometml-runs": "Comet",
    "swanlog": "SwanLab",
}
_RESULTS = frozenset(
    f"{stem}.{ending}"
    for stem in ("metrics", "results", "progress", "eval_results", "all_results", "training_log")
    for ending in ("csv", "tsv", "json", "jsonl")
)
# A tool's own marks, which tell of a run even when the tool's reader makes nothing of the folder.
_MARKS = frozenset({".hydra", "run.lock", "trainer_state.json"})
_WEIGHTS = (".ckpt", ".pt", ".pth", ".safetensors", ".keras")
_CHECKPOINTS = re.compile(r"checkpoints?(-\d+)?|ckpts?")
_LOGS = (".log", ".out", "log.txt")
# What a source tree, a published model or a data set has, and a run's folder has not.
_OF_OTHER_THINGS = frozenset(
    {"pyproject.toml", "setup.py", "__init__.py", "package.json", "Cargo.toml", "Makefile", ".git"}
    | {"README", "README.md", "README.txt", "README.rst", "LICENSE", "LICENSE.txt"}
    | {"dataset_info.json", "datapackage.json", "dataset-metadata.json", "train.csv"}
)
_OTHER_PLACES = frozenset(
    {"tests", "fixtures", "testdata", "test_data", "src", "docs", "site-packages"}
    | {"data", "dataset", "datasets"}
)
# What lies here was logged to a run of that tracker, whose record may be elsewhere.
_ARTIFACT_STORES = frozenset({"mlruns", "mlartifacts", "wandb"})
_RUN_PLACES = frozenset({"runs", "outputs", "experiments", "logs", "results", "checkpoints"})


def sign_of_runs(name: str, listing: Listing, declined_by: str | None = None) -> str | None:
    """What looks like runs in the folder of this name in its root, in words for the user.

    `declined_by` is a plugin that claimed the folder and then did not read it.
    """
    names = listing.names
    if tracker := _TRACKERS.get(os.path.basename(name)):
        return f"a folder of {tracker}, which runlens does not read"
    if declined_by:
        return f"the source {declined_by} claimed it, but found no run"
    if not names.isdisjoint(_OF_OTHER_THINGS):
        return None
    if found := names & _MARKS:
        sign = f"{min(found)}, but no run could be read from it"
    elif found := names & _RESULTS:
        lack = "no config that runlens knows"
        if not names.isdisjoint(CONFIGS):
            lack = "nothing in it reads as one run's metrics, or as rows with a step or epoch"
        sign = f"{min(found)}, but {lack}"
    elif any(each.endswith(_LOGS) or each == "logs" for each in names) and (
        any(each.endswith(_WEIGHTS) for each in names)
        or any(map(_CHECKPOINTS.fullmatch, listing.directories))
    ):
        sign = "checkpoints and logs, but no config or results that runlens knows"
    else:
        return None
    steps = name.split("/")
    if not _ARTIFACT_STORES.isdisjoint(steps[:-1]):
        return None
    places = [step for step in steps if step in _OTHER_PLACES or step in _RUN_PLACES]
    return None if places and places[-1] in _OTHER_PLACES else sign
