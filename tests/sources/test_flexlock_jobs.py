"""Sweeps under Slurm and PBS, written by hand: their logs, and jobs that were killed."""

import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from runlens.files import job_logs
from runlens.sync import unit_reading
from tests.support.views import by_name, names, run_row

pytestmark = pytest.mark.both_databases

OOM = "slurmstepd: error: Detected 1 oom_kill event in StepId={}.batch. Some tasks were killed."
TIME = "slurmstepd: error: *** JOB {} ON n7 CANCELLED AT 2025-01-01T00:30:00 DUE TO TIME LIMIT ***"
WALLTIME = "=>> PBS: job killed: walltime 3650 exceeded limit 3600"


def submit(tree, *tasks):
    """A sweep with a task for each (row status, job id)."""
    sweep = tree.sweep("s", [status for status, _ in tasks])
    for number, (_, job) in enumerate(tasks):
        sweep.update(number, job_id=job)
    return sweep


def log(tree, name, *lines, at=None):
    folder = "pbs_logs" if name.startswith("pbs") else "slurm_logs"
    path = tree.write(f"s/{folder}/{name}", "".join(f"{line}\n" for line in lines))
    if at:
        os.utime(path, (at.timestamp(), at.timestamp()))
    return path


@pytest.mark.parametrize(
    ("name", "job", "line", "cause"),
    [
        ("slurm.err", "41", OOM.format(41), "OutOfMemory"),
        ("slurm-40_2.err", "41", TIME.format(41), "TimeLimit"),
        ("slurm.err", "41", "error: Detected 2 oom-kill event(s) in step 41.0 cgroup", "OutOfMemory"),
        ("slurm.out", "41", "slurmstepd: error: Exceeded job memory limit", "OutOfMemory"),
        ("slurm.err", "41", "error: *** JOB 41 ON n CANCELLED AT 2025-01-02T00:00:00", "JobCancelled"),
        ("pbs.err", "41.head", WALLTIME, "TimeLimit"),
        ("pbs.err", "41[2].head", "=>> PBS: job killed: vmem 99 exceeded limit 9", "OutOfMemory"),
    ],
)  # fmt: skip
def test_the_schedulers_line_is_the_cause(tree, index, rebuild_differences, name, job, line, cause):
    tree.clock = datetime.now(UTC) - timedelta(minutes=15)
    submit(tree, ("done", job), ("running", job), ("pending", None))
    log(tree, name, "epoch 1")
    index.sync(tree.root)
    assert (list(index.failures()), index.status()["sweeps"][0]["running"]) == ([], 1)
    log(tree, name, "epoch 1", line, "Terminated")
    index.sync()
    (found,) = index.failures()
    assert (found["error_type"], found["error_message"], found["n"]) == (cause, line, 1)
    row, status = run_row(index, "s/task_1"), index.status()
    assert (row["status"], row["native_status"]) == ("interrupted", "running")
    (sweep,) = status["sweeps"]
    assert [sweep[key] for key in ("complete", "interrupted", "running", "eta_s")] == [
        1,
        1,
        0,
        None,
    ]
    assert names(status["failures"]) == ["s/task_1"]
    assert not rebuild_differences(tree.root)


def test_only_the_killed_job_loses_its_tasks(tree, index):
    submit(tree, ("running", "41"), ("running", "411"), ("interrupted", "42"), ("failed", "41"))
    log(tree, "slurm.err", OOM.format(41), OOM.format(42), "epoch 9")
    index.sync(tree.root)
    assert {row["error_type"]: row["n"] for row in index.failures()} == {
        "OutOfMemory": 2,
        "ValueError": 1,
    }
    assert by_name(index)["s/task_1"] == "running"


def test_a_reason_outranks_the_cancellation_that_follows_it(tree, index):
    submit(tree, ("running", "41"))
    reason = "slurmstepd: error: Job 41 exceeded memory limit (9 > 8), being killed"
    log(tree, "slurm.err", reason, "slurmstepd: *** JOB 41 ON n CANCELLED AT 2025-01-02T00:00:00")
    index.sync(tree.root)
    assert index.failures()[0]["error_message"] == reason
    assert by_name(index)["s"] == "interrupted"


@pytest.mark.parametrize(
    ("name", "old", "new", "lines", "written_later"),
    [
        ("slurm.err", "41", "42", [TIME.format(41)], True),
        ("slurm.err", "41", "41", [TIME.format(41)], False),
        ("slurm.err", "41", "41", [TIME.format(41), "epoch 1"], True),
        ("slurm.err", "41", "41", [OOM.format(41), "epoch 1"], True),
        ("pbs.err", "41.head", "42.head", [WALLTIME], False),
    ],
)
def test_a_task_that_runs_again_inherits_no_death(
    tree, index, rebuild_differences, name, old, new, lines, written_later
):
    sweep = submit(tree, ("running", old))
    killed_at = tree.clock + timedelta(minutes=28)
    log(tree, name, lines[0], at=killed_at)
    index.sync(tree.root)
    assert by_name(index)["s/task_0"] == "interrupted"
    tree.clock += timedelta(days=1)
    log(tree, name, *lines, at=None if written_later else killed_at)
    for status, expected in (("running", "running"), ("done", "complete")):
        sweep.set(0, status)
        sweep.update(0, job_id=new)
        index.sync()
        assert (by_name(index), list(index.failures())) == (
            {"s": expected, "s/task_0": expected},
            [],
        )
        assert not rebuild_differences(tree.root)


