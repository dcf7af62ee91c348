"""Shares the glances at a large root among the cores, a wave of directories at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from runlens.files.session import Session
from runlens.sync.glances import Glance, Ground, Target, glance_at
from runlens.system.helpers import HelperDiedError, HelperPool

WORTH_SCOUTS = 5000  # fewer directories than this are checked sooner than a process starts


class Scouts:
    def __init__(self, ground: Ground, session: Session, cores: int) -> None:
        self._ground, self._session, self._cores = ground, session, cores
        self._pool: HelperPool | None = None
        self._slow_less_quick = 0

    @property
    def is_disk_slow(self) -> bool:
        """Whether it was for most of the directories so far."""
        return self._slow_less_quick > 0

    @property
    def waves_at_once(self) -> int:
        """One is kept ready, so that no scout waits for the walk."""
        return self._cores + 1 if self._pool else 1

    def expect(self, directories: int) -> None:
        if not self._pool and directories >= WORTH_SCOUTS and self._cores > 1 and sys.executable:
            self._pool = HelperPool(self._cores)

    def send(self, targets: Sequence[Target]) -> Callable[[], Iterable[Glance]]:
        """Returns a function that waits for the glances."""
        here = partial(glance_at, self._ground, self._session, targets)
        there = self._pool.submit(_scout, self._ground, targets) if self._pool else here

        def receive() -> Iterable[Glance]:
            try:
                glances, is_slow = there()
            except HelperDiedError:
                glances, is_slow = here()
            self._slow_less_quick += len(targets) if is_slow else -len(targets)
            return glances

        return receive

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None


def _scout(ground: Ground, targets: Sequence[Target]) -> tuple[list[Glance], bool]:
    glances, is_slow = glance_at(ground, Session(), targets)
    return list(glances), is_slow
