"""The source `plain`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.model.runs import Reading, Run
from runlens.model.values import flatten, metric_value
from runlens.sources.base import Source
from runlens.sources.curves import peek
from runlens.sources.layouts import folders, lookalikes, names
from runlens.sources.layouts.config_names import CONFIGS
from runlens.sources.layouts.histories import is_history
from runlens.sources.layouts.outputs import JSON_LINES, Outputs
from runlens.sources.layouts.source import matched_params
from runlens.sources.plain import mmengine
from runlens.sources.tensorboard.folders import EVENTS, EventFolders
from runlens.sources.trainings import is_one_training

if TYPE_CHECKING:
    from runlens.series.points import Floats

_EPOCH_LOG = "log.txt"  # of DeiT, MAE and their descendants, which save no config
_LOGS_THAT_NEED_NO_CONFIG = names.KERAS_LOGS | {_EPOCH_LOG}
_MARKS = CONFIGS | _LOGS_THAT_NEED_NO_CONFIG | {mmengine.FOLDER, ".hydra"}
_LOGGER_FOLDERS = frozenset(
    {"tb", "tb_log", "tb_logs", "tblogs", "tensorboard", "tensorboard_logs", "events", "summary"}
    | {"summaries", "log", "logs", "train", "validation", "valid", "val", "eval", "test"}
)
_MEASURE = re.compile(
    r"loss|accura|reward|perplex|precision|recall|error|score|(?<![a-z])"
    r"(?:acc|f1|auc|auroc|r?mse|mae|r2|m?ap|m?iou|dice|bleu|rouge\w?|ppl|wer|psnr|fid|top_?[15])"
    r"(?![a-z])",
    re.I,
)
# The sources that leave a script's own files alone, with the files that each does read.
_ENRICHED = {
    "hydra": ("metrics.json", "results.json"),
    "lightning": (),
    "huggingface": ("all_results.json", "train_results.json", "eval_results.json"),
}


class PlainSource(Source):
    name = "plain"

    def claims(self, directory: str, listing: Listing) -> bool:
        if _MARKS.isdisjoint(listing.names):
            return False
        return (
            mmengine.FOLDER in listing.names
            or bool(names.outputs(listing))
            or not _LOGGER_FOLDERS.isdisjoint(listing.directories)
            or "tfevents" in "/".join(listing.names)
        )

    def read(self, reader: Reader) -> Reading | None:
        listing = reader.listing()
        if lookalikes.is_no_run(reader.directory, listing) or lookalikes.is_saved_model(reader):
            return None
        if mmengine.FOLDER in listing.names and (run := mmengine.read_launch(reader, self.name)):
            return Reading([run])
        configs = folders.read_configs(reader, names.configs(listing))
        configs = {k: v for k, v in configs.items() if not lookalikes.describes_a_model(v)}
        has_config = bool(configs or reader.problems)
        if not has_config and (
            _LOGS_THAT_NEED_NO_CONFIG.isdisjoint(listing.names) or _is_part_of_a_run(reader)
        ):
            return None
        outputs, paths = Outputs(reader), names.outputs(listing)
        outputs.gather(paths)
        if not (_is_run(outputs, paths) if has_config else _has_epoch_log(outputs)):
            return None
        outputs.gather(lookalikes.outputs_below(reader))
        files = [*outputs.results, *outputs.listed, *outputs.growing]
        run = folders.new_run(reader, self.name, configs, files)
        return Reading([outputs.add_to(folders.with_logs(reader, run, names.logs(listing)))])

    def enrich(self, reader: Reader, run: Run) -> Run:
        if run.source not in _ENRICHED or run.address != reader.directory:
            return run
        if run.kind == "sweep_master" or lookalikes.is_no_run("", reader.listing()):
            return run
        outputs, read = Outputs(reader), _ENRICHED[run.source]
        outputs.gather(path for path in names.outputs(reader.listing()) if path not in read)
        outputs.gather(lookalikes.outputs_below(reader))
        outputs.leave_out_results_of(run)
        return outputs.add_to(run)


def _is_part_of_a_run(reader: Reader) -> bool:
    """Of a folder that has a log and no config. A lock or a layout leaves no doubt of the run above."""
    if reader.directory == reader.root.path:
        return False
    above = os.path.dirname(reader.directory)
    return (
        matched_params(reader.root, above) is not None
        or reader.exists(f"{above}/run.lock")
        or lookalikes.is_output_folder(reader)
    )


def _has_epoch_log(outputs: Outputs) -> bool:
    if outputs.growing.get(_EPOCH_LOG) is JSON_LINES:
        return True
    is_keras = any(map(outputs.is_of_keras, names.KERAS_LOGS.intersection(outputs.growing)))
    return is_keras and not lookalikes.holds_runs(outputs.reader)


def _is_run(outputs: Outputs, paths: list[str]) -> bool:
    reader = outputs.reader
    if any(map(EVENTS.claims, reader.listing().files)) or _has_training_curves(outputs):
        return True
    has_outputs = (
        any(_has_figures(path, results) for path, results in outputs.results.items())
        or any(names.says_results(path) or is_history(path) for path in outputs.listed)
        or any(map(_has_measures, map(outputs.keys, [*outputs.listed, *outputs.growing])))
        or any(is_history(path) and outputs.keys(path) for path in outputs.growing)
        or any(map(reader.has_problem, paths))  # which is no sign that the run has gone
    )
    return (has_outputs or _has_logger_folder(reader)) and not lookalikes.holds_runs(reader)


def _has_training_curves(outputs: Outputs) -> bool:
    """Whether some curve goes through the epochs, which a table with a row for each run does not."""
    return any(
        points.epochs is not None and points.size > 1 and 0 <= _smallest_move(points.epochs) <= 1
        for path, form in outputs.growing.items()
        for points in peek(outputs.reader, path, form).first_points.values()
    )


def _smallest_move(epochs: Floats) -> float:
    return float((epochs[1:] - epochs[:-1]).min())


def _has_measures(keys: Iterable[str]) -> bool:
    return any(map(_MEASURE.search, keys))


def _has_figures(path: str, results: dict[str, object]) -> bool:
    keys = [key for key, leaf in flatten(results).items() if metric_value(leaf) is not None]
    return bool(keys) if names.says_results(path) else _has_measures(keys)


def _has_logger_folder(reader: Reader) -> bool:
    """Whether one training's event files lie in a folder such as `tb/`, which names no run."""
    if not reader.inner or lookalikes.has_code(reader.listing()):
        return False
    logs = EventFolders(reader).logs()
    steps = {step for log in logs for step in log.folders[0].split("/")}
    return bool(logs) and steps <= _LOGGER_FOLDERS and is_one_training(logs)
