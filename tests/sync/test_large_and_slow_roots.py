"""What a walk holds in memory, and how it meets a disk that keeps it waiting."""

import os
import shutil
import threading
import time
from contextlib import closing

import pytest

from runlens.store.ingest.state import RootState
from runlens.store.ingest.units import UnitKey
from runlens.sync import parts, scouts, walk, workers
from runlens.sync.backlog import Backlog
from runlens.sync.jobs import Job, unread
from runlens.sync.reading import Harvest
from runlens.system import latency
from runlens.system.helpers import HelperDiedError, HelperPool
from tests.support.commands import REPOSITORY
from tests.support.disk import settle

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def root(tree):
    for number in range(12):
        tree.run(f"group_{number % 2}/run_{number}")
    settle()
    return tree.root


@pytest.mark.parametrize("wait_s", [0, 0.002])
def test_only_a_disk_that_waits_gets_threads_and_more_readers(root, index, monkeypatch, wait_s):
    threads, needs, stat, count = set(), [], os.stat, workers.Need.workers

    def waiting_stat(path, **options):
        threads.add(threading.current_thread())
        if wait_s:
            time.sleep(wait_s)
        return stat(path, **options)

    if not wait_s:  # a busy machine must not pass for a slow disk here
        monkeypatch.setattr(latency, "SLOW_S", 1)
    monkeypatch.setattr(os, "stat", waiting_stat)
    monkeypatch.setattr(workers.Need, "workers", lambda need: needs.append(need) or count(need))
    assert index.sync(root).added == 12
    assert (len(threads) > 1, needs[0].is_disk_slow) == (bool(wait_s), bool(wait_s))


def test_parts_are_checked_on_threads_too(tree, index, monkeypatch):
    for copy in "abc":
        shutil.copytree(REPOSITORY / "tests/real_trees/wandb", tree.root / copy, symlinks=True)
    settle()
    runs = index.sync(tree.root).added
    threads, check = set(), parts.inputs_hold_so_far

    def noting_the_thread(*unit):
        threads.add(threading.current_thread())
        return check(*unit)

    monkeypatch.setattr(latency, "SLOW_S", -1)
    monkeypatch.setattr(parts, "inputs_hold_so_far", noting_the_thread)
    assert (index.sync().unchanged, len(threads) > 1) == (runs, True)


def test_a_slow_disk_has_several_readers_to_a_core(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    counts = [
        workers.Need(units, is_slow, asked).workers()
        for units, is_slow, asked in (
            (10_000, False, None),
            (10_000, True, None),
            (20, True, None),
            (10_000, True, 1),
        )
    ]
    assert counts == [2, 6, 0, 1]


@pytest.mark.parametrize(("waits", "count"), [(20, 2), (300, 6)])
def test_waits_while_reading_call_for_more_readers_too(monkeypatch, waits, count):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    need = workers.Need(10_000, False, None)
    need.note(Harvest([unread(Job(UnitKey(b"a"), "plain"))] * 125, {}, 0, waits))
    assert need.workers() == count


@pytest.mark.full
def test_a_pool_starts_more_helpers_only_when_it_has_grown():
    def helpers():
        return {answer() for answer in [pool.submit(os.getpid) for _ in range(6)]}

    with closing(HelperPool(1, most=3)) as pool:
        assert len(helpers()) == 1
        pool.grow(3)
        assert len(helpers()) == 3


def test_a_walk_looks_up_a_wave_at_a_time(root, index, monkeypatch):
    index.sync(root)
    waves, look_up = [], RootState.some_directories
    monkeypatch.setattr(walk, "_WAVE", 4)
    monkeypatch.setattr(
        RootState, "some_directories", lambda own, names: waves.append(names) or look_up(own, names)
    )
    assert index.sync().unchanged == 12
    assert (max(map(len, waves)), sum(map(len, waves))) == (4, 15)


def test_the_walk_does_the_share_of_a_scout_that_died(root, index, monkeypatch):
    def died():
        raise HelperDiedError("was killed")

    index.sync(root)
    (root / "group_0/run_0/run.complete").unlink()
    sent = []
    monkeypatch.setattr(scouts, "WORTH_SCOUTS", 1)
    monkeypatch.setattr("runlens.sync.root_pass.usable_cores", lambda: 2)
    monkeypatch.setattr(HelperPool, "submit", lambda *call: sent.append(call) or died)
    assert (index.sync().updated, bool(sent)) == (1, True)


def test_a_backlog_gives_each_directory_once_and_parents_first():
    backlog = Backlog()
    for name in (b"a-b", b"a/\xff", b"", b"a", b"gone"):
        backlog.add(Job(UnitKey(name), None))
    last = Job(UnitKey(b"a"), "plain", -5, b"\xff", "why", "x\udcff", True, "sign")
    backlog.add(last)
    assert list(backlog.take([b"gone", b"never"])) == [b"gone"]
    assert [job.key.directory for job in backlog] == [b"", b"a", b"a/\xff", b"a-b"]
    assert (list(backlog)[1], backlog.trainings) == (last, {b"a"})
