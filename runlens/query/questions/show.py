"""`show`: all that the index holds about one run."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from runlens.answers.rows import Row
from runlens.model.errors import RunlensError
from runlens.query.cells import fetch_tags, table_of
from runlens.query.curves import curve_notes, fetch_curves, fetch_figures
from runlens.query.filter import relations
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import BARE_COLUMNS
from runlens.query.loans import duplicates_of
from runlens.query.naming import namings
from runlens.query.questions.marks import marks_where
from runlens.query.staleness import stale_among
from runlens.store.reading import ReadConnection

if TYPE_CHECKING:
    from runlens.answers.show import Downstream, Relative, RunColumns, RunDetail, Upstream

SCHEMA_VERSION = 1


def describe_run(
    selection: Selection,
    run_id: int,
    task_id: str | None = None,
    version_in: Callable[[Row], str | None] = lambda details: None,
) -> RunDetail:
    """The run's own keys, and beside them any other keys that its source recorded.

    `task_id` shows the run as one of its attempts recorded it. `version_in` finds a version among
    the source's keys of a downstream run, for when the index holds none.
    """
    database, sql = selection.database, selection.new_sql()
    (run,) = table_of(
        database,
        f"SELECT {', '.join('r.' + name for name in BARE_COLUMNS)}, d.details, d.sections, "
        "r.start_is_guess, "
        "r.duplicate_of, "
        f"{relations.remark(sql, selection.stale_after_s)} AS remark "
        f"FROM runs r JOIN rl_details d ON d.run_id = r.id WHERE r.id = {run_id:d}",
        sql.params,
    )
    details, sections = json.loads(run.pop("details") or "{}"), run.pop("sections")
    if task_id is not None:
        chosen = _task_view(database, run_id, task_id, run["name"])
        details, sections = details | json.loads(chosen[0] or "{}"), chosen[1] or sections
    tags = fetch_tags(database, [run_id]).get(run_id, [])
    own = f"WHERE run_id = {run_id:d}"
    config, results, remark = run.pop("config"), run.pop("results"), run.pop("remark")
    duplicate_of = run.pop("duplicate_of")
    columns: RunColumns = run
    upstream, downstream = _upstream(database, run_id), _downstream(database, run_id, version_in)
    relatives: list[Relative] = [*upstream, *downstream]
    stale = stale_among(database, [run_id, *(each["id"] for each in relatives)])
    owner_id = duplicate_of or run["owner_id"]
    named = namings(database, [run_id, owner_id, *(each["id"] for each in relatives)])
    columns["name"] = named[run_id].name
    for each in relatives:
        each["run"] = named[each["id"]].name if each["id"] else None
        each["is_stale"] = int(each["id"] in stale)
    described: RunDetail = {
        "schema_version": SCHEMA_VERSION,
        **columns,
        "config": json.loads(config or "{}"),
        "results": json.loads(results or "{}"),
        "remark": remark,
        "is_stale": int(run_id in stale),
        "tag": tags[0] if tags else None,
        "tags": tags,
        "marks": list(marks_where(database, f"m.run_id = {run_id:d}")),
        "lineage": {"upstream": upstream, "downstream": downstream},
        "owner": named[owner_id].name if owner_id else None,
        "label": named[run_id].label,
        "duplicate_of": duplicate_of,
        "duplicates": duplicates_of(selection.keys, run_id),
        "inputs": table_of(database, f"SELECT type, name, hash FROM rl_input {own} ORDER BY seq"),
        "artifacts": table_of(
            database, f"SELECT type, path, bytes, modified_at FROM rl_artifact {own} ORDER BY seq"
        ),
        "problems": table_of(
            database, f"SELECT path, message, since FROM rl_problem {own} ORDER BY seq"
        ),
        "curves": fetch_curves(database, run_id),
        "curve_figures": (figures := fetch_figures(database, run_id)),
        "sections": json.loads(sections or "[]"),
        "notes": [*details.pop("run_notes", ()), *curve_notes(database, run_id, figures)],
    }
    # A source's own `schema_version` describes its own keys, so it replaces ours.
    taken = described.keys() - {"schema_version"}
    # A source's own `label` was a released key before runs had one.
    taken -= {"label"} if described["label"] is None else set()
    cast(Row, described).update((k, value) for k, value in details.items() if k not in taken)
    return described


def _task_view(
    database: ReadConnection, run_id: int, task_id: str, name: str
) -> tuple[str | None, str | None]:
    rows = database.rows(
        f"SELECT task_id, details, sections FROM rl_task WHERE run_id = {run_id:d} ORDER BY seq"
    )
    for found, details, sections in rows:
        if found == task_id:
            return details, sections
    listed = ", ".join(row[0] for row in rows[:8]) or "none"
    raise RunlensError(f"{name} has no attempt or task {task_id!r}; it has {listed}")


def _upstream(database: ReadConnection, run_id: int) -> list[Upstream]:
    rows = database.dicts(
        "SELECT coalesce(l.label, r.name) AS name, coalesce(r.path, r.name, l.ref) AS path, "
        "coalesce(l.version, r.version) AS timestamp, r.id, r.name AS run, r.status, l.stale "
        "FROM rl_link l LEFT JOIN rl_run r ON r.id = l.parent_id "
        f"WHERE l.child_id = {run_id:d} AND l.type IN {relations.LINEAGE} ORDER BY 2, 1"
    )
    return cast("list[Upstream]", rows)


def _downstream(
    database: ReadConnection, run_id: int, version_in: Callable[[Row], str | None]
) -> list[Downstream]:
    rows = database.dicts(
        "SELECT DISTINCT coalesce(r.path, r.name, l.ref) AS path, r.version AS timestamp, r.note, "
        "r.id, r.name AS run, r.status, l.stale, CASE WHEN r.version IS NULL THEN "
        "(SELECT d.details FROM rl_details d WHERE d.run_id = r.id) END AS details "
        "FROM rl_link l LEFT JOIN rl_run r ON r.id = l.child_id "
        f"WHERE l.parent_id = {run_id:d} AND l.type IN {relations.LINEAGE} ORDER BY 1"
    )
    for row in rows:
        details = row.pop("details")
        row["timestamp"] = version_in(json.loads(details)) if details else row["timestamp"]
    return cast("list[Downstream]", rows)
