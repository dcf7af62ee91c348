"""An event log is read by its tail, and where it was cut never shows."""

import json
import random
from contextlib import closing

import pytest

from runlens.sources import event_logs
from runlens.store.location import locate
from runlens.store.opening import open_for_reading
from tests.support.agents import PiProject
from tests.support.disk import settle
from tests.support.tools import seeds

SECRET = "hunter2-Zx81kQ0p"


@pytest.fixture
def log(tree):
    return PiProject(tree.root).run("run_a", "running") / "events.jsonl"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def line(kind, number, **data):
    event = {"type": kind, "message": f"é {number}", "data": data}
    return json.dumps(event, ensure_ascii=False).encode() + b"\n"


def random_lines(chance, count):
    kinds = ("child.started", "child.failed", "child.completed", "tool.used", "tool.used")
    return b"".join(
        chance.choice([b"\n", b"torn {\n", b"[1]\n", b'{"type": "x"} more\n', b"{}\r\n"])
        if chance.random() < 0.1
        else line(chance.choice(kinds), chance.random(), childId=chance.choice([*"abcdef", None]))
        for _ in range(count)
    )


def stored_text(db, sql):
    with closing(open_for_reading(locate(db))) as database:
        return database.value(sql)


@pytest.mark.parametrize("seed", seeds(10, quick=2))
def test_a_sync_equals_a_rebuild(tree, index, log, rebuild_differences, seed):
    chance, unwritten = random.Random(seed), b""
    for _ in range(14):
        change = chance.choice(["append"] * 5 + ["almost", "truncate", "rewrite", "remove", "beat"])
        unwritten += random_lines(chance, 60)
        if change in ("append", "almost"):
            cut = chance.randrange(4000) if change == "append" else unwritten.index(b"\n")
            append(log, unwritten[:cut])
            unwritten = unwritten[cut:]
        elif change == "truncate" and log.exists():
            log.write_bytes(log.read_bytes()[: chance.randrange(log.stat().st_size + 1)])
        elif change == "rewrite":
            log.write_bytes(random_lines(chance, chance.randrange(200)))
        elif change == "remove":
            log.unlink(missing_ok=True)
        else:
            append(log.with_name("run.json"), b" ")
        if seed % 2:
            settle()
        index.sync(tree.root)
        assert rebuild_differences(tree.root) == [], change


def test_an_appended_line_costs_that_line(db, tree, index, log, monkeypatch):
    append(log, line("child.started", 0, childId="b") + line("child.started", 0, childId="a"))
    append(log, b"".join(line("child.updated", n, childId="b") for n in range(1000)))
    index.sync(tree.root)
    parsed, parse = [], event_logs.parse_json_lines
    monkeypatch.setattr(event_logs, "parse_json_lines", lambda t: parsed.append(t) or parse(t))
    append(log, line("tool.used", "last"))
    assert index.sync().updated == 1
    assert len(parsed) == 2 + 20 + 1  # the children's first lines, the latest, and the new one
    assert index.sql("SELECT count(*) AS n, max(seq) AS last FROM events") == [
        {"n": 1004, "last": 1004}
    ]
    summary = json.loads(stored_text(db, "SELECT details FROM rl_details"))
    assert summary["childSummary"]["activeChildRunIds"] == ["b", "a"]
    latest = [event["message"] for event in summary["eventTail"]]
    assert latest == [f"é {n}" for n in [*range(981, 1000), "last"]]


def test_a_full_sync_finds_an_edit_far_back(tree, index, log, rebuild_differences):
    append(log, b"".join(line("tool.used", n) for n in range(1000)))
    index.sync(tree.root)
    log.write_bytes(log.read_bytes().replace(b' 500"', b' abc"') + line("tool.used", "last"))
    index.sync()
    index.sync(full=True)
    assert rebuild_differences(tree.root) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_an_editor_saved(tree, index, log, encoding):
    for count in (2, 3):
        log.write_text("".join(line("x", n).decode() for n in range(count)), encoding)
        index.sync(tree.root)
        found = index.sql("SELECT message FROM events ORDER BY seq")
        assert found == [{"message": f"é {n}"} for n in range(count)]


def test_no_secret_enters_the_progress(db, tree, index, log):
    append(log, line("child.failed", f"password={SECRET}", childId=f"token={SECRET}"))
    index.sync(tree.root)
    progress = stored_text(db, "SELECT progress FROM rl_tail")
    assert SECRET not in progress
    assert json.loads(progress)["/events"]["count"] == 2
