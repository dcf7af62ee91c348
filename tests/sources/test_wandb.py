import json
import random
import shutil
from pathlib import Path

import pytest

from runlens.files.logs import LogFile
from runlens.files.wandb_output import RecordedOutput
from runlens.sources.parsers import wandb_history
from runlens.sources.wandb import glimpses
from tests.support import wandb as wb
from tests.support.disk import settle
from tests.support.events import START, field
from tests.support.tools import seeds
from tests.support.views import by_name, edges, metrics, names, params, rows_of, run_row, tags
from tests.support.wandb import write_run

pytestmark = pytest.mark.both_databases

REAL = Path(__file__).parents[1] / "real_trees" / "wandb"
TRACEBACK = 'Traceback (most recent call last):\n  File "/home/ada/train.py", line 3\n    go()\n'


def test_it_agrees_with_the_real_client(index):
    assert index.sync(REAL).problems == 0
    answers = json.loads((REAL / "answers.json").read_text())
    runs = {r["native_id"]: r for r in index.sql("SELECT * FROM runs WHERE kind <> 'sweep_master'")}
    assert runs.keys() == answers.keys()
    for run_id, answer in answers.items():
        row, shown = runs[run_id], index.run(runs[run_id]["id"])
        statuses = {0: "complete", 255: "interrupted"}
        assert row["status"] == statuses.get(answer["exit_code"], "failed")
        assert row["label"] == (answer["name"] or None)
        assert (row["kind"] == "sweep_task") == bool(answer["sweep"])
        assert shown["config"] == answer["config"]
        keys = {key for each in answer["history"] for key in each if key[0] != "_"} - {"epoch"}
        assert shown["curves"].keys() == keys
        for key in keys:
            axis = "epoch" if key.startswith("val/") else "_step"
            points = [[float(r[axis]), float(r[key])] for r in answer["history"] if key in r]
            found = [[float(x), float("nan" if y is None else y)] for x, y in shown["curves"][key]]
            assert repr(found) == repr(points)
        said = {k: v for k, v in answer["summary"].items() if not k.startswith(("_", "weights."))}
        said = {key: None if value != value else value for key, value in said.items()}
        assert said.items() <= metrics(index, row["name"]).items()
        assert sum(len(log["text"]) for log in index.logs(row["id"])) == answer["output_length"]
    assert (runs["crash"]["error_type"], runs["crash"]["error_message"]) == (
        "ValueError",
        "the batch is empty",
    )
    assert "scratch" not in metrics(index, runs["base"]["name"])


def test_config_summary_and_names(tree, index):
    name = write_run(
        tree,
        "a",
        wb.run("a", {"lr": 0.1, "old": 1}, name="first", tags=["x"], group="g", job_type="train"),
        wb.config({("optim", "beta"): 0.9}, ["old"]),
        wb.row(0, {"loss": 2, "lr": 0.5, "_runtime": 1}),
        wb.stats(START + 1),
        wb.summary({"loss": 1.5, "best": {"acc": 1}, "_wandb": {"runtime": 3}}),
        wb.run("a", name="second", tags=["y"], more=field(21, field(2, "abc123"))),
        wb.ended(),
    )
    index.sync(tree.root)
    row = run_row(index, name)
    assert (row["label"], row["project"], row["duration_s"]) == ("second", "digits", 60)
    assert params(index, name) == {"lr": "0.1", "optim.beta": "0.9"}
    bare = {key: value for key, value in metrics(index, name).items() if ":" not in key}
    assert bare == {"loss": 1.5, "best.acc": 1}
    assert tags(index, name) == ["group=g", "job_type=train", "y"]
    assert [(i["type"], i["hash"]) for i in rows_of(index, "inputs", name)] == [("code", "abc123")]


@pytest.mark.parametrize(
    ("stderr", "end", "expected"),
    [
        (TRACEBACK + "KeyError: 1\n", wb.ended(0), ("complete", None, None)),
        (TRACEBACK + "torch.OOM: full\nwandb: bye\n", wb.ended(1), ("failed", "OOM", "full")),
        (TRACEBACK + "KeyError: 1\n", wb.ended(3), ("failed", None, "exit code 3")),
        (TRACEBACK + "KeyboardInterrupt\n", wb.ended(1), ("interrupted", None, None)),
        ("50%|##\r", wb.ended(1), ("failed", None, "exit code 1")),
        ("", wb.ended(255), ("interrupted", None, None)),
        ("", wb.ended(0, more=field(3, True)), ("unknown", None, None)),
    ],
)
def test_status_and_error(tree, index, stderr, end, expected):
    pieces = [wb.printed(stderr[at : at + 7], stderr=True) for at in range(0, len(stderr), 7)]
    name = write_run(tree, "a", wb.run("a"), *pieces, wb.printed(TRACEBACK + "No: stdout\n"), end)
    index.sync(tree.root)
    row = run_row(index, name)
    assert (row["status"], row["error_type"], row["error_message"]) == expected
    assert "run-a.wandb" in row["status_detail"]


