"""A column's values as the bytes that Arrow keeps them in, made without pyarrow.

Helper processes do this, so the process that writes the file never touches a single value. It also
spares it `pyarrow.array`, which loads pandas.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from runlens.answers.rows import Batch, Coded, Column
from runlens.model.values import encode_param

_NUMBER_CODES = {"int": "q", "float": "d", "bool": "?"}  # as `struct` names them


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
    place_of = {code: at for at, code in enumerate(column.values)}
    places = _packed("i", list(map(place_of.__getitem__, column.codes)))
    return Buffers(len(place_of), _parts(kind, list(column.values.values())), places)


def _parts(kind: str, values: Sequence[Any]) -> list[bytes | None]:
    """A bit for each value that is not null, or None if all are not, and then the data."""
    code, valid = _NUMBER_CODES.get(kind), None
    if nulls := values.count(None):
        blank, bits = 0 if code else "", 0
        if nulls == len(values):
            values = [blank] * nulls
        else:
            bits = int("".join(["0" if value is None else "1" for value in reversed(values)]), 2)
            values = [blank if value is None else value for value in values]
        valid = bits.to_bytes((len(values) + 7) // 8, "little")
    return [valid, _packed(code, values)] if code else [valid, *_text_parts(values)]


def _text_parts(values: Sequence[Any]) -> tuple[bytes, bytes]:
    """Where each text starts and the last ends, and all their bytes."""
    try:
        joined = "".join(values)
    except TypeError:
        values = [value if isinstance(value, str) else encode_param(value)[2] for value in values]
        joined = "".join(values)
    if not joined:
        return bytes(4 * (len(values) + 1)), b""
    sizes = map(len, values if joined.isascii() else map(str.encode, values))
    return _packed("i", list(accumulate(sizes, initial=0))), joined.encode()


def _packed(code: str, numbers: Sequence[Any]) -> bytes:
    return struct.pack(f"{len(numbers)}{code}", *numbers)
