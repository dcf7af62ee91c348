"""What the beginning or the end of a `.wandb` file tells, without reading what lies between."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from runlens.files.limits import BadInputError
from runlens.files.reader import Reader
from runlens.files.tails import open_tail
from runlens.files.wandb_frames import BLOCK
from runlens.files.wandb_records import OUTPUTS, STDERR, seconds, sound_records, text

_OPENING_BYTES = 2**22
_CLOSING_BLOCKS = (1, 32)  # a short look, and a longer one if that does not tell
_TRACEBACK = "Traceback (most recent call last):"
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_RANK = re.compile(r"^\[rank[0-9]+\]: ", re.M)
_EXCEPTION = re.compile(r"^(?:[\w<>]+\.)*+(\w+)(?:: (.*))?$", re.M)
_LONGEST_MESSAGE = 2000


class Opening(NamedTuple):
    project: str = ""
    sweep_id: str = ""
    start: float = 0


def opening(reader: Reader, path: str) -> Opening:
    """What the first run record says.

    That never changes, so the file is an input only until it has one. Were it one for good,
    each write of a live run would cost a look at every run beside it.
    """
    if (found := _opening(path)) is None:
        with reader.optional(report=False):
            reader.stat(path)
        found = _opening(path)  # in case it was written just before that stamp
    return found or Opening()


def _opening(path: str) -> Opening | None:
    with suppress(OSError, BadInputError), open_tail(path, os.stat(path)) as tail:
        for kind, run in sound_records(tail.file, 0, min(tail.size, _OPENING_BYTES)):
            if kind == "run":
                return Opening(text(run.project), text(run.sweep_id), seconds(run.start_time))
    return None


class Closing(NamedTuple):
    exit: list[Any] | None = None  # the code, the runtime, and whether the run was left open
    error: tuple[str, str | None] | None = None  # the type and message of the last traceback
    last_time: float = 0


def closing(reader: Reader, path: str) -> Closing | None:
    """None if the file cannot be read. Its faults are left to whoever reads it whole."""
    with reader.optional(report=False):
        info = reader.stat(path)
    if info is None:
        return None
    with suppress(OSError, BadInputError), open_tail(path, info) as tail:
        next(sound_records(tail.file, 0, min(tail.size, BLOCK)), None)  # is it such a file at all?
        for blocks in _CLOSING_BLOCKS:
            start = max(tail.size // BLOCK - blocks, 0) * BLOCK
            found = closing_of(sound_records(tail.file, start, tail.size))
            if not start or (found.exit and (found.error or not found.exit[0])):
                break
        return found
    return None


def closing_of(records: Iterable[tuple[str | None, Any]]) -> Closing:
    ended, printed, last_time = None, [], 0.0
    for kind, record in records:
        if kind == "exit":
            ended = [record.exit_code, record.runtime, record.not_complete]
        elif kind == "history":
            last_time = max(last_time, _row_time(record))
        elif kind == "stats" or (kind in OUTPUTS and kind != "output_logger"):
            last_time = max(last_time, seconds(record.time))
            if kind != "stats" and record.stream == STDERR:
                printed.append(record.text)
    return Closing(ended, _printed_error(text(b"".join(printed))), last_time)


def _row_time(history: Any) -> float:
    for item in history.item:
        if b"_timestamp" in (item.key, *item.nested_key):
            with suppress(ValueError):
                return float(item.value_json or item.number)
    return 0


def _printed_error(stderr: str) -> tuple[str, str | None] | None:
    """The first line after the last traceback's frames that has the form of an exception."""
    _, found, rest = stderr.rpartition(_TRACEBACK)
    rest = _RANK.sub("", _COLOURS.sub("", rest).replace("\r", ""))
    line = _EXCEPTION.search(rest.replace("wandb: ERROR ", "")) if found else None
    return (line[1], (line[2] or "").strip()[:_LONGEST_MESSAGE] or None) if line else None
