"""Points as compressed bytes, without loss. The same points always give the same chunk.

Each column has its bytes regrouped by their place in the number, because the high bytes of
neighbouring numbers are alike and the low ones are noise. A chunk is a header, the bytes that are
too noisy to compress, and the others as zlib data.
"""

from __future__ import annotations

import io
import struct
import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runlens.series.points import Floats, Points

CHUNK_POINTS = 4096

_COUNT = struct.Struct("<I")
# A column's form, the bytes in each of its numbers and how many of those are noise, its decimal
# places, and its first integer.
_COLUMN = struct.Struct("<BBBBq")
# DECIMALS and BITS are differences between neighbours: of scaled integers, or of a double's bits.
_ABSENT, _FLOATS, _DECIMALS, _BITS = range(4)
_SCALES = 10.0 ** np.arange(9)
_EXACT = 2.0**52


def pack(points: Points) -> tuple[bytes, int]:
    """The chunk, and a checksum that does not depend on the build of zlib."""
    with np.errstate(all="ignore"):
        columns = [
            _pack_steps(points.steps.astype(np.float64, copy=False).tobytes()),
            _pack_column(points.values),
            _pack_column(_unless_empty(points.times), is_smooth=True),
            _pack_column(_unless_empty(points.epochs)),
        ]
    heads, noise, rest = (b"".join(parts) for parts in zip(*columns, strict=True))
    start = _COUNT.pack(points.size) + heads + noise
    compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunk = start + compressor.compress(rest) + compressor.flush()
    return chunk, zlib.crc32(rest, zlib.crc32(start))


def unpack(chunk: bytes) -> Points:
    (count,) = _COUNT.unpack_from(chunk)
    data = io.BytesIO(chunk)
    data.seek(_COUNT.size)
    heads = list(_COLUMN.iter_unpack(data.read(len(Points._fields) * _COLUMN.size)))
    noises = [data.read(count * noisy) for _, _, noisy, _, _ in heads]
    rest = io.BytesIO(zlib.decompress(data.read()))
    columns: list[Any] = []
    for (form, width, noisy, places, first), noise in zip(heads, noises, strict=True):
        planes = np.frombuffer(noise + rest.read(count * (width - noisy)), np.uint8)
        column = planes.reshape(width, count)
        columns.append(None if form == _ABSENT else _unpack_column(column, form, places, first))
    return Points(*columns)


def _unless_empty(column: Floats | None) -> Floats | None:
    return None if column is None or np.isnan(column).all() else column


@lru_cache(maxsize=4)
def _pack_steps(steps: bytes) -> tuple[bytes, bytes, bytes]:
    """The keys of a file mostly have the same steps."""
    return _pack_column(np.frombuffer(steps))


def _pack_column(column: Floats | None, *, is_smooth: bool = False) -> tuple[bytes, bytes, bytes]:
    if column is None:
        return _COLUMN.pack(_ABSENT, 0, 0, 0, 0), b"", b""
    # One spelling of NaN and of zero, so that equal points give equal bytes.
    column = np.where(np.isnan(column), np.nan, column + 0.0)
    noisy = places = first = 0
    numbers: NDArray[Any]
    if scaled := _as_integers(column):
        form, places = _DECIMALS, scaled[1]
        numbers, first = _differences(scaled[0])
    elif is_smooth:
        form = _BITS
        numbers, first = _differences(column.view(np.int64))
    else:
        form, numbers = _FLOATS, column.astype("<f4")
        if not np.array_equal(numbers, column, equal_nan=True):
            numbers = column.astype("<f8")
        # Only the two bytes with the exponent have runs, unless whole values repeat.
        repeats = np.count_nonzero(column[1:] == column[:-1])
        noisy = numbers.itemsize - 2 if repeats < len(column) // 8 else 0
    planes = numbers.view(np.uint8).reshape(len(column), numbers.itemsize).T
    head = _COLUMN.pack(form, numbers.itemsize, noisy, places, first)
    return head, planes[:noisy].tobytes(), planes[noisy:].tobytes()


def _as_integers(column: Floats) -> tuple[NDArray[np.int64], int] | None:
    """The column times a power of ten, and that power, if its numbers have few decimals."""
    sample = column[:: len(column) // 16 + 1, None]
    fits = (np.rint(sample * _SCALES) / _SCALES == sample).all(axis=0)
    places = int(fits.argmax())
    if not fits[places]:
        return None
    whole = np.rint(column * _SCALES[places])
    if np.abs(whole).max() < _EXACT and (whole / _SCALES[places] == column).all():
        return whole.astype(np.int64), places
    return None


def _differences(integers: NDArray[np.int64]) -> tuple[NDArray[Any], int]:
    """In the narrowest type that holds them. An overflow wraps, and wraps back when summed."""
    differences = np.zeros_like(integers)
    np.subtract(integers[1:], integers[:-1], out=differences[1:])
    reach = max(int(differences.max()), -int(differences.min()) - 1)
    width = next(width for width in (1, 2, 4, 8) if reach < 2 ** (8 * width - 1))
    return differences.astype(f"<i{width}"), int(integers[0])


def _unpack_column(planes: NDArray[np.uint8], form: int, places: int, first: int) -> Floats:
    kind = f"<{'f' if form == _FLOATS else 'i'}{len(planes)}"
    numbers = np.ascontiguousarray(planes.T).view(kind).ravel()
    if form == _FLOATS:
        return numbers.astype(np.float64)
    integers = np.cumsum(numbers, dtype=np.int64) + first
    return integers.view(np.float64) if form == _BITS else np.divide(integers, _SCALES[places])
