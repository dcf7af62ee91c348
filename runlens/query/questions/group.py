"""`group`: runs gathered by their keys, with counts and each metric's figures."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from copy import copy
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, cast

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
from runlens.query.filter.conditions import any_of
from runlens.query.filter.keys import suggestion
from runlens.query.filter.parser import KeyList, split_keys, unquote_key
from runlens.query.filter.selection import Selection
from runlens.query.filter.terms import ColumnTerm, MetricTerm, ParamTerm, TagTerm, Term, ordered
from runlens.query.globs import resolve_metrics
from runlens.query.naming import namings
from runlens.query.population import Population, status_counts
from runlens.query.population.caveats import (
    Mixtures,
    divergence_notes,
    latest_notes,
    runs,
    status_notes,
)
from runlens.query.population.members import GIVING_METRICS
from runlens.query.questions.group_plain_sql import plain_statement
from runlens.query.statement import Sql, counting_limit, quote_name, require_count

if TYPE_CHECKING:
    from runlens.query.param_values import Values

_FIGURES = ("n", "mean", "std", "min", "max")
_DEFAULT_METRICS = 50
_WIDEST = 1500  # columns, a little under what PostgreSQL allows
_SORTED_KEYS = 20  # beyond these, groups are in the order of their keys' text
_EXAMPLES, _KEYS_IN_A_NAME = 2, 3
_NAME = ColumnTerm("name", "name")
_DURATION = ColumnTerm("duration_s", "duration_s")
_FEW_GROUPS = 1000  # for the figures of all to be worked out, whatever the limit

Columns = dict[str, Sequence[Any]]  # for each label, its value in each group


class _Leading(NamedTuple):
    """The configurations whose groups the statement works out."""

    places: dict[int, int]  # their order, by their numbers, each of which is the id of a run
    values: dict[int, Values]  # those runs' params
    run_ids: list[int] | None  # all their runs, if other configurations are left out
    totals: Row | None  # of all groups, in that case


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
    """Builds and runs the statement of `group`.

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
        self.population, self.keys, self.duplicates = population, population.keys, duplicates
        self.metrics = resolve_metrics(selection, metrics)
        self._telling = self.metrics  # those that a table shows, the most telling first
        self.sums = resolve_metrics(selection, sums)
        if metrics is None and not (duplicates or self.sums):
            self.metrics, self._telling = self._common_metrics()
            self.metrics = self._telling if for_people else self.metrics
        if len(population.named) + len(_FIGURES) * len(self.metrics + self.sums) > _WIDEST:
            raise UsageError("too many keys and metrics for one table: name fewer")
        self.samples: list[tuple[int, str | None]] = []  # a run of each row's group, and any tag
        self.best = self._ranking(best) if best else None
        self.mixtures = Mixtures(population) if self.metrics and not duplicates else None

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
        sorted_by = [term.label for term in _sorted_by(self.metrics, sort)]
        tested = {term.identity for term in self.selection.terms}
        tested |= {self.best[0].identity} if self.best else set()
        asked = [term.label for term in self.metrics if term.identity in tested]
        return list(dict.fromkeys([*sorted_by, *asked, *(term.label for term in self._telling)]))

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

    def _per_run(self, sql: Sql) -> list[str]:
        """The columns with each run's metrics, and with its rank in its group where that is needed."""
        population = self.population
        columns = [
            f"{population.measured(term.number(sql))} AS v{at}"
            for at, term in enumerate(self.metrics)
        ]
        # A run that failed took its time and money too, so a sum has every status.
        columns += [f"{term.number(sql)} AS s{at}" for at, term in enumerate(self.sums)]
        columns += self.mixtures.columns(sql) if self.mixtures and not sql.public else []
        order = None
        if self.best:
            term, descending = self.best
            # An unfinished run's metrics cannot be trusted, but its times and params can.
            doubts = isinstance(term, MetricTerm) and not population.counts_every_status
            merit = population.measured(term.display(sql)) if doubts else term.display(sql)
            columns.append(f"{merit} AS merit")
            last = [f"NOT {population.gives_metrics()}"] if doubts else []
            order = [*last, *term.order(sql, descending)]
        elif self.duplicates:
            columns.append(f"{_DURATION.number(sql)} AS took")
            order = ["r.status <> 'complete'", "r.status <> 'unknown'", "r.started_at NULLS LAST"]
        if order:
            keys = ", ".join(self.population.group_keys(sql))
            window = f"{'PARTITION BY ' + keys if keys else ''} ORDER BY {', '.join(order)}"
            columns.append(f"row_number() OVER ({window}, r.name, r.root_id) AS place")
        return columns

    def _figures(self, sql: Sql) -> dict[str, str]:
        """Each aggregate, by its label."""
        figures = {"n": "count(*)"}
        for at, term in enumerate(self.metrics):
            value = f"v{at}"
            found = [f"count({value})", sql.dialect.mean(value), sql.dialect.deviation(value)]
            found += [f"min({value})", f"max({value})"]
            figures |= {f"{n}({term.label})": f for n, f in zip(_FIGURES, found, strict=True)}
        for at, term in enumerate(self.sums):
            figures[f"sum({term.label})"] = sql.dialect.total(f"s{at}")
        figures |= status_counts()
        if self.best:
            figures["best_id"] = "min(CASE WHEN place = 1 AND merit IS NOT NULL THEN id END)"
        if self.duplicates:
            figures["first_id"] = "min(CASE WHEN place = 1 THEN id END)"
            figures["repeated_s"] = "coalesce(sum(CASE WHEN place > 1 THEN took END), 0.0)"
        return figures

    def _order(self, sql: Sql, sort: KeyList, labels: list[str]) -> list[str]:
        """In our own statements, it ends before the params that vary. `_leading` orders by those."""
        columns, named = self.population.key_columns, len(self.population.named)

        def by_key(at: int, descending: bool) -> list[str]:
            if at >= len(self.keys):  # a pattern, whose variants are numbered in order
                return [ordered(f"g.{columns[-1]}", descending)]
            term = self.keys[at]
            if at >= named:
                configurations = self.population.configurations
                return configurations.order(sql, term, descending) if configurations else []
            own = ordered(f"g.k{at}", descending)
            if isinstance(term, TagTerm):
                return [ordered(sql.natural(f"g.k{at}"), descending)]
            return [*term.order(sql, descending), own]

        order, key_labels = [], self.population.labels
        for typed in split_keys(sort) or (["-repeated_s"] if self.duplicates else []):
            label, descending = unquote_key(typed.removeprefix("-")), typed[0] == "-"
            if label not in key_labels and label not in labels and f"mean({label})" not in labels:
                label = f"params.{label}" if f"params.{label}" in key_labels else label
            meanings = (label, f"mean({label})", f"sum({label})")
            figure = next((each for each in meanings if each in labels), None)
            if label in key_labels:
                order += by_key(key_labels.index(label), descending)
            elif figure:
                order.append(ordered(f"g.f{labels.index(figure)}", descending))
            else:
                hint = suggestion(label, [*key_labels, *labels]) or "; sort by one of their columns"
                raise UsageError(f"the groups have no column {label}{hint}")
        for at in self._sorted_keys():
            order += by_key(at, False) if at < named or sql.public else []
        unsorted = [] if sql.public else columns[_SORTED_KEYS:named]
        return order + [ordered(f"g.{column}", False) for column in unsorted]

    def _sorted_keys(self) -> list[int]:
        ignored = self.population.ignored
        return [at for at, term in enumerate(self.keys) if term not in ignored][:_SORTED_KEYS]

    def _gathered(self, sql: Sql, among: Sequence[int] | None = None) -> tuple[str, str]:
        """The WITH clause for the groups, and any WHERE clause that they must pass as `g`."""
        names = self.population.key_columns
        aggregates = [f"{figure} AS f{at}" for at, figure in enumerate(self._figures(sql).values())]
        if not sql.public:
            aggregates += [f"{flag} AS {name}" for name, flag in self._flags().items()]
        per_run = self.population.select(sql, lambda: self._per_run(sql), among)
        # Unless the rows are materialised, a value's subquery is run again for each of its figures.
        chosen = sql.dialect.materialized(per_run) if sql.has_value_subquery else f"(\n{per_run}\n)"
        where = ""
        if self.duplicates:
            # Runs that lack every key are not duplicates of each other. `f0` is the group's size.
            has_a_key = any_of([f"g.{name} IS NOT NULL" for name in names] or ["1 = 1"])
            where = f"WHERE g.f0 > 1 AND {has_a_key}\n"
        groups = (
            f"WITH chosen AS {chosen}, gathered AS (\n"
            f"SELECT {', '.join([*names, 'min(id) AS sample'])},\n  "
            + ",\n  ".join(aggregates)
            + f"\nFROM chosen{' GROUP BY ' + ', '.join(names) if names else ''}\n)"
        )
        return groups, where

    def _statement(
        self, sql: Sql, sort: KeyList, limit: int | None, leading: _Leading | None = None
    ) -> str:
        labels = list(self._figures(sql))
        groups, where = self._gathered(sql, leading.run_ids if leading else None)
        shown = [f"g.f{at} AS {quote_name(label)}" for at, label in enumerate(labels)]
        if sql.public:
            shown[:0] = self.population.displayed(sql, "g")
        else:
            tags = [f"g.k{at}" for at, term in enumerate(self.keys) if isinstance(term, TagTerm)]
            shown += [f"g.{name}" for name in ("sample", *self._flags())] + (tags or ["NULL"])
        # Sorting must not use joins: SQLite 3.40 crashes on them with 64 terms in ORDER BY.
        order = self._order(sql, sort, labels)
        if leading:
            place = self.selection.database.lookup(leading.places)
            order.append(place(self._configuration, sql.value)[1])
        order += [ordered(f"g.{column}", False) for column in self.population.key_columns]
        tables = "gathered g JOIN runs r ON r.id = g.sample"
        if not (sql.public or (leading and leading.totals)):
            sums = ", ".join(
                f"{total} AS t{at}" for at, total in enumerate(self._totals().values())
            )
            groups += f", totals AS (SELECT {sums} FROM gathered g {where})"
            shown.append("totals.*")
            tables += " CROSS JOIN totals"
        return (
            f"{groups}\nSELECT " + ",\n  ".join(shown) + f"\nFROM {tables}\n"
            f"{where}ORDER BY {', '.join(order) or 'g.sample'}{counting_limit(sql, limit)}"
        )

    @property
    def _configuration(self) -> str:
        """The number of the group's configuration."""
        own, configurations = f"g.k{len(self.population.named)}", self.population.configurations
        bare = configurations.bare_runs if configurations else []
        return f"coalesce({own}, {bare[0]:d})" if bare else own

    def _leading(self, sort: KeyList, limit: int | None) -> _Leading | None:
        """Orders the configurations. Of many, it keeps only those whose groups may be within the limit."""
        if not (configurations := self.population.configurations):
            return None
        from runlens.query.population.ordering import contenders

        named = len(self.population.named)
        terms = [cast(ParamTerm, self.keys[at]) for at in self._sorted_keys() if at >= named]
        numbers, run_ids, totals = sorted(set(configurations.numbers.values())), None, None
        if limit is not None and len(numbers) > max(_FEW_GROUPS, 2 * limit):
            ahead, tied, room, totals = self._only_sorted_by(sort).heats(sort, max(limit, 1))
            kept = {*ahead, *contenders(self.selection.database, tied, terms, room)}
            numbers = sorted(kept)
            run_ids = [run for run, number in configurations.numbers.items() if number in kept]
        values = configurations.read(numbers)
        return _Leading(configurations.places(numbers, terms, values), values, run_ids, totals)

    def _only_sorted_by(self, sort: KeyList) -> Grouping:
        """The same groups, without the figures that their order does not depend on."""
        self._order(sql := self.selection.new_sql(), sort, list(self._figures(sql)))  # may refuse
        light = copy(self)
        light.metrics, light.sums = _sorted_by(self.metrics, sort), _sorted_by(self.sums, sort)
        return light

    def heats(self, sort: KeyList, limit: int) -> tuple[list[int], list[int], int, Row | None]:
        """Goes by `_order` alone. It gives the configurations that are sure to be within the limit,
        those that tie for the places left, how many those are, and the totals of all groups.
        """
        sql, totals = self.selection.new_sql(), self._totals()
        groups, where = self._gathered(sql)
        heat, source = "1", f"gathered g {where}"
        if order := ", ".join(self._order(sql, sort, list(self._figures(sql)))):
            heat = f"CASE WHEN g.standing <= {limit:d} THEN g.standing END"
            source = (
                f"(SELECT g.*, rank() OVER (ORDER BY {order}) AS standing "
                f"FROM gathered g JOIN runs r ON r.id = g.sample {where}) g GROUP BY 1"
            )
        rows = self.selection.database.rows(
            f"{groups} SELECT {heat}, {sql.dialect.joined_ids(self._configuration)}, "
            f"{', '.join(totals.values())} FROM {source}",
            sql.params,
        )
        heats = {standing: json.loads(f"[{ids}]") for standing, ids, *_ in rows if standing and ids}
        if not heats:
            return [], [], 0, None
        tied = heats.pop(last := max(heats))
        sums = {name: sum(row[at] for row in rows) for at, name in enumerate(totals, 2)}
        return list(chain(*heats.values())), sorted(set(tied)), limit - last + 1, sums

    def _flags(self) -> dict[str, str]:
        """For each mixture, an aggregate that is 1 for a group that has it."""
        sought = self.mixtures.sought if self.mixtures else []
        return {f"mixed_{each.name}": f"CASE WHEN {each.test} THEN 1 ELSE 0 END" for each in sought}

    def _totals(self) -> dict[str, str]:
        """What the notes need to know of all the groups, including those that a limit cuts."""
        sql = self.selection.new_sql()
        columns = {label: f"g.f{at}" for at, label in enumerate(self._figures(sql))}
        summed = {label: columns[label] for label in status_counts()}
        summed |= {f"all_{name}": f"g.{name}" for name in self._flags()}
        totals = {"groups": "count(*)"} | {n: sql.dialect.whole_sum(c) for n, c in summed.items()}
        return totals | ({"lost": f"sum({columns['repeated_s']})"} if self.duplicates else {})

    def rows(self, sort: KeyList, limit: int | None) -> Rows:
        database, sql = self.selection.database, self.selection.new_sql()
        require_count(limit)
        leading = self._leading(sort, limit)
        found = database.rows(self._statement(sql, sort, limit, leading), sql.params)
        labels, own_names = list(self._figures(sql)), ["sample", *self._flags(), "tag"]
        totals = leading and leading.totals
        if not totals:
            carried = found[0][len(labels) + len(own_names) :] if found else repeat(0)
            totals = dict(zip(self._totals(), carried, strict=False))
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
        return plain or self._statement(self.selection.new_sql(public=True), sort, limit)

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


def _sorted_by(terms: Sequence[Term], sort: KeyList) -> list[Term]:
    typed = {unquote_key(key.removeprefix("-")) for key in split_keys(sort)}
    figures = (*_FIGURES, "sum")
    return [t for t in terms if typed & {t.label, *(f"{f}({t.label})" for f in figures)}]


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
