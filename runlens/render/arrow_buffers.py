"""A column's values as the bytes that Arrow keeps them in, made without pyarrow.

Helper processes do this, so the process that writes the file never touches a single value. It also
spares it `pyarrow.array`, which loads pandas.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from runlens.answers.rows import Batch, Coded, Column
from runlens.model.values import encode_param

_NUMBER_CODES = {"int": "q", "float": "d", "bool": "B"}  # as `struct` names them


class Buffers(NamedTuple):
    """An array of `size` values, and each row's place in it, unless its values are the rows.

    A boolean takes a byte here, and a time is text.
    """

    size: int
    parts: list[bytes | None]
    places: bytes | None = None


def batch_buffers(kinds: Sequence[str], batch: Batch) -> list[Buffers]:
    return list(map(_column_buffers, kinds, batch))


def _column_buffers(kind: str, column: Column) -> Buffers:
    if not isinstance(column, Coded):
        return Buffers(len(column), _parts(kind, column))
    return Buffers(len(column.values), _parts(kind, column.values), _packed("i", column.places))


def _parts(kind: str, values: Sequence[Any]) -> list[bytes | None]:
    """A bit for each value, set unless it is null, and then the data. With no null, no bits."""
    code = _NUMBER_CODES.get(kind)
    blank, bits = 0 if code else "", 0

    def data(filled: Sequence[Any]) -> list[bytes]:
        return [_packed(code, filled)] if code else _text_parts(filled)

    # Most columns need nothing mended, and trying is quicker than looking.
    with suppress(TypeError, struct.error):
        return [None, *data(values)]
    if values[0] is None and values.count(None) == len(values):
        values = [blank] * len(values)
    else:
        bits = int("".join(["0" if value is None else "1" for value in reversed(values)]), 2)
        values = [blank if value is None else value for value in values]
        if not code:
            values = [v if isinstance(v, str) else encode_param(v)[2] for v in values]
    return [bits.to_bytes((len(values) + 7) // 8, "little"), *data(values)]


def _text_parts(texts: Sequence[str]) -> list[bytes]:
    """Where each text starts and the last ends, and all their bytes."""
    if not (joined := "".join(texts)):
        return [bytes(4 * (len(texts) + 1)), b""]
    sizes = map(len, texts if joined.isascii() else map(str.encode, texts))
    return [_packed("i", list(accumulate(sizes, initial=0))), joined.encode()]


def _packed(code: str, numbers: Sequence[Any]) -> bytes:
    return struct.Struct(f"{len(numbers)}{code}").pack(*numbers)
