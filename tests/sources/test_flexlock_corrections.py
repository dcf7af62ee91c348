"""Where runlens knows better than flexlock, on trees that flexlock wrote."""

import json

import pytest

from tests.support.views import by_name, edges, metrics, params, rows_of, run_row, tags


def since_0_9(synced):
    if synced.version == "0.8.2":
        pytest.skip("flexlock 0.8 cannot write this")
    return synced.index


def test_a_forced_sweep_follows_its_rows(synced):
    index = since_0_9(synced)
    for number, (lr, loss) in enumerate([("0.03", 0.49), ("0.04", 0.59)]):
        name = f"sweeps/forced/sweep_000{number}"
        assert (params(index, name)["lr"], metrics(index, name)["loss"]) == (lr, loss)


def test_a_finished_stage_of_a_failed_composite_is_complete(synced):
    index = since_0_9(synced)
    row = run_row(index, "composite/bad/prepare")
    assert (row["status"], row["native_status"]) == ("complete", "failed")
    assert row["status_detail"]
    query = "SELECT run_id, status FROM tasks WHERE owner_id = :id ORDER BY status"
    rows = index.sql(query, {"id": run_row(index, "composite")["id"]})
    assert [(r["run_id"], r["status"]) for r in rows] == [(None, "complete"), (None, "failed")]


def test_a_failed_rerun_has_no_metrics(synced):
    assert run_row(synced.index, "single/failed_rerun")["status"] == "failed"
    assert metrics(synced.index, "single/failed_rerun") == {}


def test_a_master_without_its_db_is_rolled_up(synced):
    row = run_row(synced.index, "sweeps/lost_db")
    assert (row["kind"], row["status"]) == ("sweep_master", "failed")
    assert row["native_status"] == "interrupted"
    assert row["status_detail"]


def test_a_killed_sweep_lists_every_row(synced):
    rows = synced.index.sql(
        "SELECT r.status FROM tasks t JOIN runs r ON r.id = t.run_id"
        " JOIN params p ON p.run_id = r.id AND p.key = 'seed'"
        " WHERE t.owner_id = :id ORDER BY p.num",
        {"id": run_row(synced.index, "sweeps/killed")["id"]},
    )
    expected = "complete complete failed interrupted running pending pending"
    assert [row["status"] for row in rows] == expected.split()


def test_a_path_in_a_config_is_read(synced):
    name = "single/path_in_config"
    assert metrics(synced.index, name)["loss"] == 0.2
    # 0.10 overwrites the config with the result.
    expected = None if synced.version == "0.10.0" else "data/raw.csv"
    assert params(synced.index, name).get("source") == expected


def test_an_isolated_run_has_its_config_and_no_edge_to_itself(synced):
    name = "single/isolated"
    assert params(synced.index, name)["lr"] == "0.001"
    assert (name, name) not in {**edges(synced.index), **edges(synced.index, "sweep_item")}


def test_every_task_has_an_edge_from_its_master(synced):
    tasks = [name for name, kind in by_name(synced.index, "kind").items() if kind == "sweep_task"]
    tasks.remove("single/isolated")
    found = edges(synced.index, "sweep_item")
    assert sorted(child for _, child in found) == sorted(tasks)
    assert all(child.startswith(parent) for parent, child in found)


def test_only_the_edge_from_a_rerun_upstream_is_stale(synced):
    stale = [edge for edge, is_stale in edges(synced.index).items() if is_stale]
    assert stale == [("stale/prepare", "stale/train")]


def test_every_tag_is_kept(synced):
    assert tags(synced.index, "pipeline/train_fast") == ["baseline", "models/best"]
    assert tags(synced.index, "pipeline/evaluate") == ["paper-v1"]
    assert sorted(synced.index.run("models/best")["tags"]) == ["baseline", "models/best"]


def test_awkward_values_survive(synced):
    found = params(synced.index, "single/awkward config é")
    assert (found["optimizer.lr"], found[r"optimizer\.lr"]) == ("0.001", "0.5")
    assert (found["big_seed"], found["switches.on"]) == (str(2**64 - 1), "yes")
    assert (found["steps[1].name"], found["label"]) == ("crop", "café 模型 🚀")
    assert json.loads(found["lookalikes"])[:4] == ["1e-3", "007", "1_000", "12:30"]
    assert not any(key.startswith(("save_dir", "_snapshot_")) for key in found)
    found = metrics(synced.index, "single/awkward_results")
    assert (found["nan"], found["inf"], found["converged"]) == (None, float("inf"), 1)
    assert (found["numeric_text"], found["folds[1].f1"]) == (0.93, 0.8)
    assert "best_checkpoint" not in found


def test_inputs_and_declared_outputs(synced):
    name = "pipeline/train_fast"
    found = {(r["type"], r["name"]): r["hash"] for r in rows_of(synced.index, "inputs", name)}
    assert found["code", "stages"] == synced.answers[name]["trees"]["stages"]
    assert found["data", "clean"] == synced.answers[name]["data"]["clean"]
    code, data = by_name(synced.index, "code_hash"), by_name(synced.index, "data_hash")
    assert code["pipeline/prepare"] == code[name] != code["pipeline/train_slow"]
    assert data["pipeline/prepare"] != data[name] == data["pipeline/train_slow"]
    if synced.version == "0.10.0":
        (output,) = rows_of(synced.index, "artifacts", "single/declared_outputs")
        assert output["path"] == str(synced.root / "single/declared_outputs/model.txt")
        assert output["bytes"] == len("0.001 0\n")
