"""MLflow's and Optuna's SQLite stores, as the tools wrote them, and as they change."""

import json
import math
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import runlens
from runlens.files import stamps
from runlens.files import stores as store_files
from runlens.sources.mlflow.params import dict_fields
from runlens.sync import store_reading
from tests.support.views import by_name, edges, metrics, names, params, rows_of, run_row, tags

pytestmark = pytest.mark.both_databases

REAL = Path(__file__).parents[1] / "real_trees"
MLFLOW = json.loads((REAL / "mlflow/answers.json").read_text())
OPTUNA = json.loads((REAL / "optuna/answers.json").read_text())
IDS = {run["name"]: run["run_id"] for run in MLFLOW["mlflow.db"]}
BASELINE = f"mlflow.db#{IDS['baseline']}"
NEW_POINT = (
    "INSERT INTO metrics (key, value, timestamp, step, is_nan, run_uuid) "
    "VALUES ('val/loss', {0}, 5, {0}, 0, '{1}')"
)


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "lab").mkdir()
    shutil.copy(REAL / "mlflow/mlflow.db", folder)
    shutil.copy(REAL / "optuna/optuna.db", folder)
    return folder


@pytest.fixture
def reads(monkeypatch):
    """The stored runs that are read."""
    seen, read = [], store_reading.read_stored
    monkeypatch.setattr(
        store_reading, "read_stored", lambda *args: seen.append(args[2]) or read(*args)
    )
    return seen


def change(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def settle():
    """A file that changed within this clock tick is read again on the next pass."""
    time.sleep(0.04)


def as_hydra_run(folder):
    (folder / ".hydra").mkdir()
    (folder / ".hydra/config.yaml").write_text("width: 3\n")


@pytest.mark.parametrize("store", MLFLOW)
def test_mlflow_agrees_with_its_client(index, store):
    assert index.sync(REAL / "mlflow").problems == 0
    assert len(index.runs(f"name contains {store}")) == len(MLFLOW[store])
    for theirs in MLFLOW[store]:
        ours = index.run(theirs["run_id"])
        assert (ours["run_name"], ours["native_status"]) == (theirs["name"], theirs["status"])
        assert {key: str(value) for key, value in ours["config"].items()} == theirs["params"]
        for key, value in theirs["metrics"].items():
            # The client does not turn SQLite's stand-in for infinity back.
            value = value * 2 if abs(value) == sys.float_info.max else value
            assert repr(float(ours["results"][key])) == repr(value)
            if math.isfinite(value):
                assert [list(point) for point in ours["curves"][key]] == theirs["history"][key]


def test_both_mlflow_stores_give_the_same_answers(index):
    index.sync(REAL / "mlflow")
    columns = ("label", "status", "project", "started_at", "finished_at", "last_activity_at")

    def facts(run):
        name = index.run(run["run_id"])["name"]
        inputs = [(row["type"], row["name"], row["hash"]) for row in rows_of(index, "inputs", name)]
        row = run_row(index, name)
        return (
            *map(row.get, columns),
            params(index, name),
            metrics(index, name),
            tags(index, name),
            inputs,
        )

    folders, rows = ({run["name"]: facts(run) for run in runs} for runs in MLFLOW.values())
    assert folders == rows
    assert rows["baseline"][-1] == [("data", "digits", "ab12cd34")]
    assert rows["search"][-3]["digits/f1"] == 0.5
    assert len(edges(index, "child")) == 6


def test_people_and_remotes_stay_out(tmp_path):
    with runlens.open(tmp_path / "own/index.db") as index:
        index.sync(REAL / "mlflow")
        shown = index.run(IDS["baseline"])
    assert shown["user_id"] is shown["mlflow_tags"]["mlflow.user"] is None
    assert not any(b"private" in file.read_bytes() for file in (tmp_path / "own").iterdir())


def test_tags_are_keys_that_split_no_seeds(index, root):
    index.sync(root)

    def labels(where, **options):
        return [row["run.label"] for row in index.runs(where, columns="run.label", **options)]

    groups = index.group("source=mlflow", by="team")
    assert {row["team"]: row["n"] for row in groups} == {"ears": 2, "eyes": 2, None: 1}
    assert sorted(labels("team=ears")) == ["again", "fast"]
    assert labels("fold > 3", sort="-fold") == ["fast", "again"]
    assert labels("source=mlflow and tags.team is missing") == ["killed"]
    assert [row["n"] for row in index.group("optim.lr < 0.01", over="seed")] == [2]
    assert "team=eyes" in tags(index, BASELINE)


def test_a_dict_printed_in_another_order_is_the_same_configuration(index, root):
    reordered = "{''betas'': (0.9, 0.99), ''lr'': 0.001}"
    where = f"key = 'optim' AND run_uuid = '{IDS['again']}'"
    change(root / "mlflow.db", f"UPDATE params SET value = '{reordered}' WHERE {where}")
    index.sync(root)
    groups = index.group("seed >= 0", over="seed")
    assert {row["optim.lr"]: row["n"] for row in groups} == {0.001: 2, 0.1: 1}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("{'a': {'b': -1}, 2: None}", {"p.a.b": -1, "p.2": None}),
        ('{"on": true, "sizes": [1, 2]}', {"p.on": True, "p.sizes": [1, 2]}),
        ("{'c': <class 'A'>, 's': '<b>'}", {"p.c": "<class 'A'>", "p.s": "<b>"}),
        ("{'x': np.float64(0.5), 'f': f(1)}", {"p.x": 0.5, "p.f": "f(1)"}),
        ("{'cut': 'sho", {}),
        ("{1, 2}", {}),
        ("{}", {}),
    ],
)
def test_a_printed_dicts_fields(text, fields):
    assert dict_fields({"p": text}) == fields


