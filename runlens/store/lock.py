"""Waiting for another writer's lock, on either database."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Callable

from runlens.model.errors import IndexBusyError
from runlens.model.times import spell_duration

DEFAULT_PATIENCE_S = 60.0
_POLL_S = 0.02


def holder_name() -> str:
    return f"pid {os.getpid()} on {platform.node()}"


def wait_for_turn(
    take: Callable[[], bool], holder: Callable[[], str], what: object, patience_s: float
) -> None:
    deadline = time.monotonic() + patience_s
    while not take():
        if time.monotonic() >= deadline:
            raise IndexBusyError(
                f"{what} is being written by {holder() or 'another runlens'}; waited "
                f"{spell_duration(patience_s)}. Try again later, or raise --lock-timeout"
            )
        time.sleep(_POLL_S)
