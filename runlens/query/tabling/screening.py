"""Spares `--select` from weighing each of very many configurations that were run only once.

In a random search nearly all are such. Those of one cell and status differ only in their score, so
it is enough to keep the best of them and to count the others.
"""

from __future__ import annotations

import json
from collections import Counter
from itertools import compress
from typing import Any, NamedTuple

from runlens.model.deltas import Direction
from runlens.model.status import Status
from runlens.query.filter.terms import Term
from runlens.query.population import Population
from runlens.store.reading import id_list

_FEWEST_RUNS = 1000
_NEAR = 1e-9  # far wider than a tie, and than what a score loses by being fetched as text
_UNFINISHED, _SOUND, _ODD = range(3)


class Screening(NamedTuple):
    kept: list[int] | None  # the runs that are still to be weighed, or None for all
    statuses: Counter[Status]  # of the others
    beaten: Counter[tuple[Any, ...]]  # by cell, how many of the others have a score


def unscreened() -> Screening:
    return Screening(None, Counter(), Counter())


def screen(population: Population, score: Term, direction: Direction) -> Screening:
    numbers = population.configurations.numbers if population.configurations else {}
    if len(numbers) < _FEWEST_RUNS or population.is_by_tag:
        return unscreened()
    # A configuration's number is the id of its first run.
    repeated = {number for run, number in numbers.items() if run != number}
    shared = list(compress(numbers, map(repeated.__contains__, numbers.values())))
    if 2 * len(shared) > len(numbers):
        return unscreened()
    kept, statuses, beaten = shared, Counter[Status](), Counter[tuple[Any, ...]]()
    for *cell, status, kind, listed_ids, listed_scores in _lone_runs(population, score, shared):
        ids = json.loads(f"[{listed_ids}]")
        own = set(ids) if kind == _ODD else {min(ids)}  # the first run gives the cell its heading
        if kind == _SOUND:
            scores = list(map(float, listed_scores.split(",")))
            best = min(scores) if direction == "lower" else max(scores)
            margin = abs(best) * _NEAR
            is_near = (best + margin).__ge__ if direction == "lower" else (best - margin).__le__
            own.update(compress(ids, map(is_near, scores)))
            beaten[tuple(cell)] += len(ids) - len(own)
        statuses[Status(status)] += len(ids) - len(own)
        kept += own
    return Screening(kept, statuses, beaten)


def _lone_runs(population: Population, score: Term, shared: list[int]) -> list[Any]:
    """The ids and scores of the runs that are not `shared`, by cell, status and kind."""
    sql = population.selection.new_sql()

    def per_run() -> list[str]:
        value = score.number(sql)
        is_sound = f"abs({value}) < 1e300 AND r.id NOT IN (SELECT run_id FROM rl_divergence)"
        kind = (
            f"CASE WHEN NOT {population.gives_metrics()} THEN {_UNFINISHED} "
            f"WHEN {is_sound} THEN {_SOUND} ELSE {_ODD} END"
        )
        return [f"{kind} AS kind", f"{value} AS score"]

    keys = ", ".join([*population.key_columns[: len(population.named)], "status", "kind"])
    lone = f" WHERE id + 0 NOT IN ({id_list(shared)})" if shared else ""
    joined = sql.dialect.joined_ids
    return population.database.rows(
        f"SELECT {keys}, {joined('id')}, {joined('score')} "
        f"FROM ({population.select(sql, per_run)}) chosen{lone} GROUP BY {keys}",
        sql.params,
    )
