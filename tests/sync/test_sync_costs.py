"""What a sync keeps and does must not outgrow the job."""

import json
import os
import shutil
import time
import tracemalloc

from runlens.sources.registry import Registry
from runlens.store.ingest import links
from runlens.sync import reading
from scripts.make_tree import make_tree
from tests.support.disk import opened_under, settle
from tests.support.views import metrics, run_row


def stamped_bytes(index):
    return index.sql("SELECT max(length(files)) AS size FROM rl_unit")[0]["size"]


def test_long_nested_keys_are_cut_before_they_are_copied(tree, index):
    result = {f"k{number}": number for number in range(2000)}
    for _ in range(90):
        result = {"p" * 300: result}
    tree.run("a")
    index.sync(tree.root)
    tree.write("a/results.json", json.dumps(result))
    tracemalloc.start()
    try:
        index.sync()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sorted(metrics(index, "a").values()) == list(range(2000))
    assert peak < 2000 * 90 * 300 / 3  # a third of what the whole keys would take


def test_many_images_are_not_stamped_and_a_log_among_them_still_shows_life(tree, index):
    run = tree.run("a", status="running")
    for number in range(500):
        (run / f"sample_{number}.png").touch()
    log = tree.write("a/stdout.txt", "")
    index.sync(tree.root)
    assert stamped_bytes(index) < 100
    os.utime(log, (later := time.time() + 86400 * 400, later))
    index.sync()
    assert run_row(index, "a")["last_activity_at"][:4] == time.strftime("%Y", time.gmtime(later))


def test_a_listed_file_costs_one_open_and_a_fifo_none(tree, index, monkeypatch):
    tree.run("a", {"lr": 1})
    os.mkfifo(tree.run("b") / "run.outputs.json")
    looked, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: looked.append(str(path)) or lstat(path))
    with opened_under(tree.root) as opened:
        assert index.sync(tree.root).problems == 1
    assert [path for path in looked if path.startswith(f"{tree.root}/a/")] == []
    assert "run.outputs.json" not in map(os.path.basename, opened)
    assert opened.count(str(tree.root / "a/run.lock")) == 1


def test_the_sources_are_asked_once_about_a_directory(tree, index, monkeypatch):
    run, asked, claim = tree.run("a"), [], Registry.claim
    monkeypatch.setattr(Registry, "claim", lambda *each: asked.append(each[1]) or claim(*each))
    assert (index.sync(tree.root).added, asked.count(str(run))) == (1, 1)


def test_keys_that_no_run_has_are_pruned(tree, index):
    def keys():
        return sorted(row["key"] for row in index.sql("SELECT key FROM rl_key"))

    for number in range(3):
        tree.run("a", {f"p{number}": 1}, {f"m{number}": 1})
        index.sync(tree.root)
    assert keys() == ["_target_", "m2", "p2"]
    index.remove_root(tree.root)
    assert keys() == []


def test_another_copy_of_a_tree_leaves_the_links_of_the_others_alone(
    tree, index, monkeypatch, rebuild_differences
):
    make_tree(tree.root / "made", 20)
    shutil.copytree(tree.root / "made", tree.root / "a")
    settle()
    index.sync(tree.root)
    shutil.copytree(tree.root / "made", tree.root / "b")
    settle()
    tied, tie_one = [], links._tie_one
    with monkeypatch.context() as patch:
        patch.setattr(links, "_tie_one", lambda *each: tied.append(each[0]) or tie_one(*each))
        index.sync()
    assert {(link.record.type, link.tied) for link in tied} >= {("lineage", None)}
    assert [link for link in tied if link.tied] == []
    assert rebuild_differences(tree.root) == []


def test_large_documents_are_not_held_parsed_all_at_once(tree, index, monkeypatch):
    floats, runs = 10_000, 12
    monkeypatch.setattr(reading, "_GROUP_BYTES", floats)
    tree.run("first")
    index.sync(tree.root)  # so that no import is measured
    for number in range(runs):
        tree.run(f"run_{number}")
        tree.write(f"run_{number}/results.json", json.dumps({"scores": [0.5] * floats}))
    tracemalloc.start()
    try:
        index.sync(tree.root, workers=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert index.sql("SELECT count(*) AS n FROM runs WHERE results LIKE '%scores%'")[0]["n"] == runs
    assert peak < runs * floats * 32  # a parsed float takes 32 bytes, and its text 4
