"""Applies today's masking to the rows that are stored, without reading any run's files."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from runlens.model.masking import MASK, mask_location, mask_text, mask_value, may_hold_secret
from runlens.model.signatures import error_signature
from runlens.model.values import decode_param, encode_param, flatten, strict_json
from runlens.store import schema
from runlens.store.ingest.param_ledger import ParamLedger
from runlens.store.reading import id_list
from runlens.store.root_writing import count_write
from runlens.store.roots import all_roots
from runlens.store.tables import Table
from runlens.store.writing import WriteConnection

_RUNS_AT_ONCE = 200

Row = dict[str, Any]


def _mask_json(text: str) -> str:
    return strict_json(mask_value(json.loads(text)))


def _columns(
    text: str = "", documents: str = "", locations: str = ""
) -> dict[str, Callable[[str], str]]:
    masks = {text: mask_text, documents: _mask_json, locations: mask_location}
    return {name: mask for names, mask in masks.items() for name in names.split()}


_OF_RUNS = {
    schema.run: _columns(
        "native_id project task_id native_status status_detail version target note node "
        "fingerprint error_type error_message"
    ),
    schema.document: _columns(documents="config results"),
    schema.details: _columns(documents="details sections"),
    schema.task: _columns("task_id native_status node job_id submission error", "details sections"),
    schema.run_input: _columns("name hash path"),
    schema.artifact: _columns("type refusal task_id", locations="path log_base"),
    schema.event: _columns("type status message", "data"),
    schema.usage: _columns("stage model"),
}
_OF_ROOTS = {
    schema.link: _columns("label ref version"),
    schema.problem: _columns("message"),
    schema.project: _columns("project", locations="path"),
}


def mask_stored_rows(connection: WriteConnection) -> None:
    """Covers the roots of every host. Doing it twice does no harm."""
    for root in all_roots(connection):
        with connection.root_lock(root.id, root.path):
            own = f"root_id = {root.id:d}"
            ids = [number for (number,) in connection.rows(f"SELECT id FROM rl_run WHERE {own}")]
            for start in range(0, len(ids), _RUNS_AT_ONCE):
                with connection.transaction():
                    _mask_runs(connection, id_list(ids[start : start + _RUNS_AT_ONCE]))
            with connection.transaction():
                for table, masks in _OF_ROOTS.items():
                    _mask_rows(connection, table, masks, own)
                count_write(connection, root.id)
    with connection.transaction():
        connection.serialize()
        _mask_keys(connection)


def _mask_runs(connection: WriteConnection, ids: str) -> None:
    changed = {
        table: _mask_rows(connection, table, masks, f"{table.first} IN ({ids})")
        for table, masks in _OF_RUNS.items()
    }
    signatures = [
        {"id": new["id"], "error_signature": error_signature(*_error_of(new))}
        for old, new in changed[schema.run]
        if _error_of(new) != _error_of(old)
    ]
    connection.update(schema.run, signatures)
    documents = {old["run_id"]: (old, new) for old, new in changed[schema.document]}
    touched = _mask_params(connection, ids, documents)
    _drop_secret_metrics(connection, documents)
    touched |= {old[table.first] for table, pairs in changed.items() for old, _ in pairs}
    # The digest no longer describes the rows, so the run is written anew when it is next read.
    connection.update(schema.run, [{"id": run_id, "digest": 0} for run_id in touched])


def _error_of(run: Row) -> tuple[str | None, str | None]:
    return run["error_type"], run["error_message"]


def _mask_rows(
    connection: WriteConnection, table: Table, masks: dict[str, Callable[[str], str]], where: str
) -> list[tuple[Row, Row]]:
    """Returns each row that changed, as it was and as it is."""
    columns, changed = [*table.key, *masks], []
    for values in connection.rows(f"SELECT {', '.join(columns)} FROM {table.name} WHERE {where}"):
        old = dict(zip(columns, values, strict=True))
        new = old | {
            name: mask(old[name])
            for name, mask in masks.items()
            if old[name] and may_hold_secret(old[name])
        }
        if new != old:
            changed.append((old, new))
    connection.update(table, [new for _, new in changed])
    return changed


def _masked_leaves(old: Row, new: Row, column: str) -> Row:
    """The leaves of a document that its masking changed."""
    before, after = (flatten(json.loads(row[column] or "{}")) for row in (old, new))
    return {key: leaf for key, leaf in after.items() if key in before and before[key] != leaf}


def _mask_params(
    connection: WriteConnection, ids: str, documents: dict[int, tuple[Row, Row]]
) -> set[int]:
    """Returns the runs that had a secret among their params."""
    by_run = defaultdict(list)
    for run_id, *param in connection.rows(
        "SELECT p.run_id, p.key_id, k.key, p.type, p.text FROM rl_param p "
        f"JOIN rl_key k ON k.id = p.key_id WHERE p.run_id IN ({ids})"
    ):
        by_run[run_id].append(param)
    updates: list[Row] = []
    for run_id, params in by_run.items():
        if not may_hold_secret(" ".join(f"{key} {text}" for _, key, _, text in params)):
            continue
        # Not every param comes from the config, but the config shows more of what surrounds one.
        leaves = {key: decode_param(kind, text) for _, key, kind, text in params}
        if run_id in documents:
            leaves |= _masked_leaves(*documents[run_id], "config")
        masked = mask_value(leaves)
        for key_id, key, _, old_text in params:
            kind, number, text = encode_param(masked.get(mask_text(key), MASK))
            if text != old_text:
                updates.append(
                    {"run_id": run_id, "key_id": key_id, "type": kind, "num": number, "text": text}
                )
    touched, ledger = {row["run_id"] for row in updates}, ParamLedger(connection)
    with ledger.changing(touched):
        connection.update(schema.param, updates)
    ledger.settle()
    return touched


def _drop_secret_metrics(
    connection: WriteConnection, documents: dict[int, tuple[Row, Row]]
) -> None:
    """A result that is a numeric password also became a metric."""
    for run_id, (old, new) in documents.items():
        keys = connection.rows_among(
            "SELECT id FROM rl_key WHERE key IN ({})", _masked_leaves(old, new, "results")
        )
        connection.delete(schema.metric, [{"run_id": run_id, "key_id": key} for (key,) in keys])


def _mask_keys(connection: WriteConnection) -> None:
    keys = dict(connection.rows("SELECT key, id FROM rl_key"))
    for key, key_id in list(keys.items()):
        if (masked := mask_text(key)) != key:
            # Two keys may differ only in their secrets. The number goes in front, where masking
            # again cannot take it for part of a secret.
            masked = f"{key_id}~{masked}" if masked in keys else masked
            keys[masked] = key_id
            connection.update(schema.key, [{"id": key_id, "key": masked}])