def test_optuna_agrees_with_optuna(index, root):
    index.sync(root)
    assert len(index.runs("source=optuna")) == len(OPTUNA["trials"]) + 2
    for name, theirs in OPTUNA["trials"].items():
        ours = index.run(name)
        assert (ours["kind"], ours["native_status"]) == ("sweep_task", theirs["state"])
        assert ours["config"] == ({"lr": 0.5} if name == "tune/8" else theirs["params"])
        assert all(type(ours["config"][key]) is type(v) for key, v in theirs["params"].items())
        keys = {"tune/1": ["pruned_value"], "tune/3": ["infeasible_value"]}.get(name, ["value"])
        keys = ["cost", "gain"] if name.startswith("trade") else keys
        found = metrics(index, ours["name"])
        assert [found[key] for key in keys if key in found] == (theirs["values"] or [])
        curve = ours["curves"].get("intermediate_value", [])
        assert [list(point) for point in curve] == theirs["reported"]
    statuses = by_name(index)
    assert (statuses["optuna.db#tune"], statuses["optuna.db#trade-off"]) == ("running", "complete")
    assert statuses["optuna.db#tune/1"] == "cancelled"
    assert len(edges(index, "sweep_item")) == len(OPTUNA["trials"])


def test_a_pruned_or_infeasible_trial_is_never_best(index, root):
    index.sync(root)
    best = f"optuna.db#{OPTUNA['best']}"
    assert names(index.runs(sort="value", limit=1)) == [best]
    (group,) = index.group("project=tune", by="project", best="value", with_failed=True)
    assert group["best"] == best


def test_a_pruned_trial_is_no_failure(index, root):
    index.sync(root)
    assert names(index.status("project=tune")["failures"]) == ["optuna.db#tune/2"]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_change_costs_its_run_and_nothing_is_written(index, root, reads, monkeypatch, mode):
    change(root / "mlflow.db", f"PRAGMA journal_mode = {mode}")
    index.sync(root)
    reads.clear()
    change(root / "mlflow.db", NEW_POINT.format(7, IDS["baseline"]))
    change(root / "optuna.db", "UPDATE trials SET state = 'FAIL' WHERE state = 'RUNNING'")
    settle()
    before = {file: file.read_bytes() for file in root.iterdir()}
    index.sync(root)
    assert sorted(reads) == [
        f"/mlflow.db/{IDS['baseline']}",
        "/optuna.db/study 1",
        "/optuna.db/trial 8",
    ]
    assert metrics(index, BASELINE)["val/loss"] == 7
    assert {file: file.read_bytes() for file in root.iterdir()} == before
    monkeypatch.setattr(store_files, "connect", None)
    assert (index.sync(root).problems, len(reads)) == (0, 3)


def test_a_store_that_is_never_quiet_costs_no_more(index, root, reads, monkeypatch):
    monkeypatch.setattr(stamps, "is_racy", lambda info: True)
    index.sync(root)
    reads.clear()
    index.sync(root)
    assert reads == []


def test_a_live_store_in_wal_mode(index, root):
    with closing(sqlite3.connect(root / "mlflow.db")) as writer:
        writer.executescript("PRAGMA journal_mode = wal")
        for step in (7, 8):
            writer.executescript(NEW_POINT.format(step, IDS["baseline"]))
            command = [sys.executable, "-m", "runlens", "sync", root, "--db", root / "index.db"]
            subprocess.run(command, check=True, capture_output=True)
            with runlens.open(root / "index.db") as own:
                assert metrics(own, BASELINE)["val/loss"] == step


