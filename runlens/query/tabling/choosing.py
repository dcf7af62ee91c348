"""Which configuration fills a cell: its only one, or the one with the best mean score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from runlens.answers.table import Heading, spell_key, spell_keys
from runlens.model.deltas import Direction
from runlens.model.errors import UsageError
from runlens.query.filter.parser import quote_key
from runlens.query.filter.terms import Term
from runlens.query.population import Population
from runlens.query.population.members import listed
from runlens.query.tabling.candidates import Candidate
from runlens.query.tabling.headings import natural_order
from runlens.query.tabling.screening import Screening

_MOST_COMPARED = 200  # configurations, which is plenty to see which params differ


class Choice(NamedTuple):
    candidate: Candidate | None  # None if none could be chosen
    footnotes: list[str]
    selected: Heading | None = None
    told: str | None = None


def params_of(population: Population, candidates: Sequence[Candidate]) -> list[Heading]:
    """What tells each configuration from the others in the table."""
    samples = [each.sample for each in candidates]
    ignored = {population.label(term) for term in population.ignored}
    labels = [name for name in population.labels[len(population.named) :] if name not in ignored]
    found = population.key_cells(samples, [None] * len(samples))
    return [{label: own[label] for label in labels} for own in found]


def _in_order(population: Population, candidates: Sequence[Candidate]) -> list[Candidate]:
    """By their params, so that what is said of them does not depend on which was run first."""
    if not (configurations := population.configurations) or len(candidates) < 2:
        return list(candidates)
    samples = [each.sample for each in candidates]
    places = configurations.places(samples, [], configurations.read(samples))
    return sorted(candidates, key=lambda each: places[each.sample])


def _differing(params: Sequence[Heading]) -> dict[str, list[str]]:
    """The params that differ, each with its values."""
    found = {}
    for label in params[0]:
        values = sorted((own[label] for own in params), key=natural_order)
        if len({natural_order(value) for value in values}) > 1:
            found[label] = list(dict.fromkeys(map(spell_key, values)))
    return found


def several_configurations(
    population: Population, cell: str, candidates: Sequence[Candidate], other_cells: int
) -> UsageError:
    params = params_of(population, _in_order(population, candidates[:_MOST_COMPARED]))
    differing = _differing(params)
    named = listed([f"{label} ({listed(values)})" for label, values in differing.items()], 8)
    real = [label for label in differing if not label.startswith("pattern(")]
    keys = [label.removeprefix("pattern(")[:-1] for label in differing if label not in real]
    key = quote_key([*real, *keys, "KEY"][0])
    example = spell_keys({key: params[0][real[0]]}) if real else f"{key} matches GLOB"
    over = ",".join([*(term.typed for term in population.over), key])
    more = f", and {other_cells:,} more of the cells hold several" if other_cells else ""
    return UsageError(
        f"the cell {cell} holds {len(candidates):,} configurations, which differ in {named}{more}. "
        "Their mean would be that of no experiment. Either\n"
        "  choose by a validation score:  --select KEY\n"
        f"  keep one with a filter:        {example}\n"
        f"  show each:                     add {key} to --rows or --columns\n"
        f"  average over it on purpose:    --over {over}"
    )


class Selector:
    """Chooses by the mean of one key over seeds. The metrics that are reported play no part."""

    def __init__(
        self, population: Population, term: Term, direction: Direction, screening: Screening
    ) -> None:
        self._beaten = screening.beaten
        self._population, self._label = population, term.label
        self._sign = 1 if direction == "lower" else -1

    def _rank(self, candidate: Candidate) -> float:
        """Lower is better. An infinity is most often a divergence, so like NaN it never wins."""
        score = candidate.score
        return self._sign * score if score is not None and math.isfinite(score) else math.inf

    def choose(self, candidates: Sequence[Candidate]) -> Choice:
        ranks = list(map(self._rank, candidates))
        label, best = self._label, min(ranks)
        if math.isinf(best) and len(candidates) > 1:
            return Choice(None, [f"no configuration has a finite mean {label} to be chosen by"])
        # Equal scores that were summed in another order may differ in their last digits.
        tied = [
            each
            for each, rank in zip(candidates, ranks, strict=True)
            if math.isclose(rank, best, rel_tol=1e-12)
        ]
        soundest = min(map(_doubts, tied))
        finalists = [each for each in tied if _doubts(each) == soundest]
        winner, params = min(
            zip(finalists, params_of(self._population, finalists), strict=True),
            key=lambda pair: [natural_order(pair[1][name]) for name in sorted(pair[1])],
        )
        selected = {name: value for name, value in params.items() if value is not None}
        told = spell_keys(selected) or "the only configuration"
        if math.isinf(best):
            return Choice(winner, [f"the only configuration has no finite {label}"], selected, told)
        count = len(candidates) + self._beaten[winner.keys]
        told += f" ({self._score(winner)}, best of {count:,})"
        footnotes = [f"chosen among configurations that tie in {label}"] if len(tied) > 1 else []
        if math.inf in ranks:
            footnotes.append(f"a configuration with no finite mean {label} was passed over")
        most = max(each.scored for each in candidates)
        doubts = []
        if winner.scored < most:
            doubts.append(f"chosen on fewer seeds of {label} than a rival has")
        if winner.diverged and len(candidates) > 1:
            doubts.append("chosen although some of its runs diverged")
        sound = [
            each for each in candidates if doubts and each.scored == most and not each.diverged
        ]
        if math.isfinite(least := min(map(self._rank, sound), default=math.inf)):
            rival = _in_order(self._population, [e for e in sound if self._rank(e) == least])[0]
            (own,) = params_of(self._population, [rival])
            apart = {name: own[name] for name in _differing([params, own])}
            told += (
                f"; with all seeds sound, the best is {spell_keys(apart)} ({self._score(rival)})"
            )
        return Choice(winner, footnotes + doubts, selected, told)

    def _score(self, candidate: Candidate) -> str:
        return f"{self._label} {candidate.score:.6g}, n={candidate.scored:,}"


def _doubts(candidate: Candidate) -> tuple[Any, ...]:
    return candidate.diverged, -candidate.scored
