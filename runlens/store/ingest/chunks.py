"""Writes the points of runs' curves, and how far their files were read."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from runlens.model.curves import CurveFamily
from runlens.model.runs import EVENT_PROGRESS
from runlens.model.values import clean_text
from runlens.store import schema
from runlens.store.ingest.records import RunRecord
from runlens.store.reading import id_list
from runlens.store.writing import NamedRow, WriteConnection

_CHUNKS_AT_ONCE = 64


def write_chunks(
    connection: WriteConnection, records: Mapping[int, RunRecord], stored: Collection[int]
) -> None:
    """`stored` are those of the runs that may have chunks already."""
    runs = {run_id: record.families for run_id, record in records.items()}
    connection.delete_among(schema.chunk, [run for run in stored if not runs[run]])
    for run_id, families in runs.items():
        if not families:
            continue
        if run_id in stored:
            # Zero is no strand's id, and keeps the list from being empty.
            continued = id_list([0, *(strand for each in families for strand in each.continued)])
            connection.execute(
                f"DELETE FROM rl_chunk WHERE run_id = {run_id:d} AND strand NOT IN ({continued})"
            )
        write = connection.upsert if run_id in stored else connection.insert
        rows = _chunk_rows(run_id, families)
        while batch := list(islice(rows, _CHUNKS_AT_ONCE)):
            write(schema.chunk, batch)
    tails = [
        _tail_row(run, each) for run, each in records.items() if each.families or each.event_log
    ]
    connection.replace(schema.tail, stored, tails)


def _chunk_rows(run_id: int, families: Sequence[CurveFamily]) -> Iterator[NamedRow]:
    for family in families:
        for strand, seq, digest, start, length in family.chunks:
            assert family.spool is not None
            data = family.spool.read(start, length)
            yield {"run_id": run_id, "strand": strand, "seq": seq, "digest": digest, "data": data}


def _tail_row(run_id: int, record: RunRecord) -> NamedRow:
    families = record.families
    progress = {name: each for family in families for name, each in family.progress.items()}
    progress |= {EVENT_PROGRESS: record.event_log.progress} if record.event_log else {}
    held_back = sorted(clean_text(name) for family in families for name in family.held_back)
    return {
        "run_id": run_id,
        "held_back": json.dumps(held_back) if held_back else None,
        "progress": json.dumps(progress, separators=(",", ":")),
    }
