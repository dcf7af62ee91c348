"""Recovers a value from `str(value)`, as MLflow stores a param and a folder's name holds one."""

from __future__ import annotations

import ast
import re
import warnings
from typing import Any

from runlens.model.values import spelled_number

_WORDS = {"True": True, "False": False, "None": None}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_SMALL = re.compile(r"-?\d+(\.\d+)?e-\d+", re.A)
LONGEST_LITERAL = 6000


def typed(text: str) -> Any:
    """Text that Python would not have printed for a number, such as `007` or `1.10`, stays text."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    number = spelled_number(text)
    if number is not None and (repr(number) == text or _SMALL.fullmatch(text)):
        return number
    if text.startswith(("[", "(")) and text.endswith(("]", ")")) and len(text) <= LONGEST_LITERAL:
        try:
            with warnings.catch_warnings(action="ignore"):
                items = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return text
        is_flat = isinstance(items, (list, tuple)) and all(
            item is None or isinstance(item, (str, int, float)) for item in items
        )
        return list(items) if is_flat else text
    return text
