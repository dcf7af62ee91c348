"""`group`: runs gathered by their keys, with counts and each metric's figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from runlens.answers.rows import Row, Rows, hints_of
from runlens.model.deltas import guess_direction
from runlens.model.errors import UsageError
from runlens.model.lookalikes import Null
from runlens.model.run_names import shown_name
from runlens.model.status import Status
from runlens.model.times import spell_duration
from runlens.model.values import strict_json
from runlens.model.worth import worth_among
from runlens.query.cells import fetch_cells
from runlens.query.filter.parser import KeyList
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ColumnTerm, MetricTerm, Term
from runlens.query.globs import resolve_metrics
from runlens.query.naming import namings
from runlens.query.population import Population
from runlens.query.population.caveats import (
    Mixtures,
    divergence_notes,
    latest_notes,
    runs,
    status_notes,
)
from runlens.query.population.members import GIVING_METRICS
from runlens.query.questions.group_plain_sql import plain_statement
from runlens.query.questions.group_statement import FIGURES, GroupStatement, sorted_by
from runlens.query.statement import require_count

_DEFAULT_METRICS = 50
_WIDEST = 1500  # columns, a little under what PostgreSQL allows
_EXAMPLES, _KEYS_IN_A_NAME = 2, 3
_NAME = ColumnTerm("name", "name")

Columns = dict[str, Sequence[Any]]  # for each label, its value in each group


def group_runs(
    selection: Selection,
    *,
    by: KeyList = None,
    over: KeyList = None,
    metrics: KeyList = None,
    sums: KeyList = None,
    best: str | None = None,
    with_failed: bool = False,
    latest: bool = False,
    missing: bool = False,
    duplicates: bool = False,
    sort: KeyList = None,
    limit: int | None = None,
) -> Rows:
    if not (by or over or duplicates or sums):
        raise UsageError("say what to group by: --by A,B, or --over seed for all but the seed")
    if missing and (metrics or sums or best or duplicates or sort):
        raise UsageError("--missing goes with no --metric, --sum, --best, --duplicates or --sort")
    if latest and (missing or duplicates):
        raise UsageError("--latest goes with neither --missing nor --duplicates")
    by = by or ("fingerprint" if duplicates and not over else None)
    population = Population(selection, by, over, with_failed=with_failed, latest=latest)
    if missing:
        from runlens.query.questions.group_missing import find_gaps

        rows = find_gaps(population, limit)
    else:
        rows = Grouping(population, metrics, best, duplicates, sums=sums).rows(sort, limit)
    hints_of(rows).hidden = [population.label(term) for term in population.ignored]
    return rows


class Grouping:
    """Runs the statement of `group`, and gives its rows and notes.

    With `duplicates` it keeps only groups of several runs, and sums the time of all but the first.
    """

    def __init__(
        self,
        population: Population,
        metrics: KeyList,
        best: str | None = None,
        duplicates: bool = False,
        *,
        sums: KeyList = None,
        for_people: bool = False,
    ) -> None:
        if duplicates and best:
            raise UsageError("--duplicates names each group's first run itself: leave out --best")
        self.selection = selection = population.selection
        self.population, self.duplicates = population, duplicates
        self.metrics = resolve_metrics(selection, metrics)
        self._telling = self.metrics  # those that a table shows, the most telling first
        self.sums = resolve_metrics(selection, sums)
        if metrics is None and not (duplicates or self.sums):
            self.metrics, self._telling = self._common_metrics()
            self.metrics = self._telling if for_people else self.metrics
        if len(population.named) + len(FIGURES) * len(self.metrics + self.sums) > _WIDEST:
            raise UsageError("too many keys and metrics for one table: name fewer")
        self.samples: list[tuple[int, str | None]] = []  # a run of each row's group, and any tag
        self.best = self._ranking(best) if best else None
        self.mixtures = Mixtures(population) if self.metrics and not duplicates else None
        self._statement = GroupStatement(
            population, self.metrics, self.sums, self.best, self.mixtures, duplicates=duplicates
        )

    def _common_metrics(self) -> tuple[list[Term], list[Term]]:
        """The commonest metrics, and those of them that are results, the most telling first."""
        counts = self.population.metrics()
        most = max(counts.values(), default=1)
        found, worth = list(counts), {t: worth_among(t.key, n / most) for t, n in counts.items()}
        if len(found) > _DEFAULT_METRICS:
            self.selection.notes.append(
                f"these are the {_DEFAULT_METRICS} commonest of {len(found):,} metrics; "
                "--metric names others"
            )
        common = found[:_DEFAULT_METRICS]
        if found and (main := max(found, key=worth.__getitem__)) not in common:
            common.append(main)
        return common, sorted(filter(worth.get, common), key=lambda term: -worth[term])

    def _asked_first(self, sort: KeyList) -> list[str]:
        """The labels of the metrics that a table shows, led by those that are sorted or filtered by."""
        ordering = [term.label for term in sorted_by(self.metrics, sort)]
        tested = {term.identity for term in self.selection.terms}
        tested |= {self.best[0].identity} if self.best else set()
        asked = [term.label for term in self.metrics if term.identity in tested]
        return list(dict.fromkeys([*ordering, *asked, *(term.label for term in self._telling)]))

    def _ranking(self, typed: str) -> tuple[Term, bool]:
        """The key, and whether its greatest value is best."""
        is_signed = typed[0] in "+-"
        term = self.selection.keys.resolve(typed[is_signed:], MetricTerm)
        direction = guess_direction(term.key)
        if not is_signed and direction is None:
            self.selection.notes.append(
                f"the least {term.label} is taken as best; --best=-{term.label} takes the greatest"
            )
        return term, typed[0] == "-" if is_signed else direction == "higher"

    def rows(self, sort: KeyList, limit: int | None) -> Rows:
        database, sql = self.selection.database, self.selection.new_sql()
        require_count(limit)
        leading = self._statement.leading(sort, limit)
        found = database.rows(self._statement.text(sql, sort, limit, leading), sql.params)
        labels, own_names = (
            list(self._statement.figures(sql)),
            ["sample", *self._statement.flags(), "tag"],
        )
        totals = leading and leading.totals
        if not totals:
            carried = found[0][len(labels) + len(own_names) :] if found else repeat(0)
            totals = dict(zip(self._statement.totals(), carried, strict=False))
        columns = zip(*found[:limit], strict=True) if found[:limit] else repeat(())
        figures: Columns = dict(zip(labels, columns, strict=False))
        kept: Columns = dict(zip(own_names, columns, strict=False))
        self.samples = list(zip(kept["sample"], kept["tag"], strict=True))
        for term in self.metrics:
            _name_the_undefined(figures, term.label)
        at_hand = leading and leading.places.keys() >= set(kept["sample"])
        keys = self.population.key_values(
            kept["sample"], kept["tag"], leading.values if leading and at_hand else None
        )
        names = [*self.population.labels, *labels]
        groups = map(dict, map(zip, repeat(names), zip(*keys, *figures.values(), strict=True)))
        rows: Rows = Rows(names, groups, total=totals["groups"])
        rows.sql = self._public_statement(sort, limit)
        hints_of(rows).metrics = self._asked_first(sort)
        if self.best:
            self._name_runs(rows, "best", self.best[0])
        if self.duplicates:
            self._name_runs(rows, "first")
            rows.notes += [_time_lost(totals["lost"])] if found else []
            rows.notes += self._unknowns_of_duplicates(totals["status(unknown)"])
        rows.notes += latest_notes(self.population)
        if self.metrics or (self.best and isinstance(self.best[0], MetricTerm)):
            counts = {status: totals[f"status({status})"] for status in Status}
            rows.notes += status_notes(self.population, counts)
            rows.notes += divergence_notes(self.population, self.metrics)
        elif not self.duplicates and (unknown := totals["status(unknown)"]):
            rows.notes.append(f"{runs(unknown)} of unknown status")
        rows.notes += self._lacking(figures) + self._unsummed() + self._mixed(rows, kept, totals)
        return rows

    def _public_statement(self, sort: KeyList, limit: int | None) -> str:
        is_simple = not (self.best or self.duplicates)
        plain = is_simple and plain_statement(self.population, self.metrics, self.sums, sort, limit)
        return plain or self._statement.text(self.selection.new_sql(public=True), sort, limit)

    def _unsummed(self) -> list[str]:
        """A note for each sum that lacks some runs. One that never began has nothing to add."""
        if not self.sums:
            return []
        sql = self.selection.new_sql()
        per_run = self.population.select(
            sql, lambda: [f"{term.number(sql)} AS s{at}" for at, term in enumerate(self.sums)]
        )
        lacking = (
            f"count(DISTINCT id) FILTER (WHERE s{at} IS NULL)" for at in range(len(self.sums))
        )
        (counts,) = self.selection.database.rows(
            f"SELECT {', '.join(lacking)} FROM ({per_run}) chosen WHERE status <> 'pending'",
            sql.params,
        )
        return [
            f"sum({term.label}) leaves out {runs(count)} with no number for it"
            for term, count in zip(self.sums, counts, strict=True)
            if count
        ]

    def _name_runs(self, rows: Rows, column: str, merit: Term | None = None) -> None:
        ids = [row[f"{column}_id"] for row in rows if row[f"{column}_id"] is not None]
        labels = {column: _NAME} | ({f"{column}({merit.label})": merit} if merit else {})
        cells = fetch_cells(self.selection.database, ids, list(labels.values()))
        by_id = dict(zip(ids, cells, strict=True))
        for run_id, naming in namings(self.selection.database, ids).items():
            by_id[run_id][_NAME.label] = naming.name
        for row in rows:
            own = by_id.get(row[f"{column}_id"], {})
            row.update({label: own.get(term.label) for label, term in labels.items()})
        rows.columns += labels

    def _unknowns_of_duplicates(self, unknown: int) -> list[str]:
        notes = []
        by_fingerprint = any(term.is_column("fingerprint") for term in self.population.named)
        if by_fingerprint and (blind := self.population.count("r.fingerprint IS NULL")):
            notes.append(
                f"cannot tell for {runs(blind)} with no fingerprint; --by A,B compares params"
            )
        if unknown:
            notes.append(f"cannot tell whether {runs(unknown)} of unknown status finished")
        return notes

    def _lacking(self, figures: Columns) -> list[str]:
        """A note if a metric's count is lower than the statuses explain."""
        giving = figures["n"]
        if not self.population.counts_every_status:
            by_status = (figures[f"status({status})"] for status in GIVING_METRICS)
            giving = list(map(sum, zip(*by_status, strict=True)))
        for label in (term.label for term in self.metrics):
            if any(0 < n < most for n, most in zip(figures[f"n({label})"], giving, strict=True)):
                return [f"runs with no number for a metric are left out of it: see n({label})"]
        return []

    def _mixed(self, rows: Rows, extras: Columns, totals: Row) -> list[str]:
        notes = []
        for mixture in self.mixtures.sought if self.mixtures else []:
            if count := totals[f"all_mixed_{mixture.name}"]:
                places = [at for at, flag in enumerate(extras[f"mixed_{mixture.name}"]) if flag]
                examples = [
                    self._called(rows[at], extras["sample"][at]) for at in places[:_EXAMPLES]
                ]
                notes.append(mixture.note(count, examples))
        return notes

    def _called(self, group: Row, sample: int) -> str:
        """The group's keys, or one of its runs if they are too many for a note."""
        keys = [label for label in self.population.labels if group[label] is not None]
        if len(keys) <= _KEYS_IN_A_NAME:
            return " ".join(f"{label}={_spelled(group[label])}" for label in keys)
        return f"that of {shown_name(namings(self.selection.database, [sample])[sample].name)}"


def _spelled(value: Any) -> str:
    if isinstance(value, Null):
        return "null"
    return value if isinstance(value, str) else strict_json(value)


def _name_the_undefined(figures: Columns, metric: str) -> None:
    """Give NaN for a mean or spread that infinities leave undefined, where SQLite gives NULL."""
    for label, needed in ((f"mean({metric})", 1), (f"std({metric})", 2)):
        pairs = zip(figures[label], figures[f"n({metric})"], strict=True)
        figures[label] = [math.nan if x is None and n >= needed else x for x, n in pairs]


def _time_lost(seconds: float) -> str:
    return f"{spell_duration(seconds)} went into repeats, in all"
