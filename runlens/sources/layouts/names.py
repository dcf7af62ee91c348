"""The names that people give their configs, results, curves and logs."""

from __future__ import annotations

import re

from runlens.files.listing import Listing
from runlens.sources.layouts.config_names import CONFIGS, RANKS

# What people have Keras's CSVLogger write to.
KERAS_LOGS = frozenset(
    {"training.log", "training.csv"}
    | {
        f"{which}{what}.csv"
        for which in ("", "train_", "training_", "model_", "model_history_", "keras_")
        for what in ("log", "logs", "history")
    }
)
# The subfolders in which a script keeps a run's results or curves.
OUTPUT_FOLDERS = frozenset({"log", "logs", "metrics", "result", "results", "eval", "evaluation"})

_FIGURES = "metrics?|results?|scores?"
_RECORDS = f"{_FIGURES}|history|logs?|progress|curves?|loss|losses|scalars|summary|stats"
_MOST_FILES = 50


def _holding(words: str, endings: str) -> str:
    return rf"(?:.*[^a-z])?(?:{words})(?:[^a-z].*)?\.(?:{endings})"


_RESULTS = re.compile(_holding(_FIGURES, "json"), re.I)
_OUTPUT = re.compile(
    "|".join(
        [
            _holding(f"{_RECORDS}|eval|evaluation|report|performance", "json|csv|tsv"),
            _holding(_RECORDS, "jsonl"),
            _holding(f"{_FIGURES}|history", "ya?ml|toml"),
            _holding("logs?|history|metrics", "txt"),
            r"training\.csv|.*\.log",
        ]
    ),
    re.I,
)
_NO_OUTPUT = re.compile(
    r"^\.|" + _holding("config|cfg|args|schema|predictions?|preds|samples|dataset", r"\w+"), re.I
)
_LOG = re.compile(r"[^.].*\.(?:log|out|err)|(?:.*_)?(?:log|stdout|stderr|output)\.txt")


def configs(listing: Listing) -> list[str]:
    return sorted(CONFIGS.intersection(listing.files), key=RANKS.__getitem__)


def outputs(listing: Listing) -> list[str]:
    """The files that may hold results or curves. Of very many, those with the shortest names."""
    found = [n for n in listing.files if _OUTPUT.fullmatch(n) and not _NO_OUTPUT.match(n)]
    return sorted(sorted(found, key=len)[:_MOST_FILES])


def says_results(name: str) -> bool:
    """Whether the name leaves no doubt. `stats.json` and `metrics.yaml` may be other things."""
    return bool(_RESULTS.fullmatch(name))


def logs(listing: Listing) -> list[str]:
    return [*filter(_LOG.fullmatch, listing.files)][:_MOST_FILES]
