import pytest
import time_machine

from runlens import UsageError
from tests.support.lab import NOW, build_lab, run_task


def column(rows, name):
    return [row[name] for row in rows]


def test_a_small_spread_around_a_large_mean(tree, index):
    for seed in (1, 2, 3):
        tree.run(f"r{seed}", {"lr": 0.1, "seed": seed}, {"big": 1e9 + seed})
    index.sync(tree.root)
    (group,) = index.group(over="seed")
    assert (group["n"], group["mean(big)"], group["std(big)"]) == (3, 1e9 + 2, 1.0)
    (row,) = index.sql("SELECT stddev(value) AS spread, median(value) AS middle FROM metrics")
    assert row == {"spread": 1.0, "middle": 1e9 + 2}


def test_masters_and_failures_do_not_dilute_a_group(tree, index):
    tree.sweep("s", ["done", "done", "failed", "pending"])
    index.sync(tree.root)
    rows = index.group(by="source", best="loss")
    assert (rows[0]["n"], rows[0]["n(loss)"], rows[0]["mean(loss)"]) == (4, 2, 0.05)
    assert (rows[0]["status(failed)"], rows[0]["best"]) == (1, "s/task_0")
    assert "not counted: sweep masters (1)" in rows.notes
    assert column(index.group(by="kind"), "n") == [1, 4]


def test_sorting_limits_tags_and_the_best(tree, index):
    for name, lr, score in (("a", 10, 0.5), ("b", 2, 0.9), ("c", 2, 0.7), ("d", "auto", 0.1)):
        tree.run(name, {"lr": lr}, {"accuracy": score})
    for tag, name in (("x", "a"), ("y", "a"), ("y2", "b")):
        tree.tag(tag, name)
    index.sync(tree.root)
    assert column(index.group(by="lr"), "lr") == [2, 10, "auto"]
    top = index.group(by="lr", sort="-accuracy", limit=1, best="accuracy")
    assert (top.total, top[0]["best"], top[0]["best(accuracy)"]) == (3, "b", 0.9)
    assert column(index.group(by="tag"), "tag") == ["x", "y", "y2", None]
    assert index.group("lr = 99", over="lr") == []
    with pytest.raises(UsageError, match=r"mean\(accuracy\)"):
        index.group(by="lr", sort="mean(acuracy)")


@pytest.fixture
def lab(tree, index):
    with time_machine.travel(NOW, tick=False) as clock:
        build_lab(tree, index, clock.move_to)
        yield index


def test_the_labs_answers(lab):
    gaps = lab.group(by="model.name,optim.lr", missing=True)
    assert [(row["model.name"], row["optim.lr"], row["n"]) for row in gaps] == [
        ("mlp", 1e-4, 0),
        ("mlp", 1e-2, 1),
    ]
    (repeats,) = lab.group(duplicates=True)
    assert (repeats["n"], repeats["first"], repeats["repeated_s"]) == (3, "baseline", 70 * 60)
    assert len(lab.runs("same_as(baseline)")) == 2
    assert {(row["suspect_key"], row["suspect_value"]) for row in lab.failures()} == {
        ("batch", 512),
        ("node", "node-3"),
    }
    for name in ("raw", "9f2c41d", "data/raw.csv", "./data"):
        assert (len(lab.runs(f"used({name})")), len(lab.runs(f"depends_on({name})"))) == (2, 6)
    assert "no run records an input" in lab.runs("used(aw.csv)").notes[0]
    seed = next(row for row in lab.keys("name matches grid/*") if row["key"] == "seed")
    assert (seed["types"], seed["n"], seed["common"], seed["max"]) == (["int"], 12, [0, 1, 2], 2)


@pytest.mark.parametrize(
    "command",
    [
        "ls optim.lr lt 1e-3 not stale --sort -val.loss -c name,seed",
        "ls unneeded or depends_on(raw) or dead -c name",
        "group --over seed --best val.loss",
        "group --by tag",
        "group --by model.name,optim.lr --missing",
        "group --duplicates",
        "keys",
        "failures --since 1d",
        "changes --after 3 --limit 5",
        "tasks grid",
        "compare baseline pipeline/train",
    ],
)
def test_shown_sql_runs_on_the_views_and_finds_as_many_rows(lab, cli, command):
    statement = cli(*command.split(), "--show-sql").out
    assert "rl_" not in statement
    assert len(cli.json("sql", statement)) == len(cli.json(*command.split())) > 0


def test_shown_sql_for_pages(lab, cli):
    counts = cli.json("sql", cli("status", "--show-sql").out)
    assert {row["status"]: row["n"] for row in counts}.items() <= lab.status()["counts"].items()
    edges = cli.json("sql", cli("lineage", "paper-v1", "--depth", "1", "--show-sql").out)
    assert column(edges, "name") == ["pipeline/train"]


def test_nothing_stands_out_by_chance(tree, index):
    sweep = tree.sweep("s")
    for seed in range(24):
        status = "failed" if seed % 3 == 0 else "done"
        run_task(sweep, {"seed": seed, "lr": seed % 2}, status, f"node-{seed % 4}")
    tree.run("plain", status="failed")
    index.sync(tree.root)
    (cause,) = index.failures()
    assert (cause["n"], cause["suspect_key"]) == (9, None)


def test_unneeded_spares_whatever_holds_a_needed_run(tree, index):
    tree.sweep("used", ["done", "done"])
    tree.sweep("whole", ["done"])
    for name in ("outer", "outer/inner", "spare"):
        tree.run(name)
    tree.run("final", prevs=["used/task_0", "whole", "outer/inner"])
    tree.tag("keep", "final")
    index.sync(tree.root)
    assert sorted(column(index.runs("unneeded"), "name")) == ["spare", "used/task_1"]


def test_a_script_keeps_its_place_in_the_changes(tree, index):
    for name in "abc":
        tree.run(name, status="failed")
    index.sync(tree.root)
    tree.finish("b")
    index.sync()
    first = index.changes(after=0, limit=3)
    (rest,) = index.changes(after=first[-1]["seq"])
    assert (first.total, rest["name"], rest["old_status"]) == (4, "b", "failed")
    assert index.changes(limit=1) == [rest]
    assert index.changes(since="2999-01-01") == []


QUESTIONS = [
    *("status", "ls -n 999", "ls stale", "group --over seed --best loss", "keys", "failures"),
    "changes -n 999",
    *("group --by seed --missing", "graph --groups", "export", "tasks", "lineage a", "why a b"),
]


def test_the_number_of_statements_does_not_grow_with_the_runs(tree, index, cli, statements):
    def count():
        index.sync(tree.root)
        counts = {}
        for question in QUESTIONS:
            statements.clear()
            assert cli(*question.split()).status == 0
            counts[question] = len(statements)
        return counts

    tree.run("a", {"seed": 0})
    tree.run("b", {"seed": 1}, prevs=["a"])
    tree.sweep("s", ["done", "failed", "pending"] * 2)
    few = count()
    tree.sweep("t", ["done", "failed", "pending"] * 20)
    for number in range(20):
        tree.run(f"c{number}", prevs=["b"])
    assert count() == few
    assert min(few.values()) > 0
