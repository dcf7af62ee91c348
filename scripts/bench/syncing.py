"""What it costs to make an index and to keep it current."""

import json
import os
import shutil
import statistics
import subprocess
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import runlens as api
from bench.checking import require_equal, require_idle
from bench.measuring import (
    BIN,
    RELEASE,
    beside,
    faster,
    medians,
    release,
    remove_index,
    runlens,
    within,
)
from bench.workspace import CHECKPOINTS, Workspace
from make_tree import TreeWriter

_FINISHES = 9


def first_sync(space: Workspace) -> None:
    tree, big = space.tree(space.medium), space.tree(space.large)
    scratch = space.folder / "first.db"
    listing = [BIN / "flexlock", "ls", tree, "--format", "json"]
    commands = [runlens(scratch, "sync", tree), listing, release(scratch, "sync", tree)]
    ours, theirs, released = medians(commands, (5, 3, 3), partial(remove_index, scratch))
    with closing(api.open(space.index(tree))) as index:
        paths = [row["path"] for row in index.runs("path is not null", columns="path")]
    locked = sorted(path for path in paths if os.path.exists(f"{path}/run.lock"))
    require_equal("the runs", locked, sorted(run["path"] for run in theirs.json()))
    work = f"First sync, {space.medium:,} runs"
    faster(work, ours.seconds, "`flexlock ls`", theirs.seconds, 3)
    beside(work, ours.seconds, RELEASE, released.seconds)

    large = space.first_sync(big)
    work, base = f"First sync, {space.large:,} runs{space.if_kept(big)}", f"at {space.medium:,}:"
    within(work, large.seconds, base, ours.seconds, 13)
    within("Its peak memory", large.peak_mib, base, ours.peak_mib, 2.5, "MiB")


def index_size(space: Workspace) -> None:
    tree = space.tree(space.medium)
    files = sum(path.stat().st_size for path in tree.rglob("*") if path.is_file())
    size = space.index(tree).stat().st_size
    within(f"Index size, {space.medium:,} runs", size / 1e6, "its files", files / 1e6, 1.5, "MB")


def idle_sync(space: Workspace) -> None:
    for work, tree, target in (
        (f"{space.large:,} runs", space.tree(space.large), 1),
        (f"{space.medium:,} runs of {CHECKPOINTS} checkpoints", space.tree_with_checkpoints(), 3),
    ):
        sync = runlens(space.index(tree), "sync", "--format", "json")
        ours, floor = medians([sync, ["find", tree, "-printf", "%s %T@ %p\\n"]], 5)
        require_idle(ours)
        faster(f"Sync with nothing new, {work}", ours.seconds, "`find`", floor.seconds, target)


def idle_sync_of_one(space: Workspace) -> None:
    db = space.index(space.tree(1))
    ours, status = medians([runlens(db, "sync", "--format", "json"), runlens(db, "status")], 15)
    require_idle(ours)
    within("Sync with nothing new, one run", ours.seconds, "`status`", status.seconds, 1.5)


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def _daemon_cost(space: Workspace, tree: Path) -> float:
    """The daemon's CPU time between a run's ending and its line in the log."""
    command = runlens(space.index(tree), "sync", "--watch", "--format", "json")
    writer, live, costs = TreeWriter(1), tree / "exp_0000" / "live", []
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as daemon:
        assert daemon.stdout
        try:
            daemon.stdout.readline()
            for number in range(_FINISHES):
                path = live / str(number)
                lock = writer.record(writer.config(path), {})
                writer.write(path, "run", "interrupted", lock)
                daemon.stdout.readline()
                time.sleep(0.5)
                before = cpu_seconds(daemon.pid)
                writer.write(path, "run", "complete", lock | {"result": writer.result()})
                require_equal("a finished run", json.loads(daemon.stdout.readline())["updated"], 1)
                costs.append(cpu_seconds(daemon.pid) - before)
        finally:
            daemon.terminate()
            shutil.rmtree(live)
    medians([runlens(space.index(tree), "sync")], 1)
    return statistics.median(costs)


def daemon(space: Workspace) -> None:
    small, large = (_daemon_cost(space, space.tree(runs)) for runs in (space.small, space.large))
    work = f"Daemon's CPU for one finished run, {space.large:,} runs"
    within(work, large, f"at {space.small:,}:", small, 2)


PARTS = (first_sync, index_size, idle_sync, idle_sync_of_one, daemon)
