"""`group --missing`: the combinations of some keys' values that no run has finished."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import Any

from runlens.answers.rows import Row, Rows
from runlens.model.errors import UsageError
from runlens.model.lookalikes import Null
from runlens.model.natural import natural_key
from runlens.model.values import as_number, strict_json
from runlens.query.filter.alias_terms import ParamAliasTerm
from runlens.query.filter.terms import TagTerm, Term, param_identity
from runlens.query.population import Population, status_counts
from runlens.query.population.caveats import runs
from runlens.query.population.members import IS_DONE, listed
from runlens.query.questions.group_ties import ABSENT, Grid
from runlens.query.statement import Sql, limit_clause, quote_name, require_count
from runlens.store.reading import id_list

Point = tuple[str, ...]  # a value for each key that is crossed
_MOST_SHOWN_IN_SQL = 200


def find_gaps(population: Population, limit: int | None) -> Rows:
    """Cross the values that the runs have. A combination that no run has gets an `n` of 0."""
    require_count(limit)
    if any(isinstance(term, TagTerm) for term in population.named):
        raise UsageError("--missing takes params or columns, and no tags")
    return _Gaps(population).rows(limit)


def _identity(key: str) -> str:
    return f"coalesce(CAST({key} AS TEXT), '{ABSENT}')"


def _is_void(value: Any) -> bool:
    return value is None or isinstance(value, Null)


def _rank(value: Any) -> tuple[int, float, str]:
    """Numbers by value, then text, then what is null or absent."""
    if isinstance(value, int | float) and not isinstance(value, bool) and value == value:
        return 0, value, ""
    return (2, 0, "") if _is_void(value) else (1, 0, natural_key(_text(value)))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else strict_json(value)


class _Gaps:
    """SQL gathers the runs into the combinations that were tried, and the rest follows from those."""

    def __init__(self, population: Population) -> None:
        self.population = population
        population.spells_identities = True  # the grid's values are written into `sql`
        self.counts = {"n": "count(*)", **status_counts()}
        # The patterns of ignored texts are crossed as one key, which has no term.
        self.terms: list[Term | None] = [t for t in population.keys if t not in population.ignored]
        self.labels = [[population.label(term)] for term in self.terms if term]
        if population.patterns:
            self.terms.append(None)
            self.labels.append(list(population.patterns))
        self.tried, columns = self._gather()
        self.grid = Grid(columns)
        self.crossed = [key for axis in self.grid.axes for key in axis.keys]
        cells = population.key_cells([t["sample"] for t in self.tried], [None] * len(self.tried))
        # For each key, the keys whose values give its own, and a tried combination for those.
        self.bases = [self._basis(key) for key in range(len(self.terms))]
        self.examples = [
            dict(zip(zip(*(columns[each] for each in basis), strict=True), cells, strict=True))
            for basis in self.bases
        ]

    def _basis(self, key: int) -> Sequence[int]:
        key = self.grid.twins.get(key, key)
        return self.grid.derived.get(key, [key])

    def _gather(self) -> tuple[list[Row], list[list[str]]]:
        """Each combination's counts, and for each key its value in each combination."""
        population, sql = self.population, self.population.selection.new_sql()
        names = population.key_columns
        per_run = population.select(
            sql, lambda: [f"{IS_DONE} AS done", f"{population.seed(sql)} AS seed"]
        )
        figures = self.counts | {
            "sample": "min(id)",
            "done": "count(*) FILTER (WHERE done)",
            "done_unknown": "count(*) FILTER (WHERE done AND status = 'unknown')",
            "seeds": "count(DISTINCT CASE WHEN done THEN seed END)",
        }
        selected = [f"{figure} AS {quote_name(label)}" for label, figure in figures.items()]
        selected += [f"{_identity(name)} AS {name}" for name in names]
        tried = population.database.dicts(
            f"WITH chosen AS {sql.dialect.materialized(per_run)} SELECT {', '.join(selected)} "
            f"FROM chosen{' GROUP BY ' + ', '.join(f'chosen.{n}' for n in names) if names else ''} "
            "ORDER BY sample",
            sql.params,
        )
        # Runs that lack every key are no part of the grid.
        tried = [own for own in tried if own["n"] and (not names or any(own[n] for n in names))]
        params = [term for term in self.terms[len(population.named) :] if term]
        values = {
            (key_id, run): value
            for key_id, run, value in population.database.rows(
                f"SELECT p.key_id, p.run_id, {param_identity(sql)} FROM rl_param p "
                f"WHERE p.run_id IN ({id_list(own['sample'] for own in tried)}) "
                f"AND p.key_id + 0 IN ({id_list(term.key_id for term in params)})"
            )
        }
        for term in (term for term in params if isinstance(term, ParamAliasTerm)):
            rows = population.database.rows(
                f"SELECT r.id, {term.group_key(population.selection.new_sql())} FROM runs r "
                f"WHERE r.id IN ({id_list(own['sample'] for own in tried)})"
            )
            values |= {(term.key_id, run): value for run, value in rows if value is not None}
        columns = [[own[name] for own in tried] for name in names[: len(population.named)]]
        columns += [
            [values.get((t.key_id, own["sample"]), ABSENT) for own in tried] for t in params
        ]
        columns += [[own[names[-1]] for own in tried]] if population.patterns else []
        return tried, columns

    def _points(self) -> Iterator[Point]:
        for parts in product(*(axis.points for axis in self.grid.axes)) if self.tried else ():
            yield tuple(chain.from_iterable(parts))

    def rows(self, limit: int | None) -> Rows:
        tried = {
            tuple(self.grid.columns[key][at] for key in self.crossed): own
            for at, own in enumerate(self.tried)
        }
        gaps = [point for point in self._points() if not (point in tried and tried[point]["done"])]
        for key in sorted(self.crossed, reverse=True):
            place, ranks = self.crossed.index(key), self._ranks(key)
            gaps.sort(key=lambda point: ranks[point[place]])
        places = [[self.crossed.index(each) for each in basis] for basis in self.bases]
        rows = Rows([*self.population.labels, *self.counts], total=len(gaps))
        for point in gaps[:limit]:
            row: Row = dict.fromkeys(self.population.labels)
            for labels, examples, own in zip(self.labels, self.examples, places, strict=True):
                example = examples.get(tuple(point[place] for place in own), {})
                row |= {label: example.get(label) for label in labels}
            rows.append(row | {label: tried.get(point, {}).get(label, 0) for label in self.counts})
        rows.notes += self._tie_notes() + self._status_notes() + self._seed_notes()
        rows.sql = self._statement(self.population.selection.new_sql(public=True), limit)
        return rows

    def _ranks(self, key: int) -> dict[str, int]:
        label, examples = self.labels[key][0], self.examples[key]
        values = sorted(examples, key=lambda value: (_rank(examples[value][label]), value))
        return {value: at for at, (value,) in enumerate(values)}

    def _tie_notes(self) -> list[str]:
        names = [labels[0] for labels in self.labels]
        ties = [listed([names[key] for key in keys], 6) for keys in self.grid.ties()]
        ties += [
            f"{names[key]} follows from {names[one]} and {names[other]}"
            for key, (one, other) in self.grid.derived.items()
        ]
        return [f"treated as tied, and not crossed: {'; '.join(ties)}"] if ties else []

    def _status_notes(self) -> list[str]:
        done = sum(own["done_unknown"] for own in self.tried)
        others = sum(own["status(unknown)"] for own in self.tried) - done
        parts = [f"{done:,} with results taken as done"] if done else []
        parts += [f"{others:,} without results taken as not done"] if others else []
        note = f"cannot tell whether {runs(done + others)} of unknown status finished"
        return [f"{note}: {', '.join(parts)}"] if parts else []

    def _seed_notes(self) -> list[str]:
        """With `--over`, one seed is enough to be done, so say where some seeds are wanting."""
        counts = [own["seeds"] for own in self.tried if own["seeds"]]
        most = max(counts, default=0)
        short = sum(count < most for count in counts)
        if not (self.population.over and short):
            return []
        seeds = ",".join(term.typed for term in self.population.over)
        return [
            f"not listed: {short:,} done with fewer than {most:,} seeds; "
            f"adding --by {seeds} lists each missing seed"
        ]

    def _shown(self, sql: Sql, key: int, label: str) -> str:
        """A CASE that gives the key's value from those of the crossed keys."""
        values = {
            b: row[label] for b, row in self.examples[key].items() if not _is_void(row[label])
        }
        are_numbers = all(as_number(value) is not None for value in values.values())
        cases = [
            "WHEN "
            + " AND ".join(
                f"c{k} = {sql.value(v)}" for k, v in zip(self.bases[key], basis, strict=True)
            )
            + f" THEN {sql.value(value if are_numbers else _text(value))}"
            for basis, value in values.items()
        ]
        return f"CASE {' '.join(cases)} END" if cases else "NULL"

    def _statement(self, sql: Sql, limit: int | None) -> str:
        """The same question over the views, with the grid's axes written out.

        The grid and the runs are stacked and then grouped. SQLite would join them with no index.
        """
        population, names = self.population, [f"c{key}" for key in self.crossed]

        def per_run() -> list[str]:
            terms = [self.terms[key] for key in self.crossed]
            keys = [term.group_key(sql) if term else "variant.column2" for term in terms]
            own = [f"{_identity(key)} AS {name}" for key, name in zip(keys, names, strict=True)]
            return [*own, f"CASE WHEN {IS_DONE} THEN 1 ELSE 0 END AS done"]

        parts = [f"chosen AS (\n{population.select(sql, per_run)}\n)"]
        stacked = f"SELECT {', '.join([*names, 'status, done, 0 AS wanted'])} FROM chosen"
        if self.tried:
            for at, axis in enumerate(self.grid.axes):
                points = ", ".join(f"({', '.join(map(sql.value, point))})" for point in axis.points)
                parts.append(
                    f"axis{at} ({', '.join(f'c{k}' for k in axis.keys)}) AS (VALUES {points})"
                )
            axes = " CROSS JOIN ".join(f"axis{at}" for at in range(len(self.grid.axes)))
            stacked += f"\nUNION ALL SELECT {', '.join([*names, 'NULL, 0, 1'])}"
            stacked += f" FROM {axes}" if axes else ""
        counts = self.counts | {"n": "count(status)"}
        figures = [f"{figure} AS {quote_name(label)}" for label, figure in counts.items()]
        parts.append(
            f"gathered AS (\nSELECT {', '.join([*names, 'max(wanted) - max(done) AS is_gap', *figures])}\n"
            f"FROM ({stacked}) stacked{' GROUP BY ' + ', '.join(names) if names else ''}\n)"
        )
        keys = range(len(self.terms)) if len(self.terms) <= _MOST_SHOWN_IN_SQL else self.crossed
        shown = [
            f"{self._shown(sql, key, label)} AS {quote_name(label)}"
            for key in keys
            for label in self.labels[key]
        ]
        order = [
            f"CASE g.c{key} "
            + " ".join(
                f"WHEN {sql.value(value)} THEN {at}" for value, at in self._ranks(key).items()
            )
            + " END"
            for key in (sorted(self.crossed) if self.tried else ())
        ]
        return (
            "WITH "
            + ",\n".join(parts)
            + "\nSELECT "
            + ",\n  ".join([*shown, *map(quote_name, counts)])
            + f"\nFROM gathered g WHERE is_gap = 1\nORDER BY {', '.join(order) or 1}{limit_clause(limit)}"
        )
