import shutil

from tests.support.disk import opened_under, rewrite_unnoticed, settle, tree_state
from tests.support.views import by_name, edges, params, tags


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged


def test_a_sync_with_nothing_new_opens_and_rewrites_nothing(corpus, index):
    root = corpus.project / "results"
    with opened_under(root) as opened:
        total = index.sync(root, workers=1).added
    assert opened
    before = index.sql("SELECT * FROM runs ORDER BY id"), index.sql("SELECT * FROM changes")
    with opened_under(root) as opened:
        assert counts(index.sync(workers=1)) == (0, 0, 0, total)
    assert opened == []
    assert before == (
        index.sql("SELECT * FROM runs ORDER BY id"),
        index.sql("SELECT * FROM changes"),
    )


def test_no_command_touches_the_tree(corpus, cli):
    before = tree_state(corpus.project)
    assert cli("sync", corpus.project / "results").status == 0
    for command in (
        *("sync --full", "status", "ls", "show baseline", "tasks sweeps/killed", "roots"),
        *("lineage paper-v1", "problems", "sql"),
    ):
        assert cli(*command.split()).status == 0, command
    assert tree_state(corpus.project) == before


def test_a_task_db_in_wal_mode_gets_no_side_files(tree, index):
    tree.sweep("s", ["done"]).execute("PRAGMA journal_mode=WAL")
    before = tree_state(tree.root)
    index.sync(tree.root)
    assert by_name(index) == {"s": "complete", "s/task_0": "complete"}
    assert tree_state(tree.root) == before


def test_only_the_changed_run_is_read(tree, index):
    for name in "abc":
        tree.run(name, {"seed": 1})
    settle()
    index.sync(tree.root)
    rewrite_unnoticed(tree.root / "b/run.lock", "seed: 1", "seed: 2")
    with opened_under(tree.root) as opened:
        assert counts(index.sync()) == (0, 1, 0, 2)
    assert all(str(tree.root / "b") in path for path in opened)
    assert params(index, "b")["seed"] == "2"
    with opened_under(tree.root / "a") as opened:
        assert counts(index.sync(full=True)) == (0, 0, 0, 3)
    assert opened


def test_one_changed_row_costs_one_task_and_its_master(tree, index):
    sweep = tree.sweep("s", ["done", "running", "done"])
    settle()
    index.sync(tree.root)
    sweep.update(1, status="failed")
    with opened_under(tree.root) as opened:
        assert counts(index.sync()) == (0, 2, 0, 2)
    assert not [path for path in opened if "task_0" in path or "task_2" in path]


def test_ids_last_and_changes_are_logged(tree, index):
    tree.run("a", status="interrupted")
    tree.run("b")
    index.sync(tree.root)
    ids = by_name(index, "id")
    tree.run("a")
    shutil.rmtree(tree.root / "b")
    assert counts(index.sync()) == (0, 1, 1, 0)
    tree.run("b")
    index.sync()
    assert by_name(index, "id")["a"] == ids["a"]
    assert by_name(index, "id")["b"] not in ids.values()
    log = index.sql("SELECT * FROM changes ORDER BY name, seq")
    assert [(row["name"], row["old_status"], row["new_status"]) for row in log] == [
        ("a", None, "interrupted"),
        ("a", "interrupted", "complete"),
        ("b", None, "complete"),
        ("b", "complete", None),
        ("b", None, "complete"),
    ]


def test_a_new_tag_rereads_no_run(tree, index):
    tree.run("a", repos={"code": {"path": ".", "tree": "abc"}})
    tree.tag("first", "a")
    settle()
    index.sync(tree.root)
    tree.tag("second", "a")
    with opened_under(tree.root) as opened:
        index.sync()
    assert (opened, tags(index, "a")) == ([], ["first", "second"])


def test_an_edge_follows_its_upstream(tree, index):
    tree.run("a")
    tree.run("b", prevs=["a"])
    index.sync(tree.root)
    assert edges(index) == {("a", "b"): 0}
    tree.run("a")
    index.sync()
    assert edges(index) == {("a", "b"): 1}
    shutil.rmtree(tree.root / "a")
    index.sync()
    assert list(edges(index)) == [(None, "b")]
