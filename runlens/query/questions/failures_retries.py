"""The failed runs whose configuration has since completed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from runlens.model.worth import names_the_run
from runlens.query.filter.selection import Selection
from runlens.query.param_values import ids_of, read_sums, sums_without
from runlens.query.questions.failures_suspects import tally
from runlens.query.sampling import spread
from runlens.store.reading import id_list

ENDED = "coalesce(r.finished_at, r.last_activity_at, r.started_at)"
_SAMPLED = 300


def later_completions(selection: Selection, failed: Mapping[int, Any]) -> dict[int, int]:
    """For each failed run, given with its end, the newest later complete run of equal params.

    The whole index is searched, since a filter such as `status=failed` would hide the retry.
    """
    database, sql = selection.database, selection.new_sql()
    failed = {run: end for run, end in failed.items() if end is not None}
    if not failed:
        return {}
    is_later = f"{ENDED} > {sql.value(min(failed.values()))}"
    source = f"runs r WHERE r.status = 'complete' AND r.counted = 1 AND {is_later}"
    if not (complete := ids_of(database, f"SELECT r.id FROM {source}", sql.params)):
        return {}
    tallies = tally(database, spread(list(failed), _SAMPLED) + spread(complete, _SAMPLED))
    keys = selection.keys.known(tallies)
    own = [each.id for each in keys if names_the_run(tallies[each.id].spread(each.key))]
    if not own:  # the stored sums are then final, so only the runs that share one need be read
        totals = f"SELECT total FROM rl_param_sum WHERE run_id IN ({id_list(failed)})"
        alike = ids_of(database, f"SELECT run_id AS id FROM rl_param_sum WHERE total IN ({totals})")
        if not (complete := list(set(alike).intersection(complete))):
            return {}
    sums = sums_without(database, read_sums(database, sorted([*failed, *complete])), own)
    # Runs with no params are not known to be alike.
    shared = {sums[run] for run in failed}.intersection(map(sums.get, complete)) - {0}
    candidates = [run for run, total in sums.items() if total in shared]
    newest: dict[tuple[Any, ...], tuple[Any, int]] = {}
    waiting = []
    for run, end, *place in database.rows(
        f"SELECT r.id, {ENDED}, r.project, r.target FROM rl_run r "
        f"WHERE r.id IN ({id_list(candidates)})"
    ):
        configuration = (sums[run], *place)
        if run in failed:
            waiting.append((run, end, configuration))
        else:
            newest[configuration] = max(newest.get(configuration, (end, run)), (end, run))
    return {run: newest[c][1] for run, end, c in waiting if c in newest and newest[c][0] > end}
