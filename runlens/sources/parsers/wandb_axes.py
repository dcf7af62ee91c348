"""Which step each key of a W&B history is drawn against, as `define_metric` sets it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from runlens.files.limits import BadInputError
from runlens.files.wandb_records import text
from runlens.model.curves import EPOCH
from runlens.sources.parsers.base import MOST_KEYS, TOO_MANY_KEYS

OWN_STEP = "_step"
_MOST_GLOBS = 100


class Axes:
    """Its memory is in a parser's state."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._named: dict[str, str] = state.setdefault("named", {})
        self._prefixed: dict[str, str] = state.setdefault("prefixed", {})
        self._chosen: dict[str, str | None] = state.setdefault("chosen", {})
        self._step_metrics = {*self._named.values(), *self._prefixed.values()}

    def define(self, metric: Any) -> bool:
        """Takes in a metric record, and says whether it may bear on the points so far."""
        name, axis = text(metric.name or metric.glob_name), text(metric.step_metric)
        is_glob = not metric.name
        table, name = (self._prefixed, name.removesuffix("*")) if is_glob else (self._named, name)
        is_full = len(table) >= (_MOST_GLOBS if is_glob else MOST_KEYS)
        if not axis or table.get(name) == axis or (is_full and name not in table):
            return False
        wanted, step_metrics = self._wanted(name), self._step_metrics
        table[name] = axis
        self._step_metrics = {*self._named.values(), *self._prefixed.values()}
        if is_glob or self._step_metrics != step_metrics:
            return bool(self._chosen)
        return name in self._chosen and axis != wanted

    def of(self, key: str, steps: Mapping[str, float]) -> str | None:
        """None for a key that is itself an axis. `steps` has the axes that have a value so far."""
        if key not in self._chosen:
            if len(self._chosen) >= MOST_KEYS:
                raise BadInputError(TOO_MANY_KEYS)
            wanted = self._wanted(key)
            axis = wanted if wanted in steps and wanted != key else OWN_STEP
            self._chosen[key] = None if key in self._step_metrics and key != EPOCH else axis
        return self._chosen[key]

    def is_step_metric(self, key: str) -> bool:
        return key in self._step_metrics

    def _wanted(self, key: str) -> str:
        fitting = max(filter(key.startswith, self._prefixed), key=len, default=None)
        return self._named.get(key) or (OWN_STEP if fitting is None else self._prefixed[fitting])
