"""A table as a Parquet file, written a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from runlens.answers.rows import TypedStream
from runlens.model.errors import RunlensError
from runlens.render.arrow_buffers import Buffers, batch_buffers

_GROUP_CELLS = 250_000


def write_parquet(path: str, table: TypedStream) -> None:
    batches = table.batches.converted(partial(batch_buffers, table.types))
    first = list(islice(batches, 1))  # this sets the helpers to work while pyarrow is loaded
    try:
        import pyarrow as arrow
        from pyarrow import parquet
    except ImportError:
        raise RunlensError(
            "Parquet needs pyarrow: pip install pyarrow, or runlens with its `parquet` extra"
        ) from None
    types = {
        "int": arrow.int64(),
        "float": arrow.float64(),
        "bool": arrow.bool_(),
        "text": arrow.string(),
        "time": arrow.timestamp("ms", tz="UTC"),
    }
    schema = arrow.schema(zip(table.columns, map(types.get, table.types), strict=True))

    packed_as = types | {"bool": arrow.uint8(), "time": arrow.string()}

    def from_parts(data_type: Any, size: int, parts: Sequence[bytes | None]) -> Any:
        buffers = [None if part is None else arrow.py_buffer(part) for part in parts]
        return arrow.Array.from_buffers(data_type, size, buffers)

    def array(kind: str, column: Buffers) -> Any:
        values = from_parts(packed_as[kind], column.size, column.parts)
        if packed_as[kind] != types[kind]:
            values = values.cast(types[kind])
        if places := column.places:
            return values.take(from_parts(arrow.int32(), len(places) // 4, [None, places]))
        return values

    group_rows = max(_GROUP_CELLS // len(table.columns), 500)
    # Floats and times seldom repeat, so a dictionary of them costs both time and room.
    repeating = [each.name for each in schema if each.type not in (types["float"], types["time"])]
    with parquet.ParquetWriter(path, schema, use_dictionary=repeating) as writer:
        group: list[Any] = []
        for columns in chain(first, batches):
            group.append(arrow.record_batch(list(map(array, table.types, columns)), schema=schema))
            if sum(map(len, group)) >= group_rows:
                writer.write_table(arrow.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(arrow.Table.from_batches(group))
