"""Folders that have a config beside other files, and yet are no runs."""

from __future__ import annotations

import os
import re

from runlens.files.listing import Listing, glob_test
from runlens.files.reader import Reader
from runlens.sources.layouts import names
from runlens.sources.layouts.config_names import CONFIGS
from runlens.sources.layouts.documents import Record

_SOURCE_TREE = frozenset(
    {".git", "pyproject.toml", "setup.py", "__init__.py", "package.json", "Cargo.toml", "go.mod"}
    | {"CMakeLists.txt", "Makefile", "dvc.yaml"}
)
_DATA_SET = frozenset(
    {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "dataset-metadata.json"}
    | {"datapackage.json"}
)
_CONFIG_FOLDERS = frozenset({"config", "configs", "conf", "cfg", "cfgs", "settings", ".vscode"})
_MODEL_KEYS = frozenset(
    {"architectures", "transformers_version", "_diffusers_version", "pretrained_cfg", "peft_type"}
)
_CHECKPOINT = re.compile(r"(?:checkpoint|ckpt)s?(?:[-_]?[0-9]+)?", re.I)
_OF_TRACKERS = frozenset({"wandb", "mlruns", "lightning_logs", "dvclive"})
_PART = re.compile(
    r"(?:best|last|latest|final)(?:[-_](?:model|checkpoint|ckpt))?|(?:saved_)?models?"
    r"|(?:epoch|step|iter)[-_]?[0-9]+",
    re.I,
)
_EVALUATION = re.compile(r"eval|test|val|infer|predict", re.I)
_RUN_MARKS = frozenset({".hydra", "run.lock", "trainer_state.json"})
_MOST_LOOKED_AT = 12  # subfolders of one folder


def is_no_run(directory: str, listing: Listing) -> bool:
    """A source tree, a data set, a folder of configs or a checkpoint."""
    name = os.path.basename(directory)
    return (
        not (_SOURCE_TREE.isdisjoint(listing.names) and _DATA_SET.isdisjoint(listing.names))
        or name.lower() in _CONFIG_FOLDERS
        or bool(_CHECKPOINT.fullmatch(name))
        or (has_code(listing) and "README.md" in listing.names)
    )


def has_code(listing: Listing) -> bool:
    return "src" in listing.names or any(name.endswith((".py", ".ipynb")) for name in listing.names)


def describes_a_model(config: Record) -> bool:
    return not _MODEL_KEYS.isdisjoint(config)


def is_saved_model(reader: Reader) -> bool:
    """Whether it is a folder such as `best/`, into which the run above copied its config."""
    above, name = os.path.split(reader.directory)
    if reader.directory == reader.root.path or not _PART.fullmatch(name):
        return False
    with reader.optional(report=False):
        return _looks_like_run(reader.listing(above))


def is_output_folder(reader: Reader) -> bool:
    """Whether it is a folder such as `logs/`, whose files the run above reads."""
    above, name = os.path.split(reader.directory)
    if reader.directory == reader.root.path or name not in names.OUTPUT_FOLDERS:
        return False
    with reader.optional(report=False):
        return _looks_like_run(reader.listing(above))


def outputs_below(reader: Reader) -> list[str]:
    """The results and curves in a run's folders such as `logs/`, unless another source reads those."""
    found, is_excluded = [], glob_test(reader.root.exclude)
    own_name = reader.directory.removeprefix(reader.root.path).lstrip("/")
    for name in sorted(names.OUTPUT_FOLDERS.intersection(reader.listing().directories)):
        if is_excluded(own_name, name):
            continue
        with reader.optional(report=False):
            listing = reader.listing(name)
            is_trainers = any(map(_CHECKPOINT.fullmatch, listing.directories))
            has_config = not CONFIGS.isdisjoint(listing.names)
            if not (is_trainers or has_config or _looks_like_run(listing)):
                files = [f"{name}/{file}" for file in names.outputs(listing)]
                found += files if files and not holds_runs(reader, name) else []
    return found


def holds_runs(reader: Reader, folder: str = "", depth: int = 2) -> bool:
    """Whether there are runs below it, so that its own results are a summary of theirs."""
    inner = [
        os.path.join(folder, name)
        for name in reader.listing(folder or None).directories
        if not (name[0] == "." or _PART.fullmatch(name) or _CHECKPOINT.fullmatch(name))
        and not (_EVALUATION.match(name) or name in _OF_TRACKERS)
    ]
    with reader.optional(report=False):
        return any(
            (_looks_like_run(listing := reader.listing(path)) and not is_no_run(path, listing))
            or (depth > 1 and holds_runs(reader, path, depth - 1))
            for path in inner[:_MOST_LOOKED_AT]
        )


def _looks_like_run(listing: Listing) -> bool:
    has_config = not CONFIGS.isdisjoint(listing.names)
    return not _RUN_MARKS.isdisjoint(listing.names) or (has_config and bool(names.outputs(listing)))
