import json
import math
import statistics

import pytest

from runlens.model.curves import MOST_THINNED
from tests.support.disk import settle
from tests.support.views import metrics, names

pytestmark = pytest.mark.both_databases

LIGHTNING = "epoch,loss,step,val\n0,1.5,0,\n0,0.25,1000,\n0,,1000,1e-05\n1,0.75,2000,\n"
CURVES = {"loss": [(0, 1.5), (1000, 0.25), (2000, 0.75)], "val": [(1000, 1e-5)]}
GERMAN = LIGHTNING.replace(",", ";").replace(".", ",").replace("1e-05", "1,00E-05")


@pytest.fixture
def read(tree, index):
    def read(content, name="metrics.csv"):
        tree.run("a")
        path = tree.write(f"a/{name}", "")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        index.sync(tree.root)
        return index.run("a")

    return read


@pytest.mark.parametrize(
    "content",
    [
        LIGHTNING,
        LIGHTNING + "1,0.",
        LIGHTNING.rstrip(),
        LIGHTNING.replace(",", "\t").encode("utf-16"),
        LIGHTNING.replace("0.25", '"0,25"').replace("0.75", '"0,75"').replace("1.5", '"1,5"'),
        LIGHTNING.replace("1000", '"1,000"').replace("0.25", "25%"),
        GERMAN,
        GERMAN.replace("1000", "1.000").replace("2000", "2 000"),
        "\ufeffsep=;\r\nMy run, day 2;;;\r\n;;;\r\n" + GERMAN.replace("\n", "\r\n;;;\r\n\r\n"),
        GERMAN.replace("step", "Step") + "Mean;0,83;;\n",
    ],
    ids=range(10),
)
def test_a_csv_reads_the_same_after_a_spreadsheet(read, content):
    run = read(content)
    assert (run["curves"], run["problems"]) == (CURVES, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("step;loss\n1;1,250\n", "line 2: '1,250' may have a decimal mark or a thousands"),
        ("step;loss\n1;1,250", "line 2: '1,250' may have a decimal mark or a thousands"),
        ("step,loss\n1,0,5\n", "line 2 has more cells than the header"),
        ("step;loss\n1;0,25\n2;01. Mai\n", "line 3: '01. Mai' under loss is not a number"),
        ("step;loss\n1;0,25\n2;0.5\n", "line 3: '0.5' under loss is not a number"),
    ],
)
def test_an_ambiguous_csv_is_named_and_costs_only_its_curves(read, content, cause):
    run = read(content)
    assert (run["status"], run["curves"]) == ("complete", {})
    assert cause in run["problems"][0]["message"]


def test_a_table_of_no_steps_is_no_problem(read):
    run = read("metric,value\nf1,0.5\n")
    assert (run["curves"], run["problems"]) == ({}, [])


def test_json_lines_with_events_nan_and_a_torn_end(read, index):
    lines = [{"step": 1, "train": {"loss": 2}, "time": 9}, {"event": "saved", "ok": True}]
    lines += [{"step": 2, "train": {"loss": math.nan}}, {"epoch": 0, "acc": 0.5}]
    run = read(
        "".join(json.dumps(line) + "\n" for line in lines) + '{"step": 3, "t', "metrics.jsonl"
    )
    assert repr(run["curves"]) == "{'acc': [(0.0, 0.5)], 'train.loss': [(1.0, 2.0), (2.0, nan)]}"
    found = metrics(index, "a")
    assert (found["train.loss:last"], found["train.loss:min"]) == (None, 2)


def test_a_long_curve_is_thinned_and_keeps_its_last_value_and_extremes(read, index, cli):
    values = [math.sin(step / 900) for step in range(20_000)]
    values[7777], values[123] = 40.0, -40.0
    points = read("step,y\n" + "".join(f"{at},{y}\n" for at, y in enumerate(values)))["curves"]["y"]
    assert MOST_THINNED / 2 < len(points) <= MOST_THINNED
    assert {(7777, 40), (123, -40), (19_999, values[-1])} <= set(points)
    assert metrics(index, "a") == {
        "y": values[-1],
        "y:last": values[-1],
        "y:min": -40,
        "y:max": 40,
        "y:mean": statistics.mean(values),
        "step:last": 19_999,
    }
    assert "▁" in cli("show", "a").out


def test_figures_work_like_any_metric_and_follow_a_rewritten_version(tree, index):
    for name, losses in (("a", (3, 1, 2)), ("b", (3, 2, 1.5))):
        tree.run(name, {"lr": 0.1}, {"loss": 9})
        rows = "".join(f"{loss},0.1,{step}\n" for step, loss in enumerate(losses))
        tree.write(f"{name}/lightning_logs/version_9/metrics.csv", f"loss,lr,step\n{rows}")
    settle()
    index.sync(tree.root)
    assert names(index.runs("loss:max = 3 loss = 9 lr = 0.1", sort="loss:min")) == ["a", "b"]
    assert [group["loss:last"] for group in index.group(by="loss:last")] == [1.5, 2]
    tree.write("b/lightning_logs/version_9/metrics.csv", "loss,step\n0.5,0\n")
    assert index.sync().updated == 1
    assert names(index.runs(sort="loss:min")) == ["b", "a"]


@pytest.mark.parametrize(
    "content",
    [
        '{"step": "1", "y": "0.5"}\r{"step": 2, "y": 1}\r',
        '{"step": 1, "y": 0.5},\n{"step": 2, "y": 1}\n',
        '[{"step": 1, "y": 0.5},\n {"step": 2, "y": 1}]',
    ],
)
def test_json_lines_as_people_write_them(read, content):
    assert read(content, "metrics.jsonl")["curves"] == {"y": [(1, 0.5), (2, 1)]}
