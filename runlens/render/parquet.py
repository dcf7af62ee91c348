"""A table as a Parquet file, written a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence
from types import NoneType
from typing import Any

from runlens.answers.rows import Coded, Column, TypedStream
from runlens.model.errors import RunlensError
from runlens.model.values import encode_param

_GROUP_CELLS = 250_000


def write_parquet(path: str, table: TypedStream) -> None:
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

    def array(kind: str, column: Column) -> Any:
        if kind == "time":
            return arrow.array(column, types["text"]).cast(types[kind])
        convert = _as_texts if kind == "text" else list
        values = column.through(convert) if isinstance(column, Coded) else convert(column)
        return arrow.array(values, types[kind])

    group_rows = max(_GROUP_CELLS // len(table.columns), 500)
    with parquet.ParquetWriter(path, schema) as writer:
        group: list[Any] = []
        for batch in table.batches:
            group.append(arrow.record_batch(list(map(array, table.types, batch)), schema=schema))
            if sum(map(len, group)) >= group_rows:
                writer.write_table(arrow.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def _as_texts(values: Sequence[Any]) -> Sequence[str | None]:
    if set(map(type, values)) <= {str, NoneType}:
        return values
    return [v if v is None or isinstance(v, str) else encode_param(v)[2] for v in values]
