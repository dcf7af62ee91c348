import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import run_unprivileged
from tests.support.views import by_name, params, run_row

DAMAGE = {
    "empty": (b"", "empty"),
    "cut": (b"timestamp: '2025-01-01T00:0", "YAML"),
    "binary": (bytes(range(256)), "not UTF-8"),
    "deep": (b"config: " + b"[" * 500 + b"]" * 500, "deep"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("seen_before", [False, True])
def test_a_bad_lock_costs_one_run_until_it_is_repaired(tree, cli, index, damage, seen_before):
    content, cause = DAMAGE[damage]
    tree.run("good")
    lock = tree.run("bad", {"lr": 0.1}) / "run.lock"
    whole = lock.read_bytes()
    if seen_before:
        cli("sync", tree.root)
    lock.write_bytes(content)
    assert cli.json("sync", tree.root)["problems"] == 1
    assert cli("sync", "--strict").status == 3
    (problem,) = cli.json("problems")
    assert problem["path"] == str(lock)
    assert cause in problem["message"]
    assert by_name(index, "has_problem") == {"good": 0, "bad": 1}
    assert params(index, "bad").get("lr") == ("0.1" if seen_before else None)
    lock.write_bytes(whole)
    assert cli("sync", "--strict").status == 0
    assert cli.json("problems") == []
    assert (run_row(index, "bad")["has_problem"], params(index, "bad")["lr"]) == (0, "0.1")


@pytest.mark.parametrize("name", ["g/a/run.lock", "g/a", "g"])
def test_what_cannot_be_read_is_not_taken_for_deleted(tree, db, index, name):
    tree.run("g/a", {"lr": 0.1})
    tree.run("b")
    index.sync(tree.root)
    (tree.root / name).chmod(0)
    result = run_unprivileged("sync", "--db", db)
    (tree.root / name).chmod(0o700)
    assert result.status == 0, result.err
    (problem,) = index.problems()
    assert problem["path"].startswith(str(tree.root / name))
    assert "permission" in problem["message"].lower()
    assert (sorted(by_name(index)), params(index, "g/a")["lr"]) == (["b", "g/a"], "0.1")
    index.sync()
    assert list(index.problems()) == []


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_corrupt_task_db(tree, index, rebuild_differences, seen_before):
    tree.run("good")
    sweep = tree.sweep("s", ["done", "pending"])
    whole = sweep.db.read_bytes()
    if seen_before:
        index.sync(tree.root)
    sweep.db.write_bytes(b"not a database" * 100)
    assert index.sync(tree.root).removed == 0
    assert {problem["path"] for problem in index.problems()} == {str(sweep.db)}
    assert "database" in index.problems()[0]["message"]
    assert by_name(index).keys() >= {"good", "s", "s/task_0"}
    sweep.db.write_bytes(whole)
    index.sync()
    assert list(index.problems()) == []
    assert rebuild_differences(tree.root) == []


def test_a_locked_task_db_does_not_fail_a_strict_sync(tree, cli, index):
    sweep = tree.sweep("s", ["done", "pending"])
    cli("sync", tree.root)
    before = by_name(index)
    sweep.update(1, node="node-2")
    with closing(sqlite3.connect(sweep.db)) as worker:
        worker.execute("BEGIN EXCLUSIVE")
        assert cli("sync", "--strict").status == 0
    assert by_name(index) == before
