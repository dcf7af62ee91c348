"""Filters, sorting and groups, beside a plain evaluation of the same random runs."""

import math
import operator
import random
import statistics
from collections import defaultdict

import pytest

import runlens
from tests.support.tree import Tree

PARAMS = ["lr", "a.b", "x/y", "two words", "it's", 'say "so"', "größe", "tick`s", "a,b", "n"]
METRICS = ["loss", "val/acc", "précision"]
NUMBERS = [0, 1, 1.0, 2, 10, -3, 0.5, 1e-5, math.inf, -math.inf, 2**53 + 1, 2**64 - 1, 2**64 - 2]
VALUES = [*NUMBERS, math.nan, "auto", "Auto", "1", "10", "é", "", True, False, None]
MEASURES = [0.0, 0.1, 0.25, -2.0, 1e9 + 1, 1e9 + 2, 3.0, 7.5, math.nan, math.inf, -math.inf]
OPERATORS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ABSENT = object()


def quoted(key):
    return "`" + key.replace("`", "``") + "`"


def is_number(value):
    return type(value) in (int, float)


@pytest.fixture(scope="module", params=range(3))
def lab(request, tmp_path_factory, new_db):
    dice = random.Random(request.param)
    tree, runs = Tree(tmp_path_factory.mktemp("lab") / "results"), {}
    for number in range(80):
        params = {key: dice.choice(VALUES) for key in PARAMS if dice.random() < 0.8}
        metrics = {key: dice.choice(MEASURES) for key in METRICS if dice.random() < 0.8}
        tree.run(f"r{number}", params, metrics)
        runs[f"r{number}"] = params | metrics
    with runlens.open(new_db()) as index:
        index.sync(tree.root)
        yield dice, index, dict(reversed(runs.items()))  # newest first


def random_condition(dice):
    key = dice.choice(PARAMS + METRICS)
    choice = dice.random()
    if choice < 0.1:
        return f"{quoted(key)} is missing", lambda run: key not in run
    if choice < 0.3 and key in PARAMS:
        text = dice.choice(["auto", "1", "é", "u"])
        return f'{quoted(key)} = "{text}"', lambda run: run.get(key) == text
    sign = dice.choice([*OPERATORS, "!="])
    number = dice.choice(NUMBERS if key in PARAMS else MEASURES[:8])

    def holds(run):
        value, test = run.get(key), OPERATORS.get(sign, operator.eq)
        by_spelling = test is operator.eq and value == str(number)
        return ((is_number(value) and test(value, number)) or by_spelling) != (sign == "!=")

    return f"{quoted(key)} {sign} {number}", holds


def random_filter(dice, depth=2):
    if depth == 0 or dice.random() < 0.3:
        return random_condition(dice)
    (left, one), (right, other) = random_filter(dice, depth - 1), random_filter(dice, depth - 1)
    return dice.choice(
        [
            (f"({left} and {right})", lambda run: one(run) and other(run)),
            (f"({left} or {right})", lambda run: one(run) or other(run)),
            (f"not ({left})", lambda run: not one(run)),
        ]
    )


def test_filters(lab):
    dice, index, runs = lab
    for _ in range(150):
        text, holds = random_filter(dice)
        rows = index.runs(text, columns="name")
        assert [row["name"] for row in rows] == [n for n, run in runs.items() if holds(run)], text
        assert index.sql(rows.sql) == rows, text


@pytest.mark.parametrize("descending", [False, True])
def test_sorting(lab, descending):
    _, index, runs = lab
    for key in PARAMS + METRICS:
        values = {name: run.get(key) for name, run in runs.items()}
        numbers = {n: v for n, v in values.items() if is_number(v) and not math.isnan(v)}
        words = {n: v for n, v in values.items() if isinstance(v, str)}
        words |= {n: str(v).lower() for n, v in values.items() if isinstance(v, bool)}
        words = {name: words[name] for name in values if name in words}
        expected = [
            n for part in (numbers, words) for n in sorted(part, key=part.get, reverse=descending)
        ]
        expected += [name for name in values if name not in expected]
        for limit in (None, 7):
            rows = index.runs(columns="name", sort="-" * descending + quoted(key), limit=limit)
            assert [row["name"] for row in rows] == expected[:limit], key


def identity(value):
    return value if is_number(value) and not math.isnan(value) else (repr(value),)


def figures(values):
    kept = [value for value in values if not math.isnan(value)]
    if not kept:
        return [0, None, None, None, None]
    is_finite = all(map(math.isfinite, kept))
    spread = None if len(kept) < 2 else statistics.stdev(kept) if is_finite else math.nan
    return [len(kept), sum(kept) / len(kept), spread, min(kept), max(kept)]


def test_groups(lab):
    dice, index, runs = lab
    for _ in range(30):
        text, holds = random_filter(dice, 1)
        keys, metric = dice.sample(PARAMS, dice.choice([1, 1, 2])), dice.choice(METRICS)
        expected = defaultdict(dict)
        for name, run in runs.items():
            if holds(run):
                expected[tuple(identity(run.get(key, ABSENT)) for key in keys)][name] = run
        rows = index.group(text, by=list(map(quoted, keys)), metrics=[metric], best="+id")
        assert len(rows) == len(expected), text
        for row in rows:
            (members,) = (group for group in expected.values() if row["best"] in group)
            assert row["n"] == row["status(complete)"] == len(members)
            shown = [identity(row[column]) for column in rows.columns[: len(keys)]]
            assert shown == [identity(members[row["best"]].get(key)) for key in keys]
            wanted = figures([run[metric] for run in members.values() if metric in run])
            found = [row[f"{name}({metric})"] for name in ("n", "mean", "std", "min", "max")]
            for one, other in zip(found, wanted, strict=True):
                assert one == (other and pytest.approx(other, nan_ok=True)), text
        assert [row["n"] for row in index.sql(rows.sql)] == [row["n"] for row in rows]
