import json
import os
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from runlens.files import reader
from runlens.sync import reading
from tests.support.commands import RUNLENS, run_process
from tests.support.disk import opened_under, settle, tree_state
from tests.support.views import by_name, metrics, params

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def make_huge(path):
    path.touch()
    os.truncate(path, 2**30)


FAULTS = {
    "alias bomb": (lambda lock: lock.write_text(BOMB), "more than 1,000,000 values"),
    "cyclic alias": (lambda lock: lock.write_text("config: &a [*a]"), "alias"),
    "nesting": (lambda lock: lock.write_text("config: " + "[" * 100_000), "nest"),
    "1 GB": (make_huge, "over the limit"),
    "fifo": (os.mkfifo, "not a regular file"),
    "directory": (os.mkdir, "not a regular file"),
    "symlink loop": (lambda lock: lock.symlink_to(lock), "symbolic links"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_hostile_lock_is_one_problem(tree, index, fault):
    make, cause = FAULTS[fault]
    tree.run("good")
    (tree.root / "bad").mkdir()
    make(tree.root / "bad" / "run.lock")
    (tree.root / "loop").symlink_to(tree.root)
    index.sync(tree.root, follow_symlinks=True)
    assert by_name(index, "has_problem") == {"good": 0, "bad": 1}
    assert cause in index.problems()[0]["message"]


ODD_VALUES = [
    None,
    7,
    1.5,
    True,
    "text",
    [1, [2]],
    {"a": {"b": 1}},
    {1: 2},
    [{"path": 3}],
    {"x": None},
]
KEYS = "timestamp config note fingerprint repos data env lineage prevs parent result source_scope task_id"


def test_a_key_of_any_wrong_type(tree, index, cli):
    for at, value in enumerate(ODD_VALUES):
        for key in KEYS.split():
            tree.write_lock(f"{key}{at}", {"timestamp": tree.tick(), "config": {}, key: value})
        for key in ("_target_", "save_dir", "_snapshot_", "_preset_"):
            tree.run(f"{key}{at}", {key: value})
        for name in (
            "run.error",
            "run.complete",
            "results.json",
            ".flexlock_marker",
            "run.outputs.json",
        ):
            tree.run(f"{name}{at}", status="running")
            fields = (
                "exc_type",
                "exc_message",
                "traceback",
                "ts",
                "db",
                "task_id",
                "outputs",
                "node",
            )
            tree.write(f"{name}{at}/{name}", json.dumps(dict.fromkeys(fields, value)))
    assert index.sync(tree.root).added == len(os.listdir(tree.root))
    assert [row for row in index.problems() if "runlens failed" in row["message"]] == []
    for name in by_name(index):
        index.why(name, "note0")
        assert cli("show", name).status == 0
    for command in ("ls", "status", "failures", "keys", "export", "graph -f dot"):
        assert cli(*command.split()).status == 0


def test_text_that_no_database_takes(tree, index, cli, rebuild_differences):
    tree.run("value", result={"lone\ud800": 1, "text": "\udc00\0"})
    tree.write("value/run.lock", 'config: {"nul\\0": "a\\0b"}\nnote: "\\0"\n')
    shutil.copytree(tree.root / "value", os.fsdecode(os.fsencode(tree.root) + b"/caf\xe9"))
    assert index.sync(tree.root).problems == 0
    assert sorted(row["name"] for row in cli.json("ls")) == ["caf\\udce9", "value"]
    assert (params(index, "value"), metrics(index, "value")) == (
        {"nul\\x00": "a\\x00b"},
        {"lone\\ud800": 1},
    )
    assert (index.sync().unchanged, rebuild_differences(tree.root)) == (2, [])


@pytest.mark.parametrize("happens", ["vanishes", "changes"])
def test_a_file_that_moves_while_it_is_read(tree, index, monkeypatch, rebuild_differences, happens):
    tree.run("good")
    lock, read = tree.run("moving", {"lr": 1}) / "run.lock", reader._read_and_close
    settle()
    inode = lock.stat().st_ino

    def interfering(descriptor, info, limit):
        if info.st_ino == inode and happens == "vanishes":
            shutil.rmtree(lock.parent)
        data = read(descriptor, info, limit)
        if info.st_ino == inode and happens == "changes":
            lock.write_bytes(data.replace(b"lr: 1", b"lr: 2"))
        return data

    with monkeypatch.context() as patch:
        patch.setattr(reader, "_read_and_close", interfering)
        index.sync(tree.root)
    assert by_name(index)["good"] == "complete"
    index.sync()
    assert rebuild_differences(tree.root) == []


@pytest.mark.full
def test_two_thousand_task_dbs_with_few_descriptors(tree, db):
    template = tree.sweep("s", ["pending"]).path
    for number in range(1999):
        shutil.copytree(template, tree.root / f"s{number}")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    counts = run_process(
        "sync", tree.root, "--workers", "1", "-f", "json", "--db", db, **limit
    ).json()
    assert (counts["added"], counts["problems"]) == (4000, 0)


RESAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "by hand": lambda text: text.replace("lr: 0.001", "# tuned\n  lr: 1e-3  # was 1").encode(),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_file_reads_the_same(tree, index, way):
    path = tree.run("a", {"lr": 0.001, "label": "é"}, {"loss": 0.5}, note="one\ntwo")
    index.sync(tree.root)
    clean = index.run("a")
    for file in path.iterdir():
        file.write_bytes(RESAVED[way](file.read_text()))
    index.sync(full=True)
    assert index.run("a") == clean


def test_a_hot_journal_is_read_from_a_copy(tree, index, tmp_path):
    sweep = tree.sweep("s", ["pending"] * 3)
    with closing(sqlite3.connect(sweep.db)) as worker:
        worker.execute("PRAGMA cache_size = 1")  # so that the half-done work reaches the file
        worker.execute("UPDATE tasks SET status = 'done', error = hex(zeroblob(100000))")
        killed = shutil.copytree(tree.root, tmp_path / "killed")
    before = tree_state(killed)
    assert (killed / "s" / "run.lock.tasks.db-journal").exists()
    assert index.sync(killed).problems == 0
    assert [task["status"] for task in index.tasks("s")] == ["pending"] * 3
    assert tree_state(killed) == before


@pytest.mark.full
def test_one_changed_row_among_ten_thousand(tree, index, monkeypatch):
    sweep = tree.sweep("s", ["running"])
    marker = (sweep.path / "task_0" / ".flexlock_marker").read_text()
    with closing(sqlite3.connect(sweep.db)) as connection, connection:
        for number in range(1, 10_000):
            task_id = sweep.task_id(number)
            tree.write(
                f"s/task_{number}/.flexlock_marker", marker.replace(sweep.task_id(0), task_id)
            )
            row = (task_id, f"seed: {number}")
            connection.execute(
                "INSERT INTO tasks (task_id, task_info, status) VALUES (?, ?, 'running')", row
            )
    settle()
    index.sync(tree.root)
    sweep.update(77, status="failed")
    units, read_job = [], reading._read_job
    monkeypatch.setattr(
        reading, "_read_job", lambda *each: units.append(each[-1].key) or read_job(*each)
    )
    with opened_under(tree.root) as opened:
        report = index.sync()
    assert sorted(key.directory for key in units) == [b"s", b"s/task_77"]
    assert sum("mode=ro" in path for path in opened) == 1
    assert (report.updated, report.unchanged) == (2, 9999)


def test_escapes_and_markup_print_as_text(tree, cli):
    text = "\x1b[2J[bold red]\x07x"
    tree.run("a", {text: text}, {text: 1}, note=text)
    tree.run(text, {text: 2})
    tree.finish(text, "failed", message=text)
    cli("sync", tree.root)
    commands = ["ls", "status", "show a", "failures", "keys", "changes", "group --by note"]
    for words in [
        *map(str.split, commands),
        ["compare", "a", text],
        ["why", "a", text],
        ["lineage", text],
    ]:
        result = cli(*words)
        assert "[bold red]" in result.out
        assert not {"\x1b", "\x07"} & set(result.out + result.err)


def test_a_closed_pipe_is_silent(tree, cli, db):
    cli("sync", tree.root)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    command = [*RUNLENS, "sql", endless, "--db", db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
