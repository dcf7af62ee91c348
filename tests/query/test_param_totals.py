"""The totals that are kept of the params, and the shortcuts that questions take with them."""

import random
import shutil
from collections import Counter

import pytest

from runlens.query.population import ordering, variation
from runlens.query.questions import group_statement
from runlens.store import param_totals
from runlens.store.location import locate
from runlens.store.opening import open_for_writing

ODD = [1, 1.0, 0, -0.0, "1", "a2", "a10", None, True, [1, 2], 10**17, 10**17 + 1, -(10**17)]
ODD += [-(10**17) - 1, "x,y", 2.5]


@pytest.fixture
def odd(tree, index):
    rng = random.Random(0)
    for at in range(40):
        choices = {"a": ODD, "b": [1, 1.0, 2], "m": ["u", "v"], "seed": [0, 1, 2]}
        params = {key: rng.choice(own) for key, own in choices.items() if rng.random() < 0.9}
        tree.run(f"r{at}", params if at else {}, {"loss": rng.choice([0.25, 0.5])})
    index.sync(tree.root)
    return index


def test_groups_are_those_of_their_sql_however_few_are_worked_out(odd, monkeypatch):
    asked = [{}, {"by": "m"}, {"sort": "-n"}, {"sort": "loss"}, {"sort": "-a"}, {"latest": True}]
    asked.append({"duplicates": True})
    whole = [odd.group(over="seed", **options) for options in asked]
    for rows in whole[:-1]:
        figures = [name for name in ("n", "mean(loss)") if name in rows.columns]
        assert [[row[name] for name in figures] for row in odd.sql(rows.sql)] == [
            [row[name] for name in figures] for row in rows
        ]
    monkeypatch.setattr(group_statement, "_FEW_GROUPS", 0)
    monkeypatch.setattr(ordering, "_FEW_ENOUGH", 0)
    monkeypatch.setattr(variation, "_FEW_RUNS", 0)
    for options, rows in zip(asked, whole, strict=True):
        first = odd.group(over="seed", limit=3, **options)
        assert (repr(list(first)), first.total) == (repr(rows[:3]), rows.total)


def test_params_are_ordered_as_ls_sorts_them(odd):
    groups = odd.group("a is not missing", over="seed,b,m")
    listed = [repr(row["a"]) for row in odd.runs("a is not missing", sort="a", columns="a")]
    places = [listed.index(repr(row["a"])) for row in groups]
    assert len(places) > 10
    assert places == sorted(places)


@pytest.mark.parametrize("longest", [4000, 60])
def test_counts_follow_changes_whether_or_not_they_are_kept(tree, index, monkeypatch, longest):
    monkeypatch.setattr(param_totals, "_LONGEST_COUNTS", longest)
    values = {f"r{at}": at % 7 for at in range(10)}
    for name, value in values.items():
        tree.run(name, {"x": value})
    index.sync(tree.root)
    tree.run("r0", {"x": 6.0})
    shutil.rmtree(tree.root / "r1")
    index.sync()
    values["r0"] = 6
    del values["r1"]
    for words, least in ((None, 0), ("x>0", 1), ("x>4", 5)):
        counts = Counter(value for value in values.values() if value >= least)
        (row,) = [row for row in index.keys(words) if row["key"] == "x"]
        common = sorted(counts, key=lambda value: (-counts[value], value))[:5]
        assert (row["n"], row["distinct"], row["common"]) == (counts.total(), len(counts), common)
    assert index.check() == []


@pytest.mark.parametrize(
    "damage", ["UPDATE rl_param_sum SET total = 1", "DELETE FROM rl_param_count"]
)
def test_check_finds_wrong_totals_and_rebuild_mends_them(tree, db, index, damage):
    tree.run("a", {"x": 1})
    index.sync(tree.root)
    with open_for_writing(locate(db)) as connection, connection.transaction():
        connection.execute(damage)
    assert ["totals of params" in row["difference"] for row in index.check()] == [True]
    index.rebuild()
    assert index.check() == []


@pytest.mark.parametrize(("last", "n"), [({"d": 1}, 2), ({}, 1)])
def test_among_many_keys_of_over_a_null_is_the_same_as_none(tree, index, last, n):
    tree.run("first", {"m": "u", "a": 1, "b": 1, "c": 1, "d": None}, {"loss": 1})
    tree.run("second", {"m": "u", "a": 1, "b": 1, "c": 1, **last}, {"loss": 2})
    index.sync(tree.root)
    assert [row["n"] for row in index.table(rows="m", metrics="loss", over="a,b,c,d")] == [n]
