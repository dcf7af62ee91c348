"""Says in lines how two runs differ in their configs and in their inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from runlens.files.context import RootContext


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
    elif current != target or isinstance(current, bool) != isinstance(target, bool):
        look_alike = str(current) == str(target) or "" in (current, target)
        one, other = (repr(value) if look_alike else value for value in (current, target))
        yield f"Value mismatch {path}: {one} != {other}"


def input_differences(a: Shown, b: Shown) -> dict[str, list[str]]:
    """How the code, data and environment of any two runs differ, by the sections of `why`."""

    def hashes(shown: Shown, kind: str) -> dict[str, str]:
        """One name may stand for several inputs, as when a data set is used in two versions."""
        named = defaultdict(set)
        for each in shown.run["inputs"]:
            if each["type"] == kind:
                named[each["name"]].add(each["hash"] or "no hash")
        return {name: ", ".join(sorted(found)) for name, found in named.items()}

    found = {
        section: list(hash_differences(hashes(a, kind), hashes(b, kind), "{} != {}".format))
        for section, kind in (("git", "code"), ("data", "data"), ("env", "env"))
    }
    # Two scripts of one commit are different code. A `_target_` is compared with the config.
    one, other = (None if "_target_" in s.run["config"] else s.run["target"] for s in (a, b))
    if one and other and one != other:
        found["git"].append(f"Entry point: {one} != {other}")
    return found


def hash_differences(
    current: Mapping[str, Any], target: Mapping[str, Any], changed: Callable[[Any, Any], str]
) -> Iterator[str]:
    for name in sorted({*current, *target}):
        if name not in current or name not in target:
            yield f"{name}: only in {'current' if name in current else 'target'}"
        elif current[name] != target[name]:
            yield f"{name}: {changed(current[name], target[name])}"
