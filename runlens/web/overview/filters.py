"""Filters that open exactly the runs which the overview counts."""

from __future__ import annotations

from collections.abc import Collection

from runlens.query.filter import relations
from runlens.query.filter.parser import quote_text
from runlens.query.filter.selection import Selection
from runlens.store.reading import id_list


def both(*filters: str) -> str:
    return " and ".join(filter(None, filters))


def by_id(ids: Collection[int]) -> str:
    return f"id in ({', '.join(map(str, sorted(ids)))})"


def ids_of(selection: Selection, test: str = "1 = 1") -> set[int]:
    sql = selection.new_sql()
    statement = f"SELECT r.id FROM runs r WHERE {test} AND {selection.where(sql)}"
    return {run_id for (run_id,) in selection.database.rows(statement, sql.params)}


def counted_filter(selection: Selection) -> str:
    """Leaves out what `status` does not count. It is empty if there is nothing to leave out."""
    sql = selection.new_sql()
    others = selection.database.rows(
        f"SELECT r.id, {selection.counts(sql)} FROM runs r WHERE r.counted = 0 AND r.id IN "
        f"(SELECT id FROM rl_run WHERE counted = 0 UNION {relations.SET_ASIDE}) "
        f"AND {selection.where(sql)}",
        sql.params,
    )
    stand_ins = [run_id for run_id, counts in others if counts]
    if len(stand_ins) == len(others):
        return ""
    return f"(run.counted = 1 or {by_id(stand_ins)})" if stand_ins else "run.counted = 1"


def cause_filter(selection: Selection, scope: str, signature: str | None, ids: set[int]) -> str:
    """A filter for just these runs of one cause, which names runs by id only where it must."""
    statuses = selection.database.rows(
        f"SELECT DISTINCT status FROM rl_run WHERE id IN ({id_list(ids)}) ORDER BY 1"
    )
    names = ", ".join(status for (status,) in statuses)
    words = both(
        f"status in ({names})" if statuses[1:] else f"status = {names}",
        f"error_signature = {quote_text(signature)}" if signature else "error_signature is missing",
    )
    for more in ("", scope, "kind != sweep_master"):
        words = both(words, more)
        found = ids_of(selection.narrowed(words))
        if found == ids:
            return words
    if ids <= found and len(found - ids) < len(ids):
        return both(words, f"not {by_id(found - ids)}")
    return by_id(ids)
