"""The SQL that `--show-sql` prints for a simple `group`: a row for each run, and then its figures.

It is meant to be read and changed, so it has the figures and leaves out the counts by status. Values
come from subqueries, since a LEFT JOIN to a view takes SQLite quadratic time.
"""

from __future__ import annotations

from collections.abc import Sequence

from runlens.model.values import STR
from runlens.query.filter.parser import KeyList, split_keys, unquote_key
from runlens.query.filter.terms import KeyedTerm, ParamTerm, TagTerm, Term, ordered
from runlens.query.param_facts import few_values, numbers_tell_apart, occurs
from runlens.query.population import Population
from runlens.query.statement import Sql, limit_clause, quote_name

_FUNCTIONS = {"n": "count", "mean": "avg", "std": "stddev", "min": "min", "max": "max"}


def plain_statement(
    population: Population,
    metrics: Sequence[Term],
    sums: Sequence[Term],
    sort: KeyList,
    limit: int | None,
) -> str | None:
    """None if the question needs more than this to give the same numbers."""
    if population.over or population.latest or not population.named:
        return None
    sql = population.selection.new_sql(public=True)
    per_run, keys = [], {}
    for at, term in enumerate(population.named, 1):
        if (value := _key(population, sql, term)) is None:
            return None
        per_run.append(f"{value} AS k{at}")
        keys[population.label(term)] = f"k{at}"
    lines = [keys | {"n": "count(*)"}]
    for at, term in enumerate(metrics, 1):
        per_run.append(f"{population.measured(term.number(sql))} AS v{at}")
        lines.append({f"{name}({term.label})": f"{f}(v{at})" for name, f in _FUNCTIONS.items()})
    for at, term in enumerate(sums, 1):
        per_run.append(f"{term.number(sql)} AS s{at}")
        lines.append({f"sum({term.label})": f"sum(s{at})"})
    order = _order(sort, [label for line in lines for label in line])
    if order is None:
        return None
    places = [str(at + 1) for at in range(len(keys))]
    order += [ordered(place, False) for place in places]
    figures = ",\n  ".join(
        ", ".join(f"{value} AS {quote_name(label)}" for label, value in line.items())
        for line in lines
    )
    values = ",\n    ".join(per_run)
    return (
        f"SELECT {figures}\nFROM (\n  SELECT {values}\n  FROM runs r WHERE {population.where(sql)}\n"
        f") per_run GROUP BY {', '.join(places)} ORDER BY {', '.join(order)}{limit_clause(limit)}"
    )


def _key(population: Population, sql: Sql, term: Term) -> str | None:
    """One value that tells the key's values apart, if there is one."""
    if not isinstance(term, KeyedTerm | TagTerm):
        return term.display(sql)
    if type(term) is not ParamTerm:
        return None

    database, key_id = population.database, term.key_id
    # Where types are mixed, `1` and `"1"` share a text, and `auto` and `null` a NULL number.
    if numbers_tell_apart(database, key_id):
        return term.number(sql)
    if occurs(database, key_id, "num IS NOT NULL"):
        return None
    if values := few_values(database, key_id):
        is_mixed = len({kind == STR for kind, _ in values}) > 1
    else:
        is_mixed = all(occurs(database, key_id, f"type {op} {STR}") for op in ("=", "<>"))
    return None if is_mixed else term.text(sql)


def _order(sort: KeyList, labels: list[str]) -> list[str] | None:
    order = []
    for typed in split_keys(sort):
        key = unquote_key(typed.removeprefix("-"))
        found = [each for each in (key, f"mean({key})", f"sum({key})") if each in labels]
        if not found:
            return None
        order.append(ordered(quote_name(found[0]), typed[0] == "-"))
    return order
