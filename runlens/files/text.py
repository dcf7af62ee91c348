"""Bytes into text, and text into JSON values."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from runlens.files.limits import MAX_DEPTH, MAX_NODES, TOO_DEEP, TOO_MANY, BadInputError


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 or UTF-32 that some editors save."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise BadInputError(f"not UTF-8 or UTF-16 text (byte {error.start})") from None


def parse_json(text: str) -> Any:
    """A JSON document, with Python's bare NaN and Infinity allowed."""
    if not text.strip():
        raise BadInputError("the file is empty")
    containers = text.count("[") + text.count("{")
    if containers + text.count(",") > 2 * MAX_NODES:
        raise BadInputError(TOO_MANY)
    try:
        value = json.loads(text)
    except RecursionError:
        raise BadInputError(TOO_DEEP) from None
    except ValueError as error:
        raise BadInputError(f"not valid JSON: {error}") from None
    if containers > MAX_DEPTH:
        _check_depth(value)
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            item
            for node in level
            if isinstance(node, (dict, list))
            for item in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return
    raise BadInputError(TOO_DEEP)


def parse_json_lines(text: str) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines text. Any other line, such as a torn one, is passed over."""
    for line in text.split("\n"):
        try:
            value = parse_json(line)
        except BadInputError:
            continue
        if isinstance(value, dict):
            yield value
