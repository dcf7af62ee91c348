"""Instants and durations: as producers write them, as the index keeps them, as people type them."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta, tzinfo

from runlens.model.errors import UsageError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)([smhdw])")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Moment(str):
    """An instant in an answer: ISO 8601 in UTC, marked so that tables can show local time."""

    __slots__ = ()

    def as_datetime(self) -> datetime:
        return datetime.fromisoformat(self)


def read_time(value: object, zone: tzinfo = UTC) -> datetime | None:
    """An ISO 8601 text as an instant, or None. Without an offset it is read in `zone`."""
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def from_epoch(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None


def stored(moment: datetime | None) -> str | None:
    """The time as the index stores it: UTC text that compares with SQLite's `datetime('now')`."""
    if moment is None:
        return None
    return moment.astimezone(UTC).isoformat(" ", "milliseconds")[:23]


def answered(text: str | None) -> Moment | None:
    """A stored time in the form that answers use."""
    return None if text is None else Moment(text.replace(" ", "T") + "Z")


def now() -> datetime:
    return datetime.now(UTC)


def ago(seconds: float) -> datetime:
    """That long before now. It stops at about the year 1000, so a huge span cannot overflow."""
    current = now()
    return current - timedelta(seconds=min(seconds, (current.year - 1000) * 365 * 86400))


def parse_duration(value: str | float) -> float:
    """Seconds, from a number of them or a text such as `90s` or `2h`."""
    if not isinstance(value, str):
        return float(value)
    text = value.strip()
    if match := _SPAN.fullmatch(text) or _SPAN.fullmatch(text + "s"):
        return float(match[1]) * _SECONDS[match[2]]
    raise UsageError(
        f"{value!r} is not a duration: give a number and one of s, m, h, d, w, such as 90s or 2h"
    )


def spelled_duration(text: str) -> float | None:
    """The seconds in `2h`, `1h30m` or, as a table prints it, `1h 30m`. None if it is no such text."""
    spans = _SPAN.findall(text)
    if not spans or _SPAN.sub("", text).strip():
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in spans)


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def parse_moment(value: str | datetime, *, bare_span: bool = False) -> datetime:
    """A time that a person typed. Without an offset it is in the local zone."""
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    words = value.split()
    relative = words[1:] == ["ago"] or (bare_span and len(words) == 1)
    if relative and _SPAN.fullmatch(words[0]):
        return ago(parse_duration(words[0]))
    if _DATE.match(value.strip()):
        try:
            return datetime.fromisoformat(value.strip()).astimezone(UTC)
        except (ValueError, OverflowError):
            pass
    span = "2d or '2d ago'" if bare_span else "'2d ago'"
    raise UsageError(
        f"{value!r} is not a time: give a date (2026-03-01), an ISO time (2026-03-01T14:30, "
        f"with Z or an offset if not local), or {span} (units: s m h d w)"
    )


def spell_duration(seconds: float) -> str:
    """The two largest units: `45s`, `3m 05s`, `2h 10m`, `3d 4h`."""
    if seconds < 0:
        return "-" + spell_duration(-seconds)
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02d}m"
    return f"{minutes}m {secs:02d}s" if minutes else f"{secs}s"
