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
    schema = arrow.schema(zip(table.columns, map(_arrow_type, table.types), strict=True))
    group_rows = max(_GROUP_CELLS // len(table.columns), 500)
    with parquet.ParquetWriter(path, schema) as writer:
        group: list[Any] = []
        for batch in table.batches.converted(partial(_record_batch, table.columns, table.types)):
            group.append(batch)
            if sum(map(len, group)) >= group_rows:
                writer.write_table(arrow.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def _arrow_type(kind: str) -> Any:
    import pyarrow as arrow

    if kind == "time":
        return arrow.timestamp("ms", tz="UTC")
    return arrow.type_for_alias(
        {"int": "int64", "float": "float64", "text": "string"}.get(kind, kind)
    )


def _record_batch(columns: Sequence[str], kinds: Sequence[str], batch: Batch) -> Any:
    import pyarrow as arrow

    def array(kind: str, column: Column) -> Any:
        if kind == "time":
            return arrow.array(column, arrow.string()).cast(_arrow_type(kind))
        convert = _as_texts if kind == "text" else list
        values = column.through(convert) if isinstance(column, Coded) else convert(column)
        return arrow.array(values, _arrow_type(kind))

    return arrow.record_batch(list(map(array, kinds, batch)), names=list(columns))


def _as_texts(values: Sequence[Any]) -> Sequence[str | None]:
    if set(map(type, values)) <= {str, NoneType}:
        return values
    return [v if v is None or isinstance(v, str) else encode_param(v)[2] for v in values]
