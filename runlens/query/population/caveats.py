"""What a reader must know before trusting the means of a population's groups."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runlens.model.status import Status
from runlens.model.values import CURVE_FIGURES, LAST_STEP, is_machine_load
from runlens.query.filter.terms import MetricTerm, Term
from runlens.query.population.members import GIVING_METRICS, Population, listed
from runlens.query.statement import Sql

_EFFECTS = {"NaN": "a NaN is left out of its mean", "infinite": "an infinity stays in its mean"}


def runs(count: int) -> str:
    return f"{count:,} run{'' if count == 1 else 's'}"


class Mixture(NamedTuple):
    """A way in which a group's runs are not alike."""

    name: str  # of the column that holds each run's value
    test: str  # an aggregate that is true for such a group
    fault: str  # what follows "2 groups with"
    advice: str

    def note(self, count: int, examples: Sequence[str]) -> str:
        named = "; ".join([*examples, "…"] if count > len(examples) else examples)
        which = f" ({named})" if any(examples) else ""
        return f"{count:,} group{'' if count == 1 else 's'} with {self.fault}{which}: {self.advice}"


class Mixtures:
    """The mixtures that are worth looking for. The question's own statement finds them.

    It adds `columns` to `Population.select`, and each mixture's `test` to its aggregates.
    """

    def __init__(self, population: Population, *, of_seeds: bool = True) -> None:
        self._population = population
        self.sought = [
            _differing("code_hash", "several code versions", "--by code_hash splits them"),
            _differing("source", "runs of several sources", "--by source splits them"),
        ]
        named = {term.identity for term in population.named}
        may_repeat = of_seeds and population.may_repeat_a_seed
        if may_repeat and any(term.identity not in named for term in population.seeds):
            advice = "--latest keeps each seed's newest run"
            if not population.over:
                seeds = ",".join(term.typed for term in population.seeds)
                advice = f"--over {seeds} splits by the other params, and {advice}"
            test = "count(seed) > count(DISTINCT seed)"
            self.sought.append(Mixture("seed", test, "a seed more than once", advice))
        steps = population.selection.keys.find(LAST_STEP)
        self._last_step = steps.term(MetricTerm) if steps.is_metric else None
        if self._last_step:
            fault = "runs of unknown status that end at different steps"
            self.sought.append(_differing("step", fault, f"see {LAST_STEP}; some may be cut short"))

    def columns(self, sql: Sql) -> list[str]:
        def value(name: str) -> str:
            if name == "step" and self._last_step:
                return f"CASE WHEN r.status = 'unknown' THEN {self._last_step.number(sql)} END"
            population = self._population
            if name == "seed":
                return population.measure(sql, population.seed)
            return population.measured(f"r.{name}")

        return [f"{value(each.name)} AS {each.name}" for each in self.sought]


def _differing(name: str, fault: str, advice: str) -> Mixture:
    return Mixture(name, f"min({name}) <> max({name})", fault, advice)


def status_notes(
    population: Population, counts: Mapping[Status, int], remedy: str = "--with-failed"
) -> list[str]:
    """Which runs gave no metrics because of their status, and how many have no status."""
    notes = []
    left_out = [f"{n:,} {name}" for name, n in counts.items() if n and name not in GIVING_METRICS]
    if left_out and not population.counts_every_status:
        notes.append(f"left out of the metrics: {', '.join(left_out)}; {remedy} counts them")
    if unknown := counts[Status.UNKNOWN]:
        notes.append(f"in the metrics: {runs(unknown)} of unknown status, perhaps unfinished")
    return notes


def latest_notes(population: Population) -> list[str]:
    if not (population.latest and population.seeds):
        return []
    sql = population.selection.new_sql()
    kept = f"SELECT count(DISTINCT id) FROM ({population.select(sql)}) kept"
    passed = population.count() - population.database.value(kept, sql.params)
    return [f"--latest left out {runs(passed)} whose seed has another run"] if passed else []


def divergence_notes(population: Population, metrics: Sequence[Term]) -> list[str]:
    """The runs in the means that diverged, whether or not in a metric that was asked for."""
    sql = population.selection.new_sql()
    rows = population.database.rows(
        "SELECT r.id, r.name, k.key, CASE WHEN d.step IS NULL THEN m.value ELSE s.final END, "
        "m.value FROM rl_divergence d CROSS JOIN runs r JOIN rl_key k ON k.id = d.key_id "
        "LEFT JOIN rl_metric m ON m.run_id = d.run_id AND m.key_id = d.key_id "
        "LEFT JOIN rl_series s ON s.run_id = d.run_id AND s.key_id = d.key_id "
        f"WHERE r.id = d.run_id AND {_in_the_means(population, sql)} ORDER BY r.name, 3",
        sql.params,
    )
    asked = [term for term in metrics if isinstance(term, MetricTerm)]
    # The table does not tell of these terms' values, so they are looked at themselves.
    apart = [
        term
        for term in asked
        if not term.is_stored or term.key.endswith(CURVE_FIGURES) or is_machine_load(term.key)
    ]
    plain = {term.key for term in asked if term not in apart}
    odd = [(term.label, *row) for term in apart for row in _odd_values(population, term)]
    names = {run: name for run, name, *_ in rows}
    counts = Counter((key, _fault(end)) for _, _, key, end, _ in rows)
    seen = {_fault(y) for _, _, key, _, y in rows if key in plain and (y is None or math.isinf(y))}
    seen |= {_fault(y) for _, run, y in odd if run in names}
    notes = []
    if rows:
        keys = {term.key for term in asked}
        ranked = sorted(counts, key=lambda each: (each[0] not in keys, each))
        faults = [f"{key} is {what} in {counts[key, what]:,}" for key, what in ranked]
        note = f"{runs(len(names))} diverged ({listed(list(names.values()), 2)}): {listed(faults)}"
        effects = [effect for what, effect in _EFFECTS.items() if what in seen]
        picks = population.selection.keys.picks
        otherwise = (
            "the values at that point still count" if picks else "the other metrics still count"
        )
        notes.append("; ".join([note, *(effects or [otherwise])]))
    others = Counter((label, _fault(y)) for label, run, y in odd if run not in names)
    return notes + [
        f"{label} is {what} in {runs(count)}; {_EFFECTS[what]}"
        for (label, what), count in others.items()
    ]


def _fault(value: float | None) -> str:
    return "NaN" if value is None else "infinite"


def _in_the_means(population: Population, sql: Sql) -> str:
    among = population.where(sql)
    if population.latest:
        among = f"r.id + 0 IN (SELECT id FROM ({population.select(sql)}) kept)"
    return f"{population.gives_metrics()} AND {among}"


def _odd_values(population: Population, term: MetricTerm) -> list[tuple[int, float | None]]:
    sql = population.selection.new_sql()
    is_odd = term.exists(sql, f"(p.value IS NULL OR abs(p.value) = {sql.dialect.infinity})")
    return population.database.rows(
        f"SELECT r.id, {term.number(sql)} FROM runs r "
        f"WHERE {is_odd} AND {_in_the_means(population, sql)} ORDER BY 1",
        sql.params,
    )
