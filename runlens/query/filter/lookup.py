"""Finds the one run that a person means."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from runlens.model.errors import RunlensError, RunNotFoundError
from runlens.model.values import clean_text
from runlens.query.filter.keys import suggestion
from runlens.query.name_endings import may_end_in
from runlens.store.reading import ReadConnection

RunRef = str | int | os.PathLike[str]

_LISTED = 8
_NAMES_COMPARED = 3000


def find_run(database: ReadConnection, ref: RunRef) -> int:
    text = f"id:{ref}" if isinstance(ref, int) else os.fspath(ref)
    for where, params in _readings(database, text):
        rows = database.rows(
            f"SELECT r.id, coalesce(r.path, r.name) FROM rl_run r WHERE {where} "
            f"ORDER BY r.name, r.root_id LIMIT {_LISTED + 1}",
            params,
        )
        if len(rows) == 1:
            return int(rows[0][0])
        if rows:
            listed = "".join(f"\n  id:{number}  {place}" for number, place in rows[:_LISTED])
            more = "\n  and more" if len(rows) > _LISTED else ""
            raise RunlensError(f"{text!r} names more than one run; choose among:{listed}{more}")
    raise RunNotFoundError(f"no run in the index is called {text!r}{_near(database, text)}")


def _readings(database: ReadConnection, text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A WHERE clause for each way in which the text could name a run, the most exact first."""
    if number := re.fullmatch(r"id:(\d{1,18})", text):
        yield "r.id = :id", {"id": int(number[1])}
        return
    if not text or "\0" in text:
        return
    yield from _as_path(database, text)
    name = clean_text(text.rstrip("/") or text)
    params = {"name": name, "above": name + "\U0010ffff"}
    yield "r.name = :name", params
    yield "r.id IN (SELECT run_id FROM tags WHERE tag = :name)", params
    yield "r.native_id = :name", params
    yield may_end_in("r.name", ["/" + name, "#" + name])
    yield "r.label = :name AND r.duplicate_of IS NULL", params  # a duplicate lends its label
    yield "r.label = :name", params
    called, _, which = name.rpartition("@")  # as tables tell apart the runs of one label or name
    if number := re.fullmatch(r"id:(\d{1,18})", which):
        test = "r.id = :id AND :called IN (r.name, r.label)"
        yield test, {"id": int(number[1]), "called": called}
    elif called and which:
        test = f"r.label = :called AND substr(r.native_id, 1, {len(which)}) = :which"
        yield test, {"called": called, "which": which}
    yield "r.native_id > :name AND r.native_id < :above", params
    yield may_end_in("r.name", [name])
    if name.startswith("…") and name[1:]:  # as a narrow table cuts it
        yield may_end_in("r.name", [name[1:]])
        called, _, which = name[1:].partition("@")
        yield (
            "substr(r.label, length(r.label) - :size + 1) = :name AND "
            f"(substr(coalesce(r.native_id, ''), 1, {len(which)}) = :which OR 'id:' || r.id = :which)",
            {"name": called, "size": len(called), "which": which},
        )


def _as_path(database: ReadConnection, text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    roots = database.rows("SELECT id, path FROM rl_root")
    if (
        database.location.is_server
    ):  # several hosts may have this path, so try this host's roots first
        from runlens.store.roots import own_roots

        yield from _in_roots([(root.id, root.path) for root in own_roots(database)], text)
    yield from _in_roots(roots, text)


def _in_roots(roots: list[tuple[int, str]], text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    expanded = os.path.expanduser(text)
    for path in dict.fromkeys([os.path.realpath(expanded), os.path.abspath(expanded)]):
        holding = [(number, root) for number, root in roots if f"{path}/".startswith(f"{root}/")]
        names = {f"n{number}": clean_text(os.path.relpath(path, root)) for number, root in holding}
        if names:
            yield (
                " OR ".join(f"(r.root_id = {key[1:]} AND r.name = :{key})" for key in names),
                names,
            )


def _near(database: ReadConnection, text: str) -> str:
    word = clean_text(os.path.basename(text.rstrip("/")))
    similar = database.dialect.contains("name", ":part")
    rows = database.rows(
        f"SELECT name FROM rl_run WHERE {similar} ORDER BY name LIMIT {_NAMES_COMPARED}",
        {"part": word[: max(len(word) // 2, 1)]},
    ) or database.rows(f"SELECT name FROM rl_run ORDER BY name LIMIT {_NAMES_COMPARED}")
    names = [name for (name,) in rows] + [tag for (tag,) in database.rows("SELECT tag FROM tags")]
    labelled = f"SELECT DISTINCT label FROM rl_run WHERE label IS NOT NULL LIMIT {_NAMES_COMPARED}"
    names += [label for (label,) in database.rows(labelled)]
    endings = [name.rpartition("/")[2] for name in names]
    return suggestion(text, names) or suggestion(word, endings) or "; `runlens ls` lists them"