def test_a_killed_run_looks_dead_by_its_own_records(tree, index):
    name = write_run(tree, "a", wb.run("a"), wb.row(0, {"loss": 2}), wb.stats(START + 40))
    tree.write(f"{name}/files/wandb-summary.json", json.dumps({"loss": 1, "_timestamp": START + 5}))
    index.sync(tree.root)
    assert names(index.runs("dead")) == [name]
    assert "22:14:00" in str(run_row(index, name)["last_activity_at"])
    assert metrics(index, name)["loss"] == 1


@pytest.mark.parametrize("content", [None, "version https://git-lfs.github.com/spec/v1\n"])
def test_files_stand_in_for_a_missing_or_foreign_record(tree, index, content):
    name = "wandb/run-20231114_120000-a"
    tree.write(
        f"{name}/files/config.yaml", "wandb_version: 1\nlr:\n  value: 5e-05\n_wandb:\n  value: 1"
    )
    tree.write(f"{name}/files/wandb-summary.json", '{"acc": 0.5, "_step": 3, "_wandb": {"a": 1}}')
    tree.write(f"{name}/files/wandb-metadata.json", '{"startedAt": "2023-11-14T03:00:00"}')
    tree.write(f"{name}/files/output.log", "hello\n")
    if content:
        tree.write(f"{name}/run-a.wandb", content)
    assert index.sync(tree.root).problems == bool(content)
    row = run_row(index, name)
    assert (row["status"], "03:00:00" in str(row["started_at"])) == ("unknown", True)
    assert (params(index, name), metrics(index, name)) == ({"lr": "5e-05"}, {"acc": 0.5})
    assert [log["text"] for log in index.logs(name)] == ["hello\n"]


def test_nobody_is_named_in_the_index(tree, index):
    remote = field(21, field(1, "https://ada@example.org/r.git") + field(2, "abc"))
    own = {"_wandb": {"email": "ada@example.org"}}
    opening = wb.run("a", own, entity="ada", host="ada-laptop", more=remote)
    name = write_run(
        tree, "a", opening, wb.used("ada/digits/d:v0"), wb.printed(TRACEBACK, stderr=True)
    )
    tree.write(f"{name}/files/wandb-metadata.json", '{"email": "ada@example.org", "host": "ada"}')
    index.sync(tree.root)
    for table in ("runs", "rl_document", "rl_details", "rl_tail", "rl_link", "inputs"):
        rows = index.sql(f"SELECT * FROM {table}")
        assert rows and "ada" not in repr([*rows]).replace(str(tree.root), ""), table


def test_a_resume_is_one_run_that_keeps_its_name(tree, index):
    rows = [wb.row(step, {"loss": 9 - step}) for step in range(4)]
    name = write_run(tree, "a", wb.run("a", {"lr": 1}, tags=["x"]), *rows)
    index.sync(tree.root)
    before = by_name(index, "id")
    later = wb.run("a", start=START + 100, more=field(18, True))
    again = [wb.row(step, {"loss": 5 - step}) for step in (2, 3, 4)]
    write_run(tree, "a", later, *again, wb.ended(runtime=70), at="130000")
    other = write_run(tree, "a", wb.run("a", project="other"), wb.ended(1), at="140000")
    index.sync(tree.root)
    assert by_name(index) == {name: "complete", other: "failed"}
    assert by_name(index, "id")[name] == before[name]
    assert [y for _, y in index.run(name)["curves"]["loss"]] == [9, 8, 3, 2, 1]
    assert (params(index, name), tags(index, name)) == ({"lr": "1"}, ["x"])
    assert run_row(index, name)["duration_s"] == 70


def test_a_sweep_is_a_master_with_its_runs_as_tasks(tree, index):
    a = write_run(tree, "a", wb.run("a", sweep="s"), wb.ended())
    b = write_run(tree, "b", wb.run("b", sweep="s"), wb.ended(1))
    c = "wandb/run-20231114_120000-c"
    tree.write(f"{c}/logs/debug.log", "")
    tree.write("wandb/sweep-s/config-c.yaml", "lr:\n  value: 3\n")
    tree.write("wandb/sweep-elsewhere/config-z.yaml", "lr:\n  value: 3\n")
    index.sync(tree.root)
    master = "wandb/sweep-s"
    assert by_name(index) == {master: "failed", a: "complete", b: "failed", c: "unknown"}
    assert {t["run"]: t["status"] for t in index.tasks(master)} == {
        a: "complete",
        b: "failed",
        c: "unknown",
    }
    assert edges(index, "sweep_item").keys() == {(master, a), (master, b), (master, c)}
    assert params(index, c) == {"lr": "3"}


