"""What tables call each run: a text that `find_run` takes back, and that no other run has.

It is the run's label where its name is an opaque id, and otherwise its name. Where that alone would
not find the run, `@` and the start of its native id follow, or failing that `@id:N`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from runlens.model.run_names import shown_as
from runlens.query.name_endings import may_end_in
from runlens.store.reading import ReadConnection, id_list

_ID_START = 8  # characters
_SHORTEST_ID = 6
_HAS_PLAIN_START = re.compile(rf"[\w-]{{{_ID_START}}}|[\w-]+$")
_HASH = re.compile(r"[a-f\d]{16}|[a-f\d]{8}(-[a-f\d]{4}){3}")
# A command line would take these for an option, an id or a path.
_NOT_TYPABLE = re.compile(r"^[-~/.\s]|^id:\d+$|[/\s]$|@")


class Naming(NamedTuple):
    name: str  # prints in a table as what the run is called
    label: str | None


def namings(database: ReadConnection, run_ids: Iterable[int | None]) -> dict[int, Naming]:
    def other(test: str) -> str:
        return f"EXISTS (SELECT 1 FROM rl_run o WHERE {test} AND o.id <> r.id)"

    start = f"substr(r.native_id, 1, {_ID_START})"
    # The `|| ''` keeps the planner from an index in which thousands of runs may share one value.
    same_start = f"o.native_id >= {start} AND o.native_id < {start} || :top"
    label_is_taken = [other(f"o.{column} = r.label") for column in ("name", "native_id")]
    label_is_taken.append(
        other("o.label = r.label AND (o.duplicate_of IS NULL OR r.duplicate_of IS NOT NULL)")
    )
    label_is_taken.append(
        "EXISTS (SELECT 1 FROM rl_link t WHERE t.type = 'tag' AND t.label = r.label "
        "AND t.child_id <> r.id)"
    )
    twin = other(f"{same_start} AND o.label || '' = r.label")
    # In a column, SQLite works out both sides of an AND, so only a CASE spares the searches.
    rows = database.rows(
        f"SELECT r.id, r.name, r.label, r.native_id, {other('o.name = r.name')}, "
        f"CASE WHEN r.label IS NOT NULL THEN {' OR '.join(label_is_taken)} END, "
        f"CASE WHEN r.label IS NOT NULL THEN {twin} END "
        f"FROM rl_run r WHERE r.id IN ({id_list(filter(None, run_ids))})",
        {"top": "\U0010ffff"},
    )
    labels = {row[0]: row[2] for row in rows if _goes_by_label(*row[1:4])}
    endings = _endings_of_names(database, set(labels.values()))
    found = {}
    for run_id, name, label, native_id, name_is_shared, is_taken, start_is_shared in rows:
        if run_id not in labels:
            shown = f"{name}@id:{run_id}" if name_is_shared else name
        elif not is_taken and label not in endings:
            shown = label
        elif native_id and not start_is_shared and _HAS_PLAIN_START.match(native_id):
            shown = f"{label}@{native_id[:_ID_START]}"
        else:
            shown = f"{label}@id:{run_id}"
        found[run_id] = Naming(shown_as(name, shown), label)
    return found


def name_runs(
    database: ReadConnection,
    rows: Collection[Any],
    id_key: str = "id",
    name_key: str = "name",
    label_key: str | None = "label",
) -> None:
    """Make each row's name print as what its run is called, and add the run's label."""
    found = namings(database, (row[id_key] for row in rows)) if rows else {}
    for row in rows:
        row[name_key], label = found.get(row[id_key], (row[name_key], None))
        if label_key:
            row[label_key] = label


def _goes_by_label(name: str, label: str | None, native_id: str | None) -> bool:
    if not label or not label.isprintable() or _NOT_TYPABLE.search(label):
        return False
    last = re.split("[/#]", name)[-1]
    holds_id = native_id is not None and len(native_id) >= _SHORTEST_ID and native_id in last
    return last != label and (holds_id or bool(_HASH.search(last)))


def _endings_of_names(database: ReadConnection, labels: set[str]) -> set[str]:
    """The labels with which some run's name ends, so that as `RUN` they would find that run."""
    if not labels:
        return set()
    endings = {mark + label for label in labels for mark in "/#"}
    test, params = may_end_in("name", endings)
    names = database.rows(f"SELECT name FROM rl_run WHERE {test}", params)
    return labels & {name[mark.end() :] for (name,) in names for mark in re.finditer("[/#]", name)}
