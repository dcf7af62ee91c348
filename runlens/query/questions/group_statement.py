"""The statement of `group`, and the choice of the groups that it needs to work out."""

from __future__ import annotations

import json
from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, cast

from runlens.answers.rows import Row
from runlens.model.errors import UsageError
from runlens.query.filter.conditions import any_of
from runlens.query.filter.keys import suggestion
from runlens.query.filter.parser import KeyList, split_keys, unquote_key
from runlens.query.filter.terms import ColumnTerm, MetricTerm, ParamTerm, TagTerm, Term, ordered
from runlens.query.population import Population, status_counts
from runlens.query.population.caveats import (
    Mixtures,
)
from runlens.query.statement import Sql, counting_limit, quote_name

if TYPE_CHECKING:
    from runlens.query.param_values import Values

_SORTED_KEYS = 20  # beyond these, groups are in the order of their keys' text
_DURATION = ColumnTerm("duration_s", "duration_s")
_FEW_GROUPS = 1000  # for the figures of all to be worked out, whatever the limit
FIGURES = ("n", "mean", "std", "min", "max")


class Leading(NamedTuple):
    """The configurations whose groups the statement works out."""

    places: dict[int, int]  # their order, by their numbers, each of which is the id of a run
    values: dict[int, Values]  # those runs' params
    run_ids: list[int] | None  # all their runs, if other configurations are left out
    totals: Row | None  # of all groups, in that case