def test_a_locked_or_damaged_store_keeps_its_runs_and_holds_back_no_other(index, root):
    as_hydra_run(root)
    index.sync(root)
    before = by_name(index)
    change(root / "mlflow.db", NEW_POINT.format(7, IDS["baseline"]))
    (root / ".hydra/config.yaml").write_text("width: 40\n")
    with closing(sqlite3.connect(root / "mlflow.db")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        index.sync(root)
    assert "locked by a writer" in index.problems()[0]["message"]
    assert (by_name(index), params(index, ".")["width"]) == (before, "40")
    assert index.sync(root).problems == 0
    assert metrics(index, BASELINE)["val/loss"] == 7
    (root / "mlflow.db").write_bytes(b"damaged" * 100)
    assert (index.sync(root).problems, by_name(index)) == (1, before)


def test_a_bad_file_of_the_folders_own_run_hides_no_store(index, root):
    as_hydra_run(root)
    (root / ".hydra/config.yaml").write_text("width: [")
    assert index.sync(root).problems == 1
    assert BASELINE in by_name(index)


def test_a_killed_writers_journal_is_left_as_it_is(index, root, tmp_path):
    with closing(sqlite3.connect(root / "mlflow.db")) as writer:
        writer.execute("PRAGMA cache_size = 1")
        writer.execute("UPDATE tags SET value = hex(randomblob(9000))")
        crashed = shutil.copytree(root, tmp_path / "crashed")
    assert index.sync(crashed).problems == 0
    assert "team=eyes" in tags(index, BASELINE)
    assert (crashed / "mlflow.db-journal").exists()


def test_an_old_store_with_no_index_of_runs(index, root):
    change(root / "mlflow.db", "DROP INDEX index_metrics_run_uuid; DROP TABLE inputs")
    before = (root / "mlflow.db").read_bytes()
    assert index.sync(root).problems == 0
    assert metrics(index, BASELINE)["val/loss:max"] == 1.001
    assert (root / "mlflow.db").read_bytes() == before


def test_other_databases_make_no_problem(index, tmp_path):
    (root := tmp_path / "lab").mkdir()
    change(root / "shop.sqlite3", "PRAGMA journal_mode = wal; CREATE TABLE runs (id)")
    (root / "Thumbs.db").write_bytes(b"\xd0\xcf" * 900)
    (root / "empty.sqlite").touch()
    (root / "away.db").symlink_to("nowhere")
    os.mkfifo(root / "pipe.db")
    before = set(root.iterdir())
    assert (index.sync(root).problems, len(index.runs()), set(root.iterdir())) == (0, 0, before)
    shutil.copy(REAL / "optuna/optuna.db", root / "empty.sqlite")
    assert index.sync(root).added == len(OPTUNA["trials"]) + 2


def test_a_stored_runs_artifacts_are_not_runs(index, root):
    (copied := root / "mlruns/1" / IDS["fast"] / "artifacts").mkdir(parents=True)
    as_hydra_run(copied)
    index.sync(root)
    assert len(index.runs("source=hydra")) == 0


def test_a_folder_with_a_needed_stored_run_is_not_for_deleting(index, root, cli):
    (root / "run.lock").write_text("config: {width: 3}\n")
    (root / "run.complete").write_text("{}")
    (spare := root.parent / "spare").mkdir()
    for name in ("run.lock", "run.complete"):
        shutil.copy(root / name, spare)
    settle()
    index.sync(root, spare)
    assert cli("ls", "unneeded", "-f", "paths").out.split() == [str(spare)]


@pytest.mark.parametrize("seed", range(3))
def test_a_sync_equals_a_rebuild(index, root, rebuild_differences, seed):
    chance, mlflow, optuna = random.Random(seed), root / "mlflow.db", root / "optuna.db"
    for step in range(10, 22):
        run, trial = chance.choice(sorted(IDS.values())), chance.randint(1, 11)
        stage = chance.choice(["active", "deleted"])
        path, script = chance.choice(
            [
                (mlflow, NEW_POINT.format(step, run)),
                (mlflow, f"UPDATE tags SET value = '{step}' WHERE run_uuid = '{run}'"),
                (mlflow, f"UPDATE runs SET lifecycle_stage = '{stage}' WHERE run_uuid = '{run}'"),
                (mlflow, f"UPDATE experiments SET name = name || 'x', lifecycle_stage = '{stage}'"),
                (mlflow, f"DELETE FROM metrics WHERE run_uuid = '{run}'; VACUUM"),
                (optuna, f"UPDATE trials SET state = 'PRUNED' WHERE trial_id = {trial}"),
                (optuna, f"DELETE FROM trials WHERE trial_id = {trial}"),
                (optuna, "UPDATE studies SET study_name = study_name || 'x'"),
            ]
        )
        change(path, script)
        other = root / chance.choice(["copy.sqlite", "job/optuna.db"])
        other.parent.mkdir(exist_ok=True)
        other.unlink() if other.exists() else shutil.copy(path, other)
        if step == 15:
            as_hydra_run(root)
        assert index.sync(root).problems == 0
        if step % 4 == 1:
            assert not rebuild_differences(root)
