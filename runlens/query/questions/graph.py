"""`graph`: the selected runs and their edges."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from runlens.answers.rows import Row
from runlens.model.times import Moment, answered, now, stored
from runlens.query.cells import fetch_tags
from runlens.query.filter.selection import Selection
from runlens.query.naming import name_runs
from runlens.query.questions.show import SCHEMA_VERSION

if TYPE_CHECKING:
    from runlens.answers.graph import Edge, Graph, Node, NodeT

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def build_graph(
    selection: Selection,
    extend: Callable[[Node, Row, Moment | None], NodeT],
    *,
    with_groups: bool = False,
) -> Graph[NodeT]:
    """The graph. An upstream or container that is not selected or indexed is an `external` node.

    `extend` may add keys to each node, given the keys that its source recorded and its start.
    """
    database, sql = selection.database, selection.new_sql()
    runs = database.dicts(
        "SELECT r.id, r.name, r.path, o.path AS root, r.kind, r.status, r.native_status, r.note, "
        "r.target, r.fingerprint, r.started_at, r.code_hash, r.data_hash, r.results, d.details "
        "FROM runs r JOIN rl_root o ON o.id = r.root_id JOIN rl_details d ON d.run_id = r.id "
        f"WHERE {selection.where(sql)} ORDER BY o.path, r.name, r.root_id",
        sql.params,
    )
    nodes = _Nodes()
    tags = fetch_tags(database, [run["id"] for run in runs])
    for run in runs:
        nodes.add_run(run, tags.get(run["id"], []))
    sql = selection.new_sql()
    for run_id, kind, name, digest in database.stream(
        "SELECT run_id, type, name, hash FROM rl_input WHERE type IN ('code', 'data') "
        f"AND {selection.among(sql, 'run_id')} ORDER BY run_id, seq",
        sql.params,
    )[1]:
        node = nodes.by_run[run_id]
        (node["tree_hashes"] if kind == "code" else node["data_hashes"])[name] = digest
    edges = _edges(selection, nodes)
    name_runs(database, nodes.by_run.values(), "run_id", label_key=None)
    roots = [path for (path,) in database.rows("SELECT path FROM rl_root")]
    by_id = {run["id"]: run for run in runs}

    def extended(node: Node) -> NodeT:
        run = by_id.get(node["run_id"], {})
        return extend(node, json.loads(run.get("details") or "{}"), answered(run.get("started_at")))

    graph: Graph[NodeT] = {
        "schema_version": SCHEMA_VERSION,
        "root": os.path.commonpath(roots) if roots else None,
        "generated_at": answered(stored(now())),
        "nodes": list(map(extended, nodes.by_id.values())),
        "edges": edges,
        "notes": [],
    }
    if with_groups:
        graph["groups"] = {
            "same_tree": nodes.sharing(runs, "code_hash"),
            "same_data": nodes.sharing(runs, "data_hash"),
        }
    return graph


class _Nodes:
    def __init__(self) -> None:
        self.by_id: dict[str, Node] = {}
        self.by_run: dict[int, Node] = {}

    def _add(self, address: str, name: str, run_id: int | None, status: str) -> Node:
        if address in self.by_id:  # the same path on another host
            address = f"{address}@{run_id}"
        node: Node = {
            "id": address,
            "label": os.path.basename(address),
            "kind": "external",
            "status": status,
            "note": None,
            "target": None,
            "fingerprint": None,
            "tag": None,
            "tree_hashes": {},
            "data_hashes": {},
            "metrics": {},
            "tags": [],
            "name": name,
            "run_id": run_id,
            "native_status": None,
        }
        self.by_id[address] = node
        if run_id is not None:
            self.by_run[run_id] = node
        return node

    def add_run(self, run: Row, tags: list[str]) -> None:
        results = json.loads(run["results"] or "{}")
        node = self._add(_address(run["root"], run["name"]), run["name"], run["id"], run["status"])
        node |= {
            "kind": run["kind"],
            "note": run["note"],
            "target": run["target"],
            "fingerprint": run["fingerprint"],
            "native_status": run["native_status"],
            "tag": tags[0] if tags else None,
            "tags": tags,
            "metrics": {key: _number(v) for key, v in results.items() if _is_number(v)},
        }

    def id_of(self, run_id: int | None, far: Row) -> str:
        """The id of the node at one end of an edge. A missing node is first made from `far`."""
        if run_id is None:
            node = self.by_id.get(far["ref"]) or self._add(far["ref"], far["ref"], None, "unknown")
        else:
            node = self.by_run.get(run_id) or self._add(
                _address(far["root"], far["name"]), far["name"], run_id, far["status"]
            )
        return node["id"]

    def sharing(self, runs: list[Row], column: str) -> list[list[str]]:
        groups = defaultdict(list)
        for run in runs:
            groups[run[column]].append(self.by_run[run["id"]]["id"])
        return [sorted(ids) for digest, ids in groups.items() if digest and len(ids) > 1]


def _address(root: str, name: str) -> str:
    return root + name[1:] if name.partition("#")[0] == "." else os.path.join(root, name)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or value in _NOT_FINITE


def _number(value: float | str) -> float:
    return float(value) if isinstance(value, str) else value


def _edges(selection: Selection, nodes: _Nodes) -> list[Edge]:
    sql = selection.new_sql()
    found = selection.database.dicts(
        "SELECT l.parent_id, l.child_id, l.type, l.stale, l.ref, p.name, p.status, o.path AS root "
        "FROM rl_link l LEFT JOIN rl_run p ON p.id = l.parent_id "
        "LEFT JOIN rl_root o ON o.id = p.root_id WHERE l.type <> 'tag' "
        f"AND {selection.among(sql, 'coalesce(l.child_id, l.parent_id)')} ORDER BY p.name, l.ref",
        sql.params,
    )
    edges = {
        (nodes.id_of(row["parent_id"], row), nodes.id_of(row["child_id"], row), row["type"]): row
        for row in found
    }
    return [
        {
            "source": source,
            "target": target,
            "type": kind,
            "stale": edges[source, target, kind]["stale"],
        }
        for source, target, kind in sorted(edges)
    ]
