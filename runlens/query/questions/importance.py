"""`importance`: which params move a metric. It selects its runs in SQL, and then works on arrays."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np

from runlens.answers.rows import Rows
from runlens.model.deltas import guess_direction
from runlens.model.errors import UsageError
from runlens.model.lookalikes import marked
from runlens.model.status import Status
from runlens.query.cells import fetch_params
from runlens.query.effects.factors import (
    ABSENT,
    Factor,
    Floats,
    Param,
    factors_of,
    filled_codes,
    tamed,
    varying_params,
)
from runlens.query.effects.forest import Forest
from runlens.query.filter.parser import split_keys
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import MetricTerm, ParamTerm
from runlens.query.globs import resolve_metrics
from runlens.query.population import Population
from runlens.query.population.caveats import runs, status_notes
from runlens.query.population.members import GIVING_METRICS, listed
from runlens.query.sampling import spread
from runlens.query.statement import require_count
from runlens.store.reading import id_list

if TYPE_CHECKING:
    from runlens.answers.importance import ImportanceRow

_COLUMNS = ("key", "importance", "best_value", "tied_with")
_MOST_RUNS = 3000
_FEWEST_RUNS, _FEWEST_CONFIGURATIONS = 15, 8
_GOOD_FIT = 0.5
_NOTABLE_SHARE = 0.03


class Importance:
    """An answer with no rows means that no ranking can be trusted, and its notes say why."""

    def __init__(self, selection: Selection, metric: str) -> None:
        typed = split_keys(metric)
        if len(typed) != 1 or typed[0] in ("+", "-"):
            raise UsageError("importance takes one metric, such as --metric val.loss")
        self._sign = typed[0][0] if typed[0][0] in "+-" else ""
        self._metric, *others = resolve_metrics(selection, [typed[0].removeprefix(self._sign)])
        if others:
            fitting = ", ".join(term.label for term in (self._metric, *others[:7]))
            raise UsageError(f"importance takes one metric, and {typed[0]} fits several: {fitting}")
        self._selection, self._database = selection, selection.database
        self._population, self._notes = Population(selection), selection.notes
        self._labels: dict[str, str] = {}

    def rows(self, limit: int | None) -> Rows[ImportanceRow]:
        require_count(limit)
        ranked = self._ranked()
        return Rows(_COLUMNS, ranked[:limit], total=len(ranked))

    def _ranked(self) -> list[ImportanceRow]:
        label, measured = self._metric.label, self._measured()
        if len(measured) < _FEWEST_RUNS:
            return self._refuse(
                f"too few runs: {len(measured)} with a finite {label}, and it takes {_FEWEST_RUNS}"
            )
        ids = spread(list(measured), _MOST_RUNS)
        if len(ids) < len(measured):
            self._notes.append(
                f"this is from an even sample of {len(ids):,} of {runs(len(measured))}"
            )
        metric = np.array([measured[run] for run in ids], float)
        if metric.min() == metric.max():
            return self._refuse(f"{label} is the same in every run")
        if not (params := self._settings(ids)):
            return self._refuse("no setting varies among these runs")
        metric, by_rank = tamed(metric)
        if by_rank:
            self._notes.append(f"a few runs have an extreme {label}, so its ranks are used")
        return self._weigh(factors_of(params), metric, ids)

    def _refuse(self, reason: str) -> list[ImportanceRow]:
        self._notes.insert(0, reason)
        return []

    def _measured(self) -> dict[int, float]:
        """The finite values by run, in an order that does not depend on how the index was built."""
        population, term, sql = self._population, self._metric, self._selection.new_sql()
        value = term.number(sql)
        is_nan = "1 = 0"
        if isinstance(term, MetricTerm):
            is_nan = f"{value} IS NULL AND {term.exists(sql)}"
        found = self._database.rows(
            f"SELECT r.id, r.status, {value}, {is_nan} FROM runs r WHERE {population.where(sql)} "
            "ORDER BY r.name, r.root_id",
            sql.params,
        )
        statuses = Counter(row[1] for row in found)
        counts = {status: statuses[status] for status in Status}
        self._notes += status_notes(population, counts, "a filter on status")
        measured, faults = {}, Counter[str]()
        for run, status, number, nan in found:
            if population.counts_every_status or status in GIVING_METRICS:
                if number is not None and math.isfinite(number):
                    measured[run] = number
                else:
                    faults["NaN" if nan else "absent" if number is None else "infinite"] += 1
        if faults:
            named = ", ".join(f"{fault} in {runs(n)}" for fault, n in sorted(faults.items()))
            diverged = "; `ls diverged` shows their params" if set(faults) - {"absent"} else ""
            self._notes.append(f"left out, as {term.label} is {named}{diverged}")
        return measured

    def _settings(self, ids: Sequence[int]) -> list[Param]:
        fetched = fetch_params(self._database, ids, None)
        terms = [each.term(ParamTerm) for each in self._selection.keys.known(fetched)]
        terms = [term for term in terms if term.identity != self._metric.identity]
        self._labels = {term.key: term.label for term in terms}
        params = varying_params({term.key: fetched[term.key_id] for term in terms}, ids)
        settings = [param for param in params if param.is_setting()]
        if others := sorted({p.key for p in params} - {p.key for p in settings}):
            self._notes.append(f"not ranked, as seeds, ids, paths or times: {listed(others, 8)}")
        return settings

    def _weigh(self, factors: list[Factor], metric: Floats, ids: list[int]) -> list[ImportanceRow]:
        # A configuration is one row, with the mean of its runs, so its seeds are never split up.
        params, label = [factor.param for factor in factors], self._metric.label
        table = np.column_stack([param.codes for param in params])
        _, firsts, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
        means = np.bincount(places.ravel(), metric) / np.bincount(places.ravel())
        if len(firsts) < _FEWEST_CONFIGURATIONS:
            return self._refuse(
                f"too few configurations: these {runs(len(ids))} have {len(firsts)}, and it takes "
                f"{_FEWEST_CONFIGURATIONS}; `runlens group --over seed` compares them"
            )
        if means.std() < 1e-9:
            return self._refuse(f"every configuration has the same mean {label}")
        codes = [filled_codes(param, params, firsts) for param in params]
        forest = Forest([p.columns(own) for p, own in zip(params, codes, strict=True)], means)
        fit = f"R² {forest.fit:.2f} on held-out runs; {runs(len(ids))}, {len(firsts):,} configurations"
        losses = [forest.loss_without(at) for at in range(len(params)) if forest.is_trustworthy]
        if not any(losses):
            return self._refuse(
                f"the fit is too poor to trust ({fit}): {label} is noise here, or needs more runs"
            )
        self._notes.append(
            f"the params predict {label} with {fit}"
            + ("" if forest.fit >= _GOOD_FIT else ". Most is unexplained, so the shares are rough")
        )
        greatest, rows = self._greatest_is_best(ids), list["ImportanceRow"]()
        for at, (factor, loss) in enumerate(zip(factors, losses, strict=True)):
            param, best = factor.param, None
            if loss:
                best = param.levels[forest.best_code(at, codes[at], param.numbers, greatest)]
                if best is ABSENT:
                    self._notes.append(f"{param.key} is best left unset")
                best = None if best is ABSENT else marked(best)
            rows.append(
                {
                    "key": self._labels[param.key],
                    "importance": loss / sum(losses),
                    "best_value": best,
                    "tied_with": [self._labels[key] for key in factor.tied],
                }
            )
        shares = zip(params, rows, strict=True)
        self._note_overlaps([param for param, row in shares if row["importance"] >= _NOTABLE_SHARE])
        if any(row["tied_with"] and row["importance"] for row in rows):
            self._notes.append("tied params change together in these runs, so they have one share")
        return sorted(rows, key=lambda row: (-row["importance"], row["key"]))

    def _note_overlaps(self, params: Sequence[Param]) -> None:
        pairs = [
            f"{a.key} fixes {b.key}" for a, b in permutations(params, 2) if a.determines(b.codes)
        ]
        if pairs:
            self._notes.append(f"{listed(pairs)} in these runs, so read their shares as one")

    def _greatest_is_best(self, ids: Sequence[int]) -> bool:
        term = self._metric
        if self._sign:
            greatest, why = self._sign == "-", "as asked"
        elif len(stated := self._stated_directions(ids)) == 1:
            greatest, why = stated == {"maximize"}, "as the study says"
        else:
            direction = guess_direction(term.key)
            greatest = direction == "higher"
            why = "going by its name" if direction else "which is a guess"
            why = "though the studies disagree" if stated else why
            why += f"; --metric={'+' if greatest else '-'}{term.typed} turns that round"
        self._notes.append(
            f"best_value gives the {'greatest' if greatest else 'least'} {term.label}, {why}"
        )
        return greatest

    def _stated_directions(self, ids: Sequence[int]) -> set[str]:
        """What the runs' sweeps say that they sought of the metric, as an Optuna study does."""
        documents = self._database.rows(
            "SELECT details FROM rl_details WHERE details LIKE :stating AND run_id IN "
            f"(SELECT owner_id FROM runs WHERE id IN ({id_list(ids)}))",
            {"stating": '%"directions"%'},
        )
        stated = (json.loads(details).get("directions") for (details,) in documents)
        found = {str(each.get(self._metric.key)) for each in stated if isinstance(each, dict)}
        return found & {"minimize", "maximize"}
