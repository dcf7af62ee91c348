"""Single values as text for people. Terminal escapes and markup in them are made harmless."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from typing import Any

from runlens.model.lookalikes import MARKED_TYPES, spell_param
from runlens.model.run_names import shown_name
from runlens.model.times import Moment, now, spell_duration
from runlens.model.values import spell_float, strict_value

# Control characters, and the Unicode marks that reorder or break a line.
_UNSAFE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[{_UNSAFE}\t\n]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])")

STATUS_COLOURS = {
    "complete": "32",
    "failed": "31",
    "interrupted": "33",
    "cancelled": "33",
    "running": "36",
    "pending": "2",
    "unknown": "2",
}


def _spelled(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def one_line(text: str) -> str:
    return _UNSAFE_IN_LINE.sub(_spelled, text)


def harmless(text: str) -> str:
    """Text of many lines, with its terminal escapes spelled out."""
    return _UNSAFE_IN_BLOCK.sub(_spelled, text.replace("\r\n", "\n"))


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def paint(text: str, code: str | None, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour and code and text else text


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def shorten(text: str, width: int, *, keep_end: bool = False) -> str:
    if width_of(text) <= width:
        return text
    kept = text[-width:] if keep_end else text[:width]
    while kept and width_of(kept) >= width:
        kept = kept[1:] if keep_end else kept[:-1]
    return "…" + kept if keep_end else kept + "…"


def spell_number(number: float) -> str:
    if not math.isfinite(number):
        return spell_float(number)
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.6g}"


def spell_bytes(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def spell_age(moment: Moment | None) -> str:
    if moment is None:
        return ""
    return f"{spell_duration(max((now() - moment.as_datetime()).total_seconds(), 0))} ago"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _spell_measure(number: float, column: str) -> str:
    is_duration = column.rstrip(")").endswith(("duration_s", "repeated_s"))
    if not (is_duration and math.isfinite(number)):
        return spell_number(number)
    if column.startswith("sum(") and number >= 86400:  # compute is counted in hours, not in days
        hours, minutes = divmod(round(number / 60), 60)
        return f"{hours:,}h {minutes:02d}m"
    return spell_duration(number)


def spell(value: Any, column: str = "") -> str:
    """A value for a table: times in the local zone, and numbers to six figures."""
    if value is None:
        return ""
    if type(value) in MARKED_TYPES:
        return spell_param(value)
    if isinstance(value, Moment):
        try:
            return f"{value.as_datetime().astimezone():%Y-%m-%d %H:%M}"
        except (OverflowError, ValueError):
            return value
    if isinstance(value, str):
        return shown_name(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _spell_measure(value, column)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, (list, dict)):
        return json.dumps(strict_value(value), ensure_ascii=False)
    return bytes(value).hex() if isinstance(value, (bytes, memoryview)) else str(value)
