"""Finds the plugins that are installed."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "runlens.sources"


def plugin_entry_points() -> list[EntryPoint]:
    """`importlib.metadata` costs a fifth of an idle sync, so it is asked only if there may be any."""
    finders = [each for each in sys.meta_path if hasattr(each, "find_distributions")]
    if finders == [PathFinder] and not any(map(_may_hold_plugin, sys.path)):
        return []
    from importlib.metadata import entry_points

    return list(entry_points(group=GROUP))


def _may_hold_plugin(place: str) -> bool:
    try:
        names = os.listdir(place or ".")
    except OSError:
        return os.path.isfile(place)  # an archive
    infos = (name for name in names if name.lower().endswith((".dist-info", "egg-info")))
    return any(_names_group(os.path.join(place, info, "entry_points.txt")) for info in infos)


def _names_group(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            return GROUP.encode() in file.read()
    except OSError:
        return False