class GroupStatement:
    """`best` is a key, and whether its greatest value is best."""

    def __init__(
        self,
        population: Population,
        metrics: Sequence[Term],
        sums: Sequence[Term],
        best: tuple[Term, bool] | None,
        mixtures: Mixtures | None,
        *,
        duplicates: bool,
    ) -> None:
        self.population, self.selection, self.keys = (
            population,
            population.selection,
            population.keys,
        )
        self.metrics, self.sums, self.best = metrics, sums, best
        self.mixtures, self.duplicates = mixtures, duplicates

    def _per_run(self, sql: Sql) -> list[str]:
        """The columns with each run's metrics, and with its rank in its group where that is needed."""
        population = self.population
        columns = [
            f"{population.measure(sql, term.number)} AS v{at}"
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

    def figures(self, sql: Sql) -> dict[str, str]:
        """Each aggregate, by its label."""
        figures = {"n": "count(*)"}
        for at, term in enumerate(self.metrics):
            value = f"v{at}"
            found = [f"count({value})", sql.dialect.mean(value), sql.dialect.deviation(value)]
            found += [f"min({value})", f"max({value})"]
            figures |= {f"{n}({term.label})": f for n, f in zip(FIGURES, found, strict=True)}
        for at, term in enumerate(self.sums):
            figures[f"sum({term.label})"] = sql.dialect.total(f"s{at}")
        figures |= status_counts() if sql.public else self.population.quick_status_counts
        if self.best:
            figures["best_id"] = "min(CASE WHEN place = 1 AND merit IS NOT NULL THEN id END)"
        if self.duplicates:
            figures["first_id"] = "min(CASE WHEN place = 1 THEN id END)"
            figures["repeated_s"] = "coalesce(sum(CASE WHEN place > 1 THEN took END), 0.0)"
        return figures

    def _order(self, sql: Sql, sort: KeyList, labels: list[str]) -> list[str]:
        """In our own statements, it ends before the params that vary. `leading` orders by those."""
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
        aggregates = [f"{figure} AS f{at}" for at, figure in enumerate(self.figures(sql).values())]
        if not sql.public:
            aggregates += [f"{flag} AS {name}" for name, flag in self.flags().items()]
        per_run = self.population.select(sql, lambda: self._per_run(sql), among)
        # Unless the rows are materialised, a value's subquery is run again for each of its figures.
        chosen = sql.dialect.materialized(per_run) if sql.has_value_subquery else f"(\n{per_run}\n)"
        first, source = f"chosen AS {chosen}, ", "chosen"
        if not (sql.public or sql.has_value_subquery):
            # SQLite would store the rows of a named query, since `gathered` is read twice.
            first, source = "", f"{chosen} chosen"
        where = ""
        if self.duplicates:
            # Runs that lack every key are not duplicates of each other. `f0` is the group's size.
            has_a_key = [f"g.{name} IS NOT NULL" for name in names] or ["1 = 1"]
            if (configurations := self.population.configurations) and not sql.public:
                has_a_key.append(configurations.has_any("g.sample"))
            where = f"WHERE g.f0 > 1 AND {any_of(has_a_key)}\n"
        groups = (
            f"WITH {first}gathered AS (\n"
            f"SELECT {', '.join([*names, 'min(id) AS sample'])},\n  "
            + ",\n  ".join(aggregates)
            + f"\nFROM {source}{' GROUP BY ' + ', '.join(names) if names else ''}\n)"
        )
        return groups, where

    def text(
        self, sql: Sql, sort: KeyList, limit: int | None, leading: Leading | None = None
    ) -> str:
        labels = list(self.figures(sql))
        groups, where = self._gathered(sql, leading.run_ids if leading else None)
        shown = [f"g.f{at} AS {quote_name(label)}" for at, label in enumerate(labels)]
        if sql.public:
            shown[:0] = self.population.displayed(sql, "g")
        else:
            tags = [f"g.k{at}" for at, term in enumerate(self.keys) if isinstance(term, TagTerm)]
            shown += [f"g.{name}" for name in ("sample", *self.flags())] + (tags or ["NULL"])
        # Sorting must not use joins: SQLite 3.40 crashes on them with 64 terms in ORDER BY.
        order = self._order(sql, sort, labels)
        if leading:
            place = self.selection.database.lookup(leading.places)
            order.append(place(self._configuration, sql.value)[1])
        order += [ordered(f"g.{column}", False) for column in self.population.key_columns]
        tables = "gathered g JOIN runs r ON r.id = g.sample"
        if not (sql.public or (leading and leading.totals)):
            sums = ", ".join(f"{total} AS t{at}" for at, total in enumerate(self.totals().values()))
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

    def leading(self, sort: KeyList, limit: int | None) -> Leading | None:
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
        return Leading(configurations.places(numbers, terms, values), values, run_ids, totals)

    def _only_sorted_by(self, sort: KeyList) -> GroupStatement:
        """The same groups, without the figures that their order does not depend on."""
        self._order(sql := self.selection.new_sql(), sort, list(self.figures(sql)))  # may refuse
        light = copy(self)
        light.metrics, light.sums = sorted_by(self.metrics, sort), sorted_by(self.sums, sort)
        return light

    def heats(self, sort: KeyList, limit: int) -> tuple[list[int], list[int], int, Row | None]:
        """Goes by `_order` alone. It gives the configurations that are sure to be within the limit,
        those that tie for the places left, how many those are, and the totals of all groups.
        """
        sql, totals = self.selection.new_sql(), self.totals()
        groups, where = self._gathered(sql)
        heat, source = "1", f"gathered g {where}"
        if order := ", ".join(self._order(sql, sort, list(self.figures(sql)))):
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

    def flags(self) -> dict[str, str]:
        """For each mixture, an aggregate that is 1 for a group that has it."""
        sought = self.mixtures.sought if self.mixtures else []
        return {f"mixed_{each.name}": f"CASE WHEN {each.test} THEN 1 ELSE 0 END" for each in sought}

    def totals(self) -> dict[str, str]:
        """What the notes need to know of all the groups, including those that a limit cuts."""
        sql = self.selection.new_sql()
        columns = {label: f"g.f{at}" for at, label in enumerate(self.figures(sql))}
        summed = {label: columns[label] for label in status_counts()}
        summed |= {f"all_{name}": f"g.{name}" for name in self.flags()}
        totals = {"groups": "count(*)"} | {n: sql.dialect.whole_sum(c) for n, c in summed.items()}
        return totals | ({"lost": f"sum({columns['repeated_s']})"} if self.duplicates else {})


def sorted_by(terms: Sequence[Term], sort: KeyList) -> list[Term]:
    typed = {unquote_key(key.removeprefix("-")) for key in split_keys(sort)}
    figures = (*FIGURES, "sum")
    return [t for t in terms if typed & {t.label, *(f"{f}({t.label})" for f in figures)}]
