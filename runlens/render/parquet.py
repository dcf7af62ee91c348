"""A table as a Parquet file, written a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from types import NoneType
from typing import Any

from runlens.answers.rows import Batch, Coded, Column, TypedStream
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

    def array(kind: str, values: Sequence[Any]) -> Any:
        if kind == "time":
            return arrow.array(values, types["text"]).cast(types[kind])
        return arrow.array(values, types[kind])

    group_rows = max(_GROUP_CELLS // len(table.columns), 500)
    with parquet.ParquetWriter(path, schema) as writer:
        group: list[Any] = []
        for cells in table.batches.converted(partial(_cells, table.types)):
            group.append(arrow.record_batch(list(map(array, table.types, cells)), schema=schema))
            if sum(map(len, group)) >= group_rows:
                writer.write_table(arrow.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def _cells(kinds: Sequence[str], batch: Batch) -> list[Sequence[Any]]:
    """Plain values, which pickle fast. A helper that made arrays would first have to load pyarrow."""

    def plain(kind: str, column: Column) -> Sequence[Any]:
        convert = {"text": _as_texts, "time": _as_times}.get(kind, list)
        return column.through(convert) if isinstance(column, Coded) else convert(column)

    return list(map(plain, kinds, batch))


def _as_times(values: Sequence[Any]) -> Sequence[str | None]:
    return [value and str(value) for value in values]


def _as_texts(values: Sequence[Any]) -> Sequence[str | None]:
    if set(map(type, values)) <= {str, NoneType}:
        return values
    return [v if v is None or isinstance(v, str) else encode_param(v)[2] for v in values]
