"""Hides a slow disk's waits behind threads. On a quick disk those would only queue for the interpreter."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

SLOW_S = 0.00025  # the disk is slow if most of the first calls wait this long
_TRIED, _THREADS, _MOST_IN_A_SHARE = 3, 32, 4


def map_over_disk(call: Callable[[T], R], items: Sequence[T]) -> tuple[Iterable[R], bool]:
    """The results in order, and whether the disk proved slow. `call` must be safe on any thread."""
    if len(items) < _TRIED:
        return map(call, items), False
    first, waits = [], []
    for item in items[:_TRIED]:
        idle_before = time.perf_counter() - time.thread_time()
        first.append(call(item))
        waits.append(time.perf_counter() - time.thread_time() - idle_before)
    is_slow = sorted(waits)[_TRIED // 2] >= SLOW_S
    return chain(first, (_on_threads if is_slow else map)(call, items[_TRIED:])), is_slow


def _on_threads(call: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    from concurrent.futures import ThreadPoolExecutor  # slow to load, and seldom needed

    size = min(len(items) // (2 * _THREADS) + 1, _MOST_IN_A_SHARE)
    shares = [items[at : at + size] for at in range(0, len(items), size)]
    with ThreadPoolExecutor(_THREADS) as threads:
        for found in threads.map(lambda share: list(map(call, share)), shares):
            yield from found
