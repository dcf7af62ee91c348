import pytest

from tests.support.views import rows_of, run_row

COLUMNS = {
    "runs": "id source root_id name path native_id project kind owner_id task_id status"
    " native_status status_detail has_problem started_at finished_at duration_s last_activity_at"
    " target note node fingerprint code_hash data_hash error_type error_message error_signature"
    " config results",
    "params": "run_id key type num text",
    "metrics": "run_id key value is_nan",
    "edges": "parent_id child_id type label external_ref stale",
    "tasks": "owner_id task_id run_id status native_status node job_id submission started_at"
    " finished_at error",
    "inputs": "run_id type name hash",
    "tags": "run_id tag",
    "artifacts": "run_id type path bytes modified_at",
    "problems": "path run_id message since",
    "changes": "seq at run_id root_id name old_status new_status",
    "roots": "id host path synced_at available",
}


@pytest.mark.parametrize("view", COLUMNS)
def test_a_view_has_its_public_columns(tree, index, cli, view):
    index.sync(tree.root)
    header = cli("sql", f"SELECT * FROM {view}", "--format", "csv").out.splitlines()[0]
    assert set(header.split(",")) >= set(COLUMNS[view].split())
    listing = cli("sql").out
    assert all(word in listing for word in (view, *COLUMNS[view].split()))


def test_values_keep_their_type(tree, index):
    config = {"lr": 1e-3, "code": "007", "on": True, "seed": 2**64 - 1}
    tree.run("a", config, {"nan": float("nan"), "low": float("-inf"), "text": "x"})
    index.sync(tree.root)
    found = {r["key"]: (r["type"], r["num"], r["text"]) for r in rows_of(index, "params", "a")}
    assert found["lr"] == ("float", 0.001, "0.001")
    assert found["code"] == ("str", None, "007")
    assert found["on"] == ("bool", None, "true")
    assert found["seed"][2] == "18446744073709551615"
    found = {r["key"]: (r["value"], r["is_nan"]) for r in rows_of(index, "metrics", "a")}
    assert found == {"nan": (None, 1), "low": (float("-inf"), 0)}


def test_a_failure_is_described(tree, index):
    tree.run("a")
    tree.finish("a", "failed", message="diverged at step 12")
    index.sync(tree.root)
    row = run_row(index, "a")
    assert (row["error_type"], row["error_message"]) == ("ValueError", "diverged at step 12")
    assert row["error_signature"] == "ValueError: diverged at step <n>"
