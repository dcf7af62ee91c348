"""After any series of changes, an incremental sync equals a first sync."""

import threading
from contextlib import suppress

import pytest

import runlens
from runlens.sync import root_pass, scouts, walk, workers
from runlens.system import latency
from scripts.make_tree import make_tree
from tests.support.changes import Changes, WiderChanges
from tests.support.disk import eventually, obeying_modes, rewrite_unnoticed, settle
from tests.support.tools import seeds
from tests.support.views import by_name


@pytest.mark.parametrize("seed", seeds(12, quick=3))
def test_a_sync_equals_a_rebuild(tree, index, rebuild_differences, seed):
    tree.run("anchor")  # an empty root would count as unavailable
    changes, history = Changes(tree, seed), []
    for _ in range(12):
        history.append([changes.step() for _ in range(changes.random.randint(1, 4))])
        if seed % 3:  # trusted stamps and fresh ones take different paths
            settle()
        index.sync(tree.root)
        assert rebuild_differences(tree.root) == [], history


class Killed(BaseException):
    pass


def sync_killed_after(batches, index):
    commit, done = root_pass.RootPass._commit, []

    def mortal(*arguments):
        if len(done) == batches:
            raise Killed
        done.append(commit(*arguments))

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(root_pass, "BATCH_UNITS", 1)
        patch.setattr(workers, "_CHUNK_JOBS", 1)
        patch.setattr(root_pass.RootPass, "_commit", mortal)
        index.sync()


def standing(index):
    runs = index.sql("SELECT id, name, status FROM runs")
    return {tuple(row.values()) for row in (*runs, *index.sql("SELECT * FROM tags"))}


@pytest.mark.parametrize("seed", seeds(8, quick=2))
def test_kills_and_outages_lose_nothing(tree, index, rebuild_differences, tmp_path, seed):
    tree.run("anchor")
    changes, history = WiderChanges(tree, seed, tmp_path / "outside"), []
    index.sync(tree.root, follow_symlinks=True)
    for _ in range(8):
        history.append([changes.step() for _ in range(changes.random.randint(2, 5))])
        settle()
        sync_killed_after(changes.random.randrange(12), index)
        index.sync()
        assert rebuild_differences(tree.root, follow_symlinks=True) == [], history
        before = standing(index)
        with changes.outage() as what, obeying_modes():
            history.append(what)
            index.sync()
            assert standing(index) == before, history


@pytest.mark.parametrize("seed", seeds(4, quick=1))
def test_the_daemon_equals_a_rebuild(tree, db, index, rebuild_differences, tmp_path, seed):
    tree.run("anchor")
    changes, history = WiderChanges(tree, seed, tmp_path / "outside"), []
    index.sync(tree.root, follow_symlinks=True)
    stop = threading.Event()
    daemon = threading.Thread(target=runlens.open(db).watch, kwargs={"stop": stop})
    daemon.start()
    try:
        for _ in range(6):
            history.append([changes.step() for _ in range(changes.random.randint(3, 6))])
            with suppress(AssertionError):
                eventually(lambda: not rebuild_differences(tree.root, follow_symlinks=True), 20)
            assert rebuild_differences(tree.root, follow_symlinks=True) == [], history
    finally:
        stop.set()
        daemon.join()


@pytest.mark.parametrize("way", ["threads", pytest.param("scouts", marks=pytest.mark.full)])
@pytest.mark.parametrize("seed", seeds(2, quick=1))
def test_a_shared_walk_misses_no_change(tree, index, rebuild_differences, monkeypatch, seed, way):
    tree.run("anchor")
    changes = Changes(tree, seed)
    for _ in range(6):
        history = [changes.step(), changes.step(), changes.rewrite(), changes.change_row()]
        settle()
        with monkeypatch.context() as patch:
            patch.setattr(walk, "_WAVE", 5)
            patch.setattr(latency, "SLOW_S", -1)
            patch.setattr(scouts, "WORTH_SCOUTS", 1)
            index.sync(tree.root, workers=3 if way == "scouts" else 1)
        assert rebuild_differences(tree.root) == [], history


def test_the_comparison_sees_a_difference(tree, index, rebuild_differences):
    lock = tree.run("a", {"seed": 1}) / "run.lock"
    index.sync(tree.root)
    rewrite_unnoticed(lock, "seed: 1", "seed: 2")
    assert rebuild_differences(tree.root) != []


def test_worker_processes_give_the_same_rows(tmp_path, index, rebuild_differences):
    written = make_tree(tmp_path / "many", 1000)
    index.sync(tmp_path / "many", workers=2)
    statuses = list(by_name(index).values())
    expected = {**written["status"], "pending": written["pending_tasks"]}
    assert {status: statuses.count(status) for status in set(statuses)} == expected
    assert rebuild_differences(tmp_path / "many", workers=1) == []
