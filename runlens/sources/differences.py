"""Says in lines how two configs, or two sets of named hashes, differ."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from runlens.files.reader import RootContext


class Shown(NamedTuple):
    """A run as `show` gives it, and the root that it lies in."""

    run: Mapping[str, Any]
    root: RootContext


def config_differences(
    current: Any, target: Any, ignored: Collection[str] = (), path: str = ""
) -> Iterator[str]:
    """`ignored` keys count at no depth."""
    if isinstance(current, dict) and isinstance(target, dict):
        for key in (key for key in {**current, **target} if key not in ignored):
            below = f"{path}.{key}" if path else key
            if key in current and key in target:
                yield from config_differences(current[key], target[key], ignored, below)
            else:
                yield f"{'Extra' if key in current else 'Missing'} in current: {below}"
    elif isinstance(current, list) and isinstance(target, list):
        if len(current) != len(target):
            yield f"List length mismatch {path}: {len(current)} vs {len(target)}"
            return
        for at, pair in enumerate(zip(current, target, strict=True)):
            yield from config_differences(*pair, ignored, f"{path}[{at}]")
    elif current != target:
        look_alike = str(current) == str(target)
        one, other = (repr(value) if look_alike else value for value in (current, target))
        yield f"Value mismatch {path}: {one} != {other}"


def hash_differences(
    current: Mapping[str, Any], target: Mapping[str, Any], changed: Callable[[Any, Any], str]
) -> Iterator[str]:
    for name in sorted({*current, *target}):
        if name not in current or name not in target:
            yield f"{name}: only in {'current' if name in current else 'target'}"
        elif current[name] != target[name]:
            yield f"{name}: {changed(current[name], target[name])}"
