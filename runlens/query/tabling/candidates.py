"""The configurations that could fill each cell, with their figures over seeds."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from runlens.model.status import Status
from runlens.query.filter.conditions import any_of
from runlens.query.filter.terms import MetricTerm, Term
from runlens.query.population import Population
from runlens.query.population.caveats import Mixtures
from runlens.query.population.members import GIVING_METRICS
from runlens.query.statement import Sql
from runlens.query.tabling.screening import Screening

_BRIEF = 7  # the aggregates that every candidate has


class Figures(NamedTuple):
    n: int
    mean: float | None
    std: float | None
    listed_ids: str | None

    @property
    def run_ids(self) -> list[int]:
        return sorted(map(int, self.listed_ids.split(","))) if self.listed_ids else []


NO_FIGURES = Figures(0, None, None, None)


class Candidate(NamedTuple):
    """One configuration in one cell."""

    keys: tuple[Any, ...]  # equal for the candidates of one cell
    sample: int  # one of its runs
    scored: int  # how many runs have the key of `--select`
    score: float | None  # their mean
    giving: int  # how many runs give metrics
    diverged: int  # how many of those diverged
    unfinished: int  # how many give none because of their status
    has_results: bool


class Report(NamedTuple):
    """What a cell shows of its candidate."""

    figures: list[Figures]  # for each metric
    faults: list[str]  # the mixtures that it has


class Candidates:
    """Runs count as with `latest`, which is turned on only if some seed was run twice.

    Ranking the runs of each seed costs twice as much as all the rest.
    """

    def __init__(
        self,
        population: Population,
        metrics: Sequence[Term],
        score: Term | None,
        screening: Screening,
    ) -> None:
        self._screening = screening
        self._population, self._metrics, self._score = population, metrics, score
        self._mixtures = Mixtures(population, of_seeds=False)
        # Most candidates lose a choice, so only the winners' reports are worked out, and later.
        self._reports_later = bool(score and population.configurations)
        self._reports: dict[tuple[Any, ...], Report] = {}
        total = self._gather()
        if self._has_repeats:
            population.latest = True
            self._gather()
        self.superseded = total - sum(self.statuses.values())  # gave way to a run of their seed

    def _gather(self) -> int:
        """Sets `all` and `statuses`. Returns the number of runs."""
        population, width = self._population, len(self._population.named)
        rows = self._rows(with_reports=not self._reports_later, among=self._screening.kept)
        lists = Counter(row[width + 1] for row in rows)  # most have the same few lists of statuses
        self.statuses, parts = {each: self._screening.statuses[each] for each in Status}, {}
        for text, count in lists.items():
            own = [Status(name) for name in json.loads(text)]
            giving = sum(population.counts_every_status or s in GIVING_METRICS for s in own)
            parts[text] = giving, len(own) - giving
            for status in own:
                self.statuses[status] += count
        self.all, self._has_repeats = list[Candidate](), False
        for row in rows:
            sample, text, scored, score, diverged, measured, repeats = row[width : width + _BRIEF]
            giving, unfinished = parts[text]
            score = math.nan if scored and score is None else score  # see `_defined`
            has_results = bool(measured or diverged)
            self.all.append(
                Candidate(
                    row[:width], sample, scored, score, giving, diverged, unfinished, has_results
                )
            )
            self._has_repeats |= bool(repeats)
        if not self._reports_later:
            self._reports = dict(map(self._report, rows))
        return sum(self.statuses.values())

    def reports(self, chosen: Sequence[Candidate]) -> list[Report]:
        if self._reports_later and chosen and self._population.configurations:
            numbers = self._population.configurations.numbers
            wanted = {numbers[each.sample] for each in chosen}
            among = [run for run, number in numbers.items() if number in wanted]
            self._reports = dict(map(self._report, self._rows(with_reports=True, among=among)))
        return [self._reports[*each.keys, each.sample] for each in chosen]

    def _rows(self, *, with_reports: bool, among: Sequence[int] | None = None) -> list[Any]:
        """For each candidate: its keys, the aggregates of `_brief`, and those of its report."""
        population = self._population
        sql = population.selection.new_sql()
        per_run = population.select(sql, lambda: self._per_run(sql, with_reports), among)
        chosen = sql.dialect.materialized(per_run) if sql.has_value_subquery else f"({per_run})"
        keys = population.key_columns
        columns = [*keys[: len(population.named)], *self._brief(sql)]
        columns += self._reported(sql) if with_reports else []
        rows = population.database.rows(
            f"WITH chosen AS {chosen} SELECT {', '.join(columns)} FROM chosen "
            f"GROUP BY {', '.join(reversed(keys))}",  # a configuration's number is quickest to sort
            sql.params,
        )
        return list(map(tuple, rows))

    def _per_run(self, sql: Sql, with_reports: bool) -> list[str]:
        population = self._population
        score = self._score.number(sql) if self._score else "CAST(NULL AS double precision)"
        diverged = "CASE WHEN r.id IN (SELECT run_id FROM rl_divergence) THEN 1 END"
        # A subquery is run only for the few runs with no score, where a join is for all.
        having = [
            term.exists(sql, "p.value IS NOT NULL")
            if type(term) is MetricTerm and not with_reports
            else f"{term.number(sql)} IS NOT NULL"
            for term in self._metrics
        ]
        measured = f"CASE WHEN {score} IS NOT NULL THEN 1 WHEN {any_of(having)} THEN 1 END"
        columns = [
            f"{population.measured(score)} AS score",
            f"{population.measured(diverged)} AS diverged",
            f"{population.measured(measured)} AS measured",
        ]
        columns += [f"{population.seed(sql)} AS seed"] if population.may_repeat_a_seed else []
        if with_reports:
            values = [term.number(sql) for term in self._metrics]
            columns += [f"{population.measured(v)} AS v{at}" for at, v in enumerate(values)]
            columns += self._mixtures.columns(sql)
        return columns

    def _brief(self, sql: Sql) -> list[str]:
        return [
            "min(id)",
            sql.dialect.json_list("status"),
            "count(score)",
            sql.dialect.mean("score"),
            "count(diverged)",
            "count(measured)",
            "count(seed) - count(DISTINCT seed)" if self._population.may_repeat_a_seed else "0",
        ]

    def _reported(self, sql: Sql) -> list[str]:
        dialect = sql.dialect
        found = [f"CASE WHEN {each.test} THEN 1 ELSE 0 END" for each in self._mixtures.sought]
        for value in (f"v{at}" for at in range(len(self._metrics))):
            ids = dialect.joined_numbers(f"CASE WHEN {value} IS NOT NULL THEN id END")
            found += [f"count({value})", dialect.mean(value), dialect.deviation(value), ids]
        return found

    def _report(self, row: tuple[Any, ...]) -> tuple[tuple[Any, ...], Report]:
        """With the candidate's keys and sample."""
        width = len(self._population.named)
        values = iter(row[width + _BRIEF :])
        faults = [each.fault for each in self._mixtures.sought if next(values)]
        figures = [
            Figures(n, _defined(mean, n > 0), _defined(std, n > 1), ids)
            for n, mean, std, ids in zip(*[values] * len(Figures._fields), strict=True)
        ]
        return row[: width + 1], Report(figures, faults)


def _defined(figure: float | None, has_values: bool) -> float | None:
    """NaN for a figure that infinities leave undefined, where SQLite gives NULL."""
    if not has_values:
        return None
    return math.nan if figure is None else float(figure)
