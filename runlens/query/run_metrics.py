"""All the metrics of some runs, with each curve's bare key meaning what it does in a filter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from runlens.model.values import CURVE_FIGURES, LAST_EPOCH, LAST_STEP
from runlens.query.cells import ByKey, fetch_metrics
from runlens.query.filter.curve_terms import CurveTerm
from runlens.query.filter.keys import Keys, Known
from runlens.store.reading import ReadConnection, id_list


def curve_key_ids(database: ReadConnection, runs: str) -> set[int]:
    """`runs` is a list of ids, as SQL."""
    statement = f"SELECT DISTINCT key_id FROM rl_series WHERE run_id IN ({runs}) AND rule <> 'axis'"
    return {key_id for (key_id,) in database.rows(statement)}


def all_metrics(keys: Keys, run_ids: Sequence[int], *, every_curve: bool = False) -> ByKey:
    """A curve whose name a param has taken in all these runs needs `every_curve`, or `--at`."""
    found = fetch_metrics(keys.database, run_ids, None)
    ids = set(found)
    if every_curve or keys.picks:
        ids |= curve_key_ids(keys.database, id_list(run_ids))
    return with_computed(keys, found, ids, run_ids)


def with_computed(
    keys: Keys, found: ByKey, key_ids: Iterable[int], run_ids: Sequence[int]
) -> ByKey:
    """The stored metrics, with what a curve's key or an alias means put in their place."""
    for each in keys.known(key_ids):
        if isinstance(term := keys.metric(each), CurveTerm):
            found[each.id] = term.fetch(keys.database, run_ids)
    return keys.merged(found)


def figures_among(keys: Keys, known: Sequence[Known]) -> set[str]:
    """The keys that sum a curve up, such as `loss:min`."""
    older = tuple(end for end in CURVE_FIGURES if end != ":mean")
    return {each.key for each in known if each.key.endswith(older)} | only_on_request(keys, known)


def only_on_request(keys: Keys, known: Sequence[Known]) -> set[str]:
    """A curve's mean and how far the curves got: no result of a run, and not better or worse.

    A result that a user called `reward:mean` is told from a curve's mean by having no curve.
    """
    names = {each.key for each in known}
    means = {name for name in names if name.endswith(":mean")}
    means = {name for name in means if keys.find(name.removesuffix(":mean")).is_curve}
    return means | (names & {LAST_STEP, LAST_EPOCH})
