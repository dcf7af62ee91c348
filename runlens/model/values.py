"""Free-form values: flattening them into keyed leaves, and their forms as text and JSON."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

# From here on, a float no longer tells neighbouring integers apart.
EXACT_LIMIT = 2**53
LONGEST_KEY = 500

CURVE_FIGURES = (":last", ":min", ":max", ":mean")  # added to a curve's key to name its metrics
LAST_STEP, LAST_EPOCH = "step:last", "epoch:last"  # how far a run's curves got

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)", re.I | re.A)
_PATH_SYNTAX = re.compile(r"[\\.\[]")
_SCALARS = frozenset({str, int, float, bool, type(None)})  # quicker to tell than by `isinstance`
_strict = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_spaced = json.JSONEncoder(ensure_ascii=False).encode


def clean_text(text: str) -> str:
    """Escape what a database cannot store as text: NUL, lone surrogates and non-UTF-8 bytes."""
    if not text.isascii():
        text = text.encode("utf-8", "backslashreplace").decode()
    return text.replace("\0", "\\x00") if "\0" in text else text


def original_path(path: str) -> str:
    """A stored path as the disk knows it, undoing what `clean_text` did to its stray bytes."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), path)


def shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    """How many leading items two sequences have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def as_text(value: object) -> str | None:
    """A scalar where text was expected; anything else is None."""
    if isinstance(value, str):
        return value
    return str(value) if isinstance(value, (int, float)) else None


def as_number(value: object) -> float | None:
    """A finite number of a sane size, where one was expected. An integer stays one."""
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    return value if abs(value) < EXACT_LIMIT else None


def as_mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def spelled_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def spell_float(number: float) -> str:
    if math.isfinite(number):
        return repr(number)
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def strict_value(value: Any) -> Any:
    """The value with NaN and the infinities as strings, so that any JSON reader takes it."""
    if isinstance(value, float) and not math.isfinite(value):
        return spell_float(value)
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {key: strict_value(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [strict_value(item) for item in value]
    return value


def strict_json(value: Any) -> str:
    try:
        text = _strict(value)
    except ValueError:
        text = _strict(strict_value(value))
    # `clean_text` escapes a lone surrogate just as JSON does, so the result is still valid JSON.
    return clean_text(text)


def short_key(key: str) -> str:
    """A key short enough for any database's index. A long one is cut, and ends in a hash."""
    if len(key) <= LONGEST_KEY:
        return key
    from hashlib import blake2b

    digest = blake2b(key.encode("utf-8", "backslashreplace"), digest_size=8).hexdigest()
    return f"{key[:LONGEST_KEY]}~{digest}"


def stored_key(key: str) -> str:
    return short_key(clean_text(key))


def is_machine_load(key: str) -> bool:
    """Whether a metric tells of the machine, and so is no result of the run."""
    return key.startswith("system/")


def _has_branches(value: dict[str, Any] | list[Any]) -> bool:
    if isinstance(value, dict):
        return bool(value)
    return any(isinstance(item, (dict, list)) for item in value)


def flatten(tree: Mapping[str, Any], skip: frozenset[str] = frozenset()) -> dict[str, Any]:
    """The leaves by dotted path. A list of scalars is one leaf."""
    leaves: list[tuple[str, Any]] = []
    _collect(tree, "", skip, leaves, escape=False)
    flat = dict(leaves)
    if len(flat) == len(leaves):
        return flat
    # A key spelled `a.b` and a nested `a: {b: ...}` gave the same path. Only such colliding paths
    # are escaped, so that all others stay easy to type.
    escaped: list[tuple[str, Any]] = []
    _collect(tree, "", skip, escaped, escape=True)
    uses = Counter(path for path, _ in leaves)
    return {
        path if uses[path] == 1 else exact: value
        for (path, value), (exact, _) in zip(leaves, escaped, strict=True)
    }


def _collect(
    tree: Mapping[str, Any],
    prefix: str,
    skip: frozenset[str],
    leaves: list[tuple[str, Any]],
    escape: bool,
) -> None:
    for key, value in tree.items():
        if key in skip:
            continue
        path = prefix + (_PATH_SYNTAX.sub(r"\\\g<0>", key) if escape else key)
        if type(value) in _SCALARS or not isinstance(value, (dict, list)):
            leaves.append((path, value))
        else:
            _collect_container(value, path, skip, leaves, escape)


def _collect_container(
    value: Any, path: str, skip: frozenset[str], leaves: list[tuple[str, Any]], escape: bool
) -> None:
    if not (isinstance(value, (dict, list)) and _has_branches(value)):
        leaves.append((path, value))
        return
    path = short_key(path)  # or every leaf below would carry a copy of a very long path
    if isinstance(value, dict):
        _collect(value, path + ".", skip, leaves, escape)
    else:
        for index, item in enumerate(value):
            _collect_container(item, f"{path}[{index}]", skip, leaves, escape)


PARAM_TYPES = ("int", "float", "str", "bool", "null", "list", "dict")
INT, FLOAT, STR, BOOL, NULL, LIST, DICT = range(len(PARAM_TYPES))


def encode_param(value: Any) -> tuple[int, float | None, str]:
    """A leaf as its type, its number if it is one, and its whole exact text."""
    if isinstance(value, str):
        return STR, None, clean_text(value)
    if isinstance(value, bool):
        return BOOL, None, "true" if value else "false"
    if isinstance(value, int):
        return INT, as_float(value), str(value)
    if isinstance(value, float):
        return FLOAT, None if math.isnan(value) else value + 0.0, spell_float(value)
    if value is None:
        return NULL, None, "null"
    text = _spaced(strict_value(value))
    return DICT if isinstance(value, dict) else LIST, None, clean_text(text)


def param_identity_of(kind: int, text: str) -> str:
    """A text that is equal for equal values: 1 and 1.0, but not 1 and "1".

    `param_identity` in query/filter/terms.py gives the same text in SQL.
    """
    if kind == STR:
        return '"' + text
    return "0" if text == "-0.0" else text.removesuffix(".0")


def param_number(kind: int, text: str) -> float | None:
    """The number that `encode_param` gave."""
    return float(text) + 0.0 if kind in (INT, FLOAT) and text != "NaN" else None


def decode_param(kind: int, text: str) -> Any:
    if kind == STR:
        return text
    if kind == INT:
        return int(text)
    return float(text) if kind == FLOAT else json.loads(text)


def metric_value(value: Any) -> float | None:
    """A leaf of a result as a number: booleans count, and so does text that spells one."""
    if isinstance(value, (int, float)):
        return as_float(value)
    return spelled_number(value.strip()) if isinstance(value, str) else None
