"""The benchmark's comparison of answers passes only what legitimately differs."""

import json
from importlib import import_module
from pathlib import Path

import pytest

ROW = {"id": 1, "name": "a", "loss": 0.5, "flag": True, "note": None}


@pytest.fixture
def checking(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return import_module("bench.checking")


def test_gained_keys_other_ids_and_another_order_pass(checking):
    other = ROW | {"id": 2, "name": "b"}
    ours = [other | {"id": 1, "label": None}, ROW | {"id": 2, "label": "best"}]
    checking.require_same_runs("runs", ours, [ROW, other])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([], []),
        ([ROW], [{}]),
        ([ROW], [ROW, ROW]),
        ([ROW | {"loss": 0.5001}], [ROW]),
        ([ROW | {"loss": "0.5"}], [ROW]),
        ([ROW | {"flag": 1}], [ROW]),
        ([ROW], [ROW | {"lost": None}]),
    ],
)
def test_any_other_difference_fails(checking, ours, theirs):
    with pytest.raises(checking.Failure):
        checking.require_same_rows("rows", ours, theirs, checking.ROUNDING)


@pytest.mark.parametrize("change", [{"added": 1}, {"updated": 1}, {"removed": 1}, {"unchanged": 0}])
def test_an_idle_sync_sees_runs_and_changes_none(checking, change):
    report = {"added": 0, "updated": 0, "removed": 0, "unchanged": 3}
    checking.require_idle(checking.Timing(1, 1, json.dumps(report)))
    with pytest.raises(checking.Failure):
        checking.require_idle(checking.Timing(1, 1, json.dumps(report | change)))
