"""Adds, shares, changes and removes the roots of an index."""

from __future__ import annotations

import json
import os

from runlens.model.errors import RunlensError
from runlens.store import schema
from runlens.store.roots import Root, RootOptions, all_roots, own_roots, real_path, this_host
from runlens.store.writing import WriteConnection


def share_root(connection: WriteConnection, path: str, *, is_declared: bool) -> None:
    """Joins the shared root that holds `path`. If `is_declared`, one host's root there becomes shared."""
    roots, host = all_roots(connection), this_host()
    holding = [root for root in roots if root.holds(path) and (is_declared or not root.host)]
    if len(holding) > 1:
        raise RunlensError(
            f"{path} is in roots of {' and '.join(root.host or 'a shared disk' for root in holding)}: "
            "to share it, first run `runlens roots remove` on all but one of those hosts"
        )
    for root in (root for root in holding if host not in root.sharers):
        refuse_overlap(root.path, [other for other in own_roots(connection) if other.id != root.id])
        sharers = sorted({*root.sharers, root.host, host} - {""})
        update_root(connection, root.id, host="", sharers=json.dumps(sharers))


def find_root(connection: WriteConnection, named: str | os.PathLike[str]) -> Root:
    roots = own_roots(connection)
    # The path as typed comes first: the root may be gone, and a symlink in its place.
    for path in (os.path.abspath(named), real_path(named)):
        for root in roots:
            if root.path == path:
                return root
    raise RunlensError(
        f"{real_path(named)} is no root of this index on this host: see `runlens roots`"
    )


def refuse_overlap(path: str, others: list[Root]) -> None:
    for other in others:
        if other.holds(path):
            raise RunlensError(f"{path} is already indexed, in the root {other.path}")
        if other.path.startswith(path.rstrip("/") + "/"):
            raise RunlensError(
                f"{path} contains the root {other.path}: first run "
                f"`runlens roots remove {other.path}`, or sync the other folders one by one"
            )


def add_root(connection: WriteConnection, path: str, options: RootOptions, host: str) -> Root:
    (number,) = connection.new_ids(schema.root, 1)
    root = Root(number, host, path, options, None)
    insert_root(connection, root)
    return root


def insert_root(connection: WriteConnection, root: Root) -> None:
    """Adds a root under the id that it has, as one that no pass has gone over yet."""
    row = {"id": root.id, "host": root.host, "path": root.path, "available": 1}
    connection.insert(schema.root, [row | {"options": root.options.as_json()}])


def update_root(connection: WriteConnection, root_id: int, **columns: object) -> None:
    connection.update(schema.root, [{"id": root_id, **columns}])


def count_write(connection: WriteConnection, root_id: int) -> None:
    connection.execute(
        f"UPDATE rl_root SET writes = coalesce(writes, 0) + 1 WHERE id = {root_id:d}"
    )


def delete_root(connection: WriteConnection, root_id: int) -> None:
    """Deletes a root whose units were forgotten, and whatever else was derived from it."""
    for table in (table for table in schema.DERIVED_TABLES if "root_id" in table.columns):
        connection.execute(f"DELETE FROM {table.name} WHERE root_id = {root_id:d}")
    connection.delete_among(schema.root, [root_id])
