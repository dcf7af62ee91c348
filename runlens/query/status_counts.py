"""How many runs have each status."""

from __future__ import annotations

from collections import Counter

from runlens.model.status import Status
from runlens.query.filter import relations
from runlens.query.filter.selection import Selection
from runlens.query.sampling import spread
from runlens.store.reading import ReadConnection, id_list

Tally = Counter[tuple[str, int]]  # by status, and whether the runs are counted

_SAMPLED = 100


def count_statuses(selection: Selection) -> Tally:
    database, sql = selection.database, selection.new_sql()
    if not selection.is_everything:
        rows = database.rows(
            f"SELECT r.status, {selection.counts(sql)}, count(*) FROM runs r "
            f"WHERE {selection.where(sql)} GROUP BY 1, 2",
            sql.params,
        )
        return Counter({(status, counted): n for status, counted, n in rows})
    tally = _as_stored(database)
    if selection.has_set_aside:
        for status, counted, n in database.rows(
            "SELECT status, counted, count(*) FROM rl_run "
            f"WHERE id IN ({relations.SET_ASIDE}) GROUP BY 1, 2"
        ):
            tally[status, counted] -= n
            tally[status, 0] += n
    return tally


def _as_stored(database: ReadConnection) -> Tally:
    """Each status is counted in its own range of the index, except the commonest.

    That one is what remains of the total, which SQLite counts a page at a time.
    """
    last = database.value(f"SELECT max(id) FROM rl_run WHERE id < {2**62}") or 0
    sample = id_list(spread(range(1, last + 1), _SAMPLED))
    seen = Counter(database.rows(f"SELECT status, counted FROM rl_run WHERE id IN ({sample})"))
    usual = max(seen, key=seen.__getitem__, default=(Status.COMPLETE.value, 1))
    others = [(s.value, counted) for s in Status for counted in (0, 1) if (s, counted) != usual]
    counts = ", ".join(
        f"(SELECT count(*) FROM rl_run WHERE status = '{status}' AND counted = {counted})"
        for status, counted in others
    )
    ((total, *found),) = database.rows(f"SELECT (SELECT count(*) FROM rl_run), {counts}")
    return Counter(dict(zip(others, found, strict=True)) | {usual: total - sum(found)})
