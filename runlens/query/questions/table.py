"""`table`: rows by columns of means over seeds, each from one configuration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from runlens.answers.table import Cell, Entry, Heading, ResultsTable, spell_keys
from runlens.model.deltas import Direction, guess_direction
from runlens.model.errors import UsageError
from runlens.model.spread import SPREADS, check_spread, spread_factor, welch_ci95
from runlens.query.filter.parser import KeyList, split_keys
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import KeyedTerm, TagTerm, Term
from runlens.query.globs import resolve_metrics
from runlens.query.population import Population
from runlens.query.population.caveats import divergence_notes, runs, status_notes
from runlens.query.tabling.candidates import NO_FIGURES, Candidate, Candidates, Figures, Report
from runlens.query.tabling.choosing import Choice, Selector, several_configurations
from runlens.query.tabling.headings import find_baseline, natural_order
from runlens.query.tabling.screening import screen, unscreened

FIGURES = ("metric", "n", "mean", *SPREADS)
DIFFERENCES = ("difference", "difference_ci95")
ORIGINS = ("selected", "run_ids")
_ENOUGH_SEEDS = 3
_MOST_DIGITS = 17
_MOST_METRICS = 200

Place = tuple[int, int]  # a row and a column


class Tabling(NamedTuple):
    """What was asked for."""

    rows: KeyList
    metrics: KeyList
    columns: KeyList = None
    over: KeyList = None
    select: str | None = None
    spread: str = "std"
    baseline: str | float | None = None
    digits: int | None = None


def results_table(selection: Selection, asked: Tabling) -> ResultsTable:
    """The table with its own notes, to which `all_notes` adds those of the selection."""
    _check(asked)
    row_terms, column_terms = _keys(selection, asked.rows), _keys(selection, asked.columns)
    if both := [t.label for t in row_terms if t.identity in {c.identity for c in column_terms}]:
        raise UsageError(f"{both[0]} is in both --rows and --columns: keep it in one")
    signed = [each for typed in split_keys(asked.metrics) for each in _signed(selection, typed)]
    if len(signed) > _MOST_METRICS:
        raise UsageError("too many metrics for one table: name fewer")
    metrics = {term.label: term for term, _ in signed}
    directions = {term.label: sign or guess_direction(term.key) for term, sign in signed}
    by = [*split_keys(asked.rows), *split_keys(asked.columns)]
    population = Population(selection, by, asked.over, over_seeds=True)
    seeds = ", ".join(term.label for term in population.over)
    method = [f"over {seeds or 'runs'}"]
    score, selector, screening = None, None, unscreened()
    if asked.select:
        score, direction, how = _selecting(selection, asked.select)
        screening = screen(population, score, direction)
        selector = Selector(population, score, direction, screening)
        method.append(how)
        if score.label in metrics:
            directions[score.label] = direction
    gathered = Candidates(population, list(metrics.values()), score, screening)
    rows, columns, placed = _arrange(population, gathered.all, len(row_terms))
    names = {(row, at): spell_keys({**rows[row], **columns[at]}) for row, at in placed}
    cells = _cells(_choices(population, placed, names, selector), gathered, list(metrics))
    baseline = None if asked.baseline is None or not rows else find_baseline(rows, asked.baseline)
    if baseline is not None:
        _add_differences(cells, baseline)

    notes = [] if seeds else ["no param is called a seed, so every run counts; --over names one"]
    if gathered.superseded:
        notes.append(f"left out: {runs(gathered.superseded)} whose seed has another run")
    notes += status_notes(population, gathered.statuses, "a filter that names status")
    if any(each.diverged for each in gathered.all):
        notes += divergence_notes(population, [*metrics.values(), *filter(None, [score])])
    if score and score.label in metrics:
        notes.append(f"{score.label} both chooses and is reported, which flatters it")
    row_keys, column_keys = ([_label(t) for t in terms] for terms in (row_terms, column_terms))
    return ResultsTable(
        *(row_keys, column_keys, rows, columns, directions, cells, baseline),
        *(asked.spread, asked.digits, method, notes),
    )


def _check(asked: Tabling) -> None:
    if not (split_keys(asked.rows) and split_keys(asked.metrics)):
        raise UsageError("say what the table shows, as in --rows model --metric test.acc")
    if asked.digits is not None and not 0 <= asked.digits <= _MOST_DIGITS:
        raise UsageError(f"--digits takes 0 to {_MOST_DIGITS} decimal places, not {asked.digits}")
    check_spread(asked.spread)


def _keys(selection: Selection, keys: KeyList) -> list[Term]:
    return list({term.identity: term for term in selection.keys.resolve_all(keys)}.values())


def _label(term: Term) -> str:
    """The key's column. A param called `metric` must not collide with the answer's own."""
    if term.label in (*FIGURES, *DIFFERENCES, *ORIGINS) and isinstance(term, KeyedTerm):
        return f"{term.view}.{term.key}"
    return term.label


def _signed(selection: Selection, typed: str) -> list[tuple[Term, Direction | None]]:
    """Each key that fits, and the direction that its sign gives. The signs are those of `group --best`."""
    signs: dict[str, Direction] = {"+": "lower", "-": "higher"}
    typed = typed.strip()
    sign = signs.get(typed[:1])
    return [(term, sign) for term in resolve_metrics(selection, [typed[1:] if sign else typed])]


def _selecting(selection: Selection, typed: str) -> tuple[Term, Direction, str]:
    (term, sign), *others = _signed(selection, typed)
    if others:
        raise UsageError(f"--select takes one key, and {typed} fits {len(others) + 1:,}")
    guess = guess_direction(term.key)
    direction = sign or guess
    if direction is None:
        raise UsageError(
            f"the name {term.label} does not say which way is better: "
            f"--select=+{term.typed} takes the least, and --select=-{term.typed} the greatest"
        )
    end = "least" if direction == "lower" else "greatest"
    why = "as its sign asks" if sign else "judging by its name"
    if guess and guess != direction:
        why += f", though its name suggests that {guess} is better"
    selection.notes.append(f"--select takes the {end} {term.label}, {why}")
    return term, direction, f"each cell is the configuration with the {end} mean {term.label}"


def _arrange(
    population: Population, candidates: Sequence[Candidate], width: int
) -> tuple[list[Heading], list[Heading], dict[Place, list[Candidate]]]:
    """The rows and columns in order, and each cell's candidates. Rows have `width` keys."""
    by_cell = defaultdict(list)
    for each in candidates:
        # A run with no result and without the keys, such as one that prepares data, is no cell.
        if each.has_results or None not in each.keys:
            by_cell[each.keys].append(each)
    named = population.named
    tag_at = next((at for at, term in enumerate(named) if isinstance(term, TagTerm)), None)
    values = population.key_cells(
        [own[0].sample for own in by_cell.values()],
        [None if tag_at is None else keys[tag_at] for keys in by_cell],
    )

    def headings(part: slice) -> dict[tuple[Any, ...], Heading]:
        found = {
            keys[part]: {_label(term): own[population.label(term)] for term in named[part]}
            for keys, own in zip(by_cell, values, strict=True)
        }
        return dict(sorted(found.items(), key=lambda each: [*map(natural_order, each[1].values())]))

    rows, columns = headings(slice(width)), headings(slice(width, None))
    row_at, column_at = ({keys: at for at, keys in enumerate(each)} for each in (rows, columns))
    placed = {(row_at[keys[:width]], column_at[keys[width:]]): own for keys, own in by_cell.items()}
    return list(rows.values()), list(columns.values()), {at: placed[at] for at in sorted(placed)}