def test_a_line_without_an_id_condemns_neither_of_two_jobs(tree, index):
    sweep = submit(tree, ("running", "41.head"), ("running", "42.head"))
    log(tree, "pbs.err", WALLTIME)
    index.sync(tree.root)
    assert set(by_name(index).values()) == {"running"}
    sweep.update(1, status="done")
    index.sync()
    assert by_name(index)["s/task_0"] == "interrupted"


def test_the_master_has_every_log_and_a_task_its_own(tree, index):
    submit(tree, *(("running", job) for job in ("41", "42", "43", "77")), ("pending", None))
    log(tree, "slurm-40_0.err", OOM.format(41))
    log(tree, "slurm-40_0.out", "first")
    log(tree, "slurm-40_1.out", "saving to results/s/task_1")
    log(tree, "slurm-40_2.out", "SLURM_JOB_ID=43")
    log(tree, "slurm-77.out", "last")
    log(tree, "job_ab.slurm", "#!/bin/bash")
    index.sync(tree.root)

    def shown(run):
        return [os.path.basename(row["path"]) for row in index.logs(run)]

    assert len(shown("s")) == 5
    assert [shown(f"s/task_{number}") for number in range(4)] == [
        ["slurm-40_0.err", "slurm-40_0.out"],
        ["slurm-40_1.out"],
        ["slurm-40_2.out"],
        ["slurm-77.out"],
    ]
    assert shown(index.runs("status=pending")[0]["id"]) == []


def test_a_log_that_jobs_share_is_said_to_be(tree, index):
    submit(tree, ("done", "41"), ("done", "42"))
    log(tree, "slurm.out", "hello")
    index.sync(tree.root)
    found = index.logs("s/task_0")
    assert ([row["text"] for row in found], "other jobs" in found.notes[0]) == (["hello\n"], True)


def test_a_growing_log_costs_its_tail_and_no_task(tree, index, monkeypatch):
    submit(tree, *(("running", str(100 + number)) for number in range(12)))
    paths = [log(tree, f"slurm-99_{number}.err", "epoch 1") for number in range(12)]
    os.truncate(paths[0], 2**32)  # sparse, and far over what any reader may take whole
    time.sleep(0.05)  # so that the stamps are trusted
    index.sync(tree.root)
    tails, units = [], []
    read_end, read_unit = job_logs.read_end, unit_reading.read_unit
    monkeypatch.setattr(job_logs, "read_end", lambda path: tails.append(path) or read_end(path))
    monkeypatch.setattr(unit_reading, "read_unit", lambda *a: units.append(a[-1]) or read_unit(*a))
    for line, reread in (("epoch 2", ["s"]), (OOM.format(100), ["s", "task_0"])):
        with paths[0].open("a") as file:
            file.write(f"\n{line}\n")
        time.sleep(0.05)
        index.sync()
        index.sync()
        assert (tails, sorted(map(os.path.basename, units))) == ([str(paths[0])], reread)
        tails.clear()
        units.clear()
    assert names(index.status()["failures"]) == ["s/task_0"]


def test_one_kind_of_kill_is_one_cause_on_any_node_and_step(tree, index):
    lines = [
        TIME.format(40),
        TIME.format(41).replace("n7", "gpu-b").replace("slurmstepd", "slurmstepd-gpu-b"),
        TIME.format("42.0").replace("JOB", "STEP"),
        OOM.format(43),
        "[2025-01-01T00:30:00.123] error: Detected 2 oom_kill events in StepId=44.0.",
        TIME.format(45).replace("TIME LIMIT", "PREEMPTION"),
    ]
    submit(tree, *(("running", str(40 + number)) for number in range(len(lines))))
    for number, line in enumerate(lines):
        log(tree, f"slurm-39_{number}.err", line)
    index.sync(tree.root)
    assert {row["error_signature"]: row["n"] for row in index.failures()} == {
        "TimeLimit: *** JOB CANCELLED DUE TO TIME LIMIT ***": 3,
        "OutOfMemory: Detected oom_kill event": 2,
        "JobCancelled: *** JOB CANCELLED DUE TO PREEMPTION ***": 1,
    }


@pytest.mark.parametrize(
    "line",
    [
        OOM.format(41),
        WALLTIME,
        "[2025-01-01T00:30:00.123] error: Detected 1 oom_kill event in StepId=41.batch.",
        "Cgroup mem limit exceeded: oom-kill:constraint=CONSTRAINT_MEMCG",
    ],
)
def test_a_progress_bar_is_no_part_of_the_cause(tree, index, line):
    submit(tree, ("running", "41"))
    log(tree, "slurm.err", f"\r 45%|##  | 45/100 [00:10<00:12]{line}")
    index.sync(tree.root)
    assert index.failures()[0]["error_message"] == line


def test_a_task_ends_at_the_kill_and_not_when_it_was_noticed(tree, index):
    sweep = submit(tree, ("interrupted", "41"))
    killed_at = tree.clock + timedelta(minutes=28)
    sweep.update(0, ts_end=f"{killed_at + timedelta(hours=5):%Y-%m-%d %H:%M:%S}")
    log(tree, "slurm.err", OOM.format(41), at=killed_at)
    index.sync(tree.root)
    assert index.failures()[0]["last_at"] == f"{killed_at:%Y-%m-%dT%H:%M:%S}.000Z"
