import os
import time
from datetime import UTC, datetime, timedelta

from tests.support.views import names


def test_the_morning_screen(tree, cli):
    tree.clock = datetime.now(UTC) - timedelta(minutes=15)
    tree.run("fine")
    tree.run("broke", status="failed")
    tree.sweep("finished", ["done"])
    tree.sweep("busy", ["done", "done", "running", "pending"])
    cli("sync", tree.root)
    status = cli.json("status")
    assert (status["counts"]["failed"], status["counts"]["pending"]) == (1, 1)
    assert (names(status["sweeps"]), names(status["failures"])) == (["busy"], ["broke"])
    (busy,) = status["sweeps"]
    assert busy["mean_task_s"] == 60
    assert 60 <= busy["eta_s"] <= 120  # one task is queued, and one is under way
    assert not status["dead"]
    assert not status["problems"]
    assert status["synced_at"].endswith("Z")
    screen = cli("status").out
    assert all(word in screen for word in ("busy", "2/4", "broke", "diverged"))
    assert len(cli.json("tasks", "busy")) == 4
    assert cli.json("status", "name=fine")["failures"] == []


def test_death_is_judged_when_asked(tree, cli):
    tree.sweep("s", ["running"])
    an_hour_ago = time.time() - 3600
    for path in tree.root.rglob("*"):
        os.utime(path, (an_hour_ago, an_hour_ago))
    cli("sync", tree.root)
    assert "s/task_0" in names(cli.json("status", "--stale-after", "30m")["dead"])
    assert cli.json("status", "--stale-after", "2h")["dead"] == []
    tree.write("s/task_0/train.log", "epoch 2\n")
    cli("sync")
    assert "s/task_0" not in names(cli.json("status", "--stale-after", "30m")["dead"])


def test_problems_are_shown(tree, cli):
    tree.write("bad/run.lock", "")
    cli("sync", tree.root)
    assert cli.json("status")["problems"]
    assert "problem" in cli("status").out.lower()