def _choices(
    population: Population,
    placed: dict[Place, list[Candidate]],
    names: dict[Place, str],
    selector: Selector | None,
) -> dict[Place, Choice]:
    rivals = {place: [each for each in own if each.has_results] for place, own in placed.items()}
    if not selector and (crowded := [place for place, own in rivals.items() if len(own) > 1]):
        first = crowded[0]
        raise several_configurations(population, names[first], rivals[first], len(crowded) - 1)
    choices = {}
    for place, own in rivals.items():
        if not own:
            has_failed = any(each.unfinished for each in placed[place])
            choices[place] = Choice(None, ["no finished run has a result"] if has_failed else [])
            continue
        choices[place] = choice = selector.choose(own) if selector else Choice(own[0], [])
        if any(each.unfinished and not each.has_results for each in placed[place]):
            choice.footnotes.append("another configuration has no finished run")
    return choices


def _cells(
    choices: dict[Place, Choice], gathered: Candidates, metrics: Sequence[str]
) -> dict[Place, Cell]:
    chosen = [choice.candidate for choice in choices.values() if choice.candidate]
    reports = gathered.reports(chosen)
    fullest = [max((own.figures[at].n for own in reports), default=0) for at in range(len(metrics))]
    in_turn = iter(reports)
    cells = {}
    for place, (candidate, footnotes, selected, told) in choices.items():
        entries, report = {}, next(in_turn) if candidate else None
        for at, metric in enumerate(metrics):
            figures = report.figures[at] if report else NO_FIGURES
            own = (
                _footnotes(candidate, report, figures, fullest[at]) if candidate and report else []
            )
            spreads = {
                name: None if figures.std is None else figures.std * spread_factor(name, figures.n)
                for name in SPREADS
            }
            entries[metric] = Entry(figures.run_ids, figures.mean, spreads, own + footnotes)
        cells[place] = Cell(entries, selected, told)
    return cells


def _footnotes(candidate: Candidate, report: Report, figures: Figures, fullest: int) -> list[str]:
    found = []
    if 0 < figures.n < max(fullest, _ENOUGH_SEEDS):
        found.append(
            f"fewer seeds than the {fullest:,} of other cells"
            if fullest >= _ENOUGH_SEEDS
            else f"fewer than {_ENOUGH_SEEDS} seeds"
        )
    if candidate.diverged:
        found.append("some runs diverged; a NaN is left out of the mean, and an infinity stays in")
    elif 0 < figures.n < candidate.giving:
        found.append("some runs have no number for this metric")
    if candidate.unfinished:
        found.append("failed or unfinished runs are left out")
    return found + [f"a mean over {fault}" for fault in report.faults if figures.n]


def _add_differences(cells: dict[Place, Cell], baseline: int) -> None:
    for (row, column), cell in cells.items():
        base_cell = cells.get((baseline, column))
        for metric, entry in cell.entries.items():
            base = base_cell.entries[metric] if base_cell else None
            if entry.mean is None:
                continue
            if base is None or base.mean is None:
                entry.footnotes.append("the baseline has no value in this column")
                continue
            own, other, interval = entry.spreads["std"], base.spreads["std"], None
            if row != baseline and own is not None and other is not None:
                interval = welch_ci95(own, entry.n, other, base.n)
            cell.entries[metric] = entry._replace(
                difference=entry.mean - base.mean, difference_ci95=interval
            )