def test_lineage_goes_to_the_run_that_had_last_logged_an_artifact(tree, index):
    def write(run_id, hour, *records):
        return write_run(tree, run_id, wb.run(run_id, start=START + 3600 * hour), *records)

    old = write("a", 0, wb.logged("data", "best"), wb.logged("vocab"))
    new = write("b", 1, wb.logged("data"))
    write("c", 9, wb.logged("data"))
    latest, best = write("d", 2, wb.used("data:latest")), write("e", 2, wb.used("data:best"))
    sole, unsure = write("f", 2, wb.used("vocab:v0")), write("g", 2, wb.used("data:v0"))
    index.sync(tree.root)
    assert edges(index).keys() == {(new, latest), (old, best), (old, sole), (None, unsure)}


def test_where_runs_are_found(tree, index):
    hidden = write_run(tree, "a", wb.run("a"), above="x/.wandb")
    moved = write_run(tree, "b", wb.run("b"), above="kept")
    (tree.root / write_run(tree, "c", wb.run("c"), above="kept")).rename(tree.root / "kept/best")
    tree.write("kept/best/files/output.log", "")
    (tree.root / "x/.wandb/latest-run").symlink_to(tree.root / hidden)
    tree.write("mine/run-20231114_120000-d/files/notes.txt", "")
    index.sync(tree.root)
    assert by_name(index).keys() == {hidden, moved, "kept/best"}


def test_excluded_folders_stay_out(tree, index):
    kept = write_run(tree, "a", wb.run("a"))
    write_run(tree, "a", wb.run("a"), wb.ended(), at="130000")
    write_run(tree, "b", wb.run("b"), at="130000")
    index.sync(tree.root)
    index.sync(tree.root, exclude=["wandb/run-*_13*"])
    assert by_name(index) == {kept: "running"}


def test_output_can_be_tailed_and_followed(tmp_path):
    lines = [f"{n} {'x' * 900}\n" for n in range(200)]
    data = wb.framed([wb.printed(piece) for line in lines for piece in (line[:5], line[5:])])
    path = tmp_path / "run-a.wandb"
    for tail in (0, 1, 90, 500):
        path.write_bytes(data)
        (tmp_path / "plain").write_text("".join(lines))
        plain = LogFile(str(tmp_path / "plain"), str(tmp_path), tail)
        assert "".join(RecordedOutput(str(path), str(tmp_path), tail).news()) == "".join(
            plain.news()
        )
    log, seen = RecordedOutput(str(path), str(tmp_path)), ""
    for size in (0, 3, 100, wb.BLOCK, 70_001, len(data)):
        path.write_bytes(data[:size])
        seen += "".join(log.news())
    assert seen == "".join(lines)


def test_a_live_run_costs_only_its_new_records(tree, index, monkeypatch):
    records = [wb.run("a"), *(wb.row(step, {"loss": 1}) for step in range(50))]
    name = write_run(tree, "a", *records[:-2])
    write_run(tree, "b", wb.run("b"), wb.ended())
    settle()
    index.sync(tree.root)
    decoded, decode = [], wandb_history.decode
    monkeypatch.setattr(wandb_history, "decode", lambda data: decoded.append(data) or decode(data))
    monkeypatch.setattr(glimpses, "open_tail", None)
    write_run(tree, "a", *records)
    assert index.sync().problems == 0
    assert decoded == records[-2:]
    assert metrics(index, name)["step:last"] == 49


@pytest.mark.parametrize("seed", seeds(12, quick=1))
def test_a_sync_equals_a_rebuild(seed, tree, index, rebuild_differences):
    rng, whole = random.Random(seed), {}
    for at, run_id in enumerate("aabbc"):
        folder = tree.root / f"wandb/run-20231114_12000{at}-{run_id}"
        records = wb.random_records(
            rng, run_id, sweep="" if run_id == "a" else "s", start=START + at
        )
        records.insert(1, wb.used("data:latest"))
        whole[folder / f"run-{run_id}.wandb"] = wb.framed(records)
    for turn in range(36):
        path, chance = rng.choice(sorted(whole)), rng.random()
        (path.parent / "files").mkdir(parents=True, exist_ok=True)
        size = path.stat().st_size if path.exists() else 0
        if chance < 0.1:
            shutil.rmtree(path.parent)
        elif chance < 0.2:
            (path.parent / "files/wandb-summary.json").write_text(json.dumps({"saved": turn}))
        elif chance < 0.3:
            path.write_bytes(whole[path][: rng.randrange(size + 1)])
        else:
            with path.open("ab") as file:
                file.write(whole[path][size : size + rng.choice([20, 3000, 10**5, 10**6])])
        assert index.sync(tree.root).problems == 0
        if turn % 3 == 2:
            assert rebuild_differences(tree.root) == [], f"after turn {turn}"
    assert "sweep_master" in by_name(index, "kind").values()
