"""Shares the reading of many runs among helper processes that see the same state of the index."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from runlens.model.errors import RunlensError
from runlens.query.freshness import index_version
from runlens.store.location import Location
from runlens.store.opening import open_for_reading
from runlens.store.reading import ReadConnection

if TYPE_CHECKING:
    from runlens.system.helpers import HelperPool

T = TypeVar("T")

_FEWEST_RUNS = 8000  # fewer are read before a helper has started
_MOST_HELPERS = 4  # each has a connection of its own
_CALLS_AHEAD = 4  # for each helper, so that it has work while the caller is busy


class Sharing:
    """Outside `with`, or before `expect`, all the work is done on the caller's own connection."""

    def __init__(self, database: ReadConnection) -> None:
        self.database = database
        self._is_open = False
        self._pool: HelperPool | None = None
        self._ahead = 0

    def __enter__(self) -> Self:
        self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss()

    def _dismiss(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def expect(self, runs: int) -> None:
        """Take on helpers if so many runs are worth it."""
        # A helper could otherwise wait for a writer that is waiting for us.
        if self._is_open and runs >= _FEWEST_RUNS and not self.database.holds_up_writers():
            from runlens.system.helpers import HelperPool, usable_cores

            if (size := min(usable_cores(), _MOST_HELPERS)) > 1:
                self._pool, self._ahead = HelperPool(size), _CALLS_AHEAD * size

    def map(self, work: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`work(database, *call)` for each call, in order."""
        remaining, unanswered = iter(calls), deque[tuple[Any, ...]]()
        if self._pool:
            yield from self._by_helpers(self._pool, work, remaining, unanswered)
        for call in chain(unanswered, remaining):
            yield work(self.database, *call)

    def _by_helpers(
        self,
        pool: HelperPool,
        work: Callable[..., T],
        calls: Iterator[tuple[Any, ...]],
        unanswered: deque[tuple[Any, ...]],
    ) -> Iterator[T]:
        """It stops early if a helper dies or finds the index changed."""
        from runlens.system.helpers import HelperDiedError

        state = self.database.location, index_version(self.database)
        answers: deque[Callable[[], list[T]]] = deque()
        with suppress(HelperDiedError):
            while True:
                for call in islice(calls, self._ahead - len(answers)):
                    unanswered.append(call)
                    answers.append(pool.submit(_help, *state, work, call))
                if not answers:
                    return
                if not (answer := answers.popleft()()):
                    break
                unanswered.popleft()
                yield answer[0]
        self._dismiss()


def _help(
    location: Location, version: str, work: Callable[..., T], call: tuple[Any, ...]
) -> list[T]:
    """In a helper: the one answer, or none. The caller then meets any error itself."""
    with suppress(RunlensError):
        database, own_version = _joined(location)
        if own_version == version:
            return [work(database, *call)]
    return []


_held = ExitStack()  # a helper keeps to one state of the index for all its life
_connections: dict[str, tuple[ReadConnection, str]] = {}


def _joined(location: Location) -> tuple[ReadConnection, str]:
    if location.target not in _connections:
        database = open_for_reading(location)
        database.spare_memory()
        _held.enter_context(database.one_state())
        _connections[location.target] = database, index_version(database)
    return _connections[location.target]
