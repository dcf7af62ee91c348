"""The built-in readers, as far as a sync must know them to tell that nothing has changed.

Importing them all takes longer than such a sync does, so they are only named here.
"""

from __future__ import annotations

from typing import NamedTuple


class Card(NamedTuple):
    """Raise a reader's `version` when the same files should give other runs or curves."""

    name: str
    version: int
    place: str = ""  # of a built-in one: its module in this package, and its class
    joins_run_above: bool = False
    has_stores: bool = False


# Where two claim a directory, the earlier is asked first. Plugins come after these.
FIRST_SOURCES = (
    Card("pi-subagent", 2, "pi_subagent:PiSubagentSource"),
    Card("flexlock", 2, "flexlock.source:FlexlockSource"),
    Card("zenera", 2, "zenera:ZeneraSource"),
    Card("okstra", 1, "okstra:OkstraSource"),
    Card("mlflow", 5, "mlflow.source:MlflowSource", has_stores=True),
    Card("hydra", 2, "hydra.source:HydraSource"),
    Card("wandb", 1, "wandb.source:WandbSource"),
)
LAYOUT = Card("layout", 1, "layouts.source:LayoutSource")
# These come after the plugins, and give way to a plugin of their name.
LAST_SOURCES = (
    Card("ray", 1, "ray.source:RaySource"),
    Card("sacred", 1, "sacred:SacredSource"),
    Card("huggingface", 2, "trainers.sources:HuggingFaceSource", joins_run_above=True),
    Card("lightning", 2, "trainers.sources:LightningSource", joins_run_above=True),
    Card("ultralytics", 2, "trainers.sources:UltralyticsSource", joins_run_above=True),
    Card("dvclive", 2, "trainers.sources:DvcLiveSource", joins_run_above=True),
    LAYOUT,
    Card("plain", 1, "plain.source:PlainSource"),
    Card("tensorboard", 1, "tensorboard.source:TensorBoardSource", joins_run_above=True),
    Card("optuna", 1, "optuna:OptunaSource", has_stores=True),
)
CSV = Card("csv", 2, "curves.formats:CsvCurves")
JSON_LINES = Card("jsonl", 2, "curves.formats:JsonLinesCurves")
CURVE_FORMATS = (CSV, JSON_LINES)

# Raise this when the core itself turns the same runs into other rows: all are then read again.
CORE_VERSION = 3
