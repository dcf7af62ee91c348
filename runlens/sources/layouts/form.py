"""The YAML form of a layout, and the folders that its `match` selects."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from runlens.files.limits import BadInputError
from runlens.files.reader import parse_yaml
from runlens.files.text import decode
from runlens.model.errors import UsageError
from runlens.sources.printed_values import typed

DEFAULT_NAME = "layout"

_NAME = re.compile(r"\w[\w.-]{0,63}")
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w.-]*)\}")
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}

Globs = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a list of files is None, the layout leaves it to the names that `plain` knows."""

    match: str
    name: str = DEFAULT_NAME
    params: Globs | None = None
    metrics: Globs | None = None
    curves: Globs | None = None
    logs: Globs | None = None
    complete: Globs = ()
    failed: Globs = ()

    def folder_params(self, folder: str) -> dict[str, Any] | None:
        """The params in the path of a folder below the root, or None if it does not match."""
        readings = []
        for is_greedy in (True, False):
            pattern, keys = _pattern(self.match, is_greedy)
            if not (found := pattern.fullmatch(folder + "/")):
                return None
            readings.append(dict(zip(keys, map(typed, found.groups()), strict=True)))
        # A value may hold the separator, as `resnet_50` does. The reading with least text is meant.
        return min(readings, key=lambda each: sum(type(value) is str for value in each.values()))


def load_layout(path: str, taken_names: Collection[str]) -> str:
    """The text of a layout's file, once it is known to be valid."""
    try:
        text = decode(Path(path).expanduser().read_bytes())
        if (name := parse_layout(text).name) != DEFAULT_NAME and name in taken_names:
            raise BadInputError(f"`name`: {name} is the name of another source")
    except OSError as error:
        raise UsageError(f"the layout {path} cannot be read: {error.strerror}") from None
    except BadInputError as error:
        raise UsageError(f"the layout {path}: {error}") from None
    return text


@lru_cache(maxsize=64)
def parse_layout(text: str) -> Layout:
    try:
        given = parse_yaml(text, bare_exponents=False)
    except BadInputError as error:
        raise BadInputError(f"{error} (a value that begins with {{ or * needs quotes)") from None
    if not isinstance(given, dict):
        raise BadInputError("it must be a mapping of keys to values, such as `match: runs/{model}`")
    keys = [field.name for field in fields(Layout)]
    for key in (key for key in given if key not in keys):
        close = get_close_matches(key, keys, 1)
        hint = f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(keys)}"
        raise BadInputError(f"unknown key `{key}`: {hint}")
    name = given.get("name", DEFAULT_NAME)
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise BadInputError("`name` must be one word, such as mylab")
    files = {key: _globs(key, given[key]) for key in given if key not in ("match", "name")}
    return Layout(_match(given.get("match")), name, **files)


def _match(value: Any) -> str:
    if value is None:
        raise BadInputError("`match` is required: the runs' folders, such as runs/{model}/s{seed}")
    if not isinstance(value, str):
        raise BadInputError("`match` must be one text; put it in quotes if it begins with {")
    match = _inside("match", value, "the root")
    if re.search(r"[{}]", _PLACEHOLDER.sub("", match)):
        raise BadInputError("`match`: braces must hold the name of a param, as in {seed}")
    if "}{" in match:
        raise BadInputError("`match`: two params need some text between them, to tell them apart")
    return match


def _globs(key: str, value: Any) -> Globs:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise BadInputError(f"`{key}` must be a file name, or a list of them")
    if any("**" in name for name in names):
        raise BadInputError(f"`{key}`: ** is not supported in a file name; give each level, as */x")
    return tuple(_inside(key, name, "the run's folder") for name in names)


def _inside(key: str, path: str, base: str) -> str:
    steps = [step for step in path.split("/") if step not in ("", ".")]
    if path.startswith("/") or not steps or ".." in steps or "\0" in path:
        raise BadInputError(f"`{key}`: {path!r} must be a relative path below {base}")
    return "/".join(steps)


@lru_cache(maxsize=128)
def _pattern(match: str, is_greedy: bool) -> tuple[re.Pattern[str], list[str]]:
    """A pattern for a path that ends in a slash, and the param of each of its groups."""
    keys: list[str] = []
    pattern = ""
    for step in match.split("/"):
        if step == "**":
            pattern += "(?:[^./][^/]*/)*"
            continue
        pattern += "" if step.startswith(".") else r"(?!\.)"
        for at, part in enumerate(_PLACEHOLDER.split(step)):
            if at % 2 == 0:
                pattern += "".join(_WILDCARDS.get(each) or re.escape(each) for each in part)
            elif part in keys:
                pattern += f"(?P=p{keys.index(part)})"
            else:
                pattern += f"(?P<p{len(keys)}>[^/]+{'' if is_greedy else '?'})"
                keys.append(part)
        pattern += "/"
    return re.compile(pattern), keys
