"""The shortcuts that `group` and `table` take over many runs change no answer."""

import math
import random

import pytest

from runlens.query import param_values
from runlens.query.population import members
from runlens.query.questions.group_statement import GroupStatement
from runlens.query.tabling import candidates, screening


def whole(rows):
    return repr(list(rows)), rows.notes


@pytest.mark.parametrize("select", ["+loss", "-loss"])
def test_a_random_search_weighs_few_runs_and_gives_the_same_table(tree, index, monkeypatch, select):
    rng = random.Random(0)
    for at in range(60):
        params = {"m": "uv"[at % 2], "x": at if at < 52 else at % 4 + 0.5, "seed": at % 3}
        loss = math.nan if at in (7, 55) else rng.choice([0.25, 1.0, *[rng.uniform(0.3, 0.9)] * 8])
        status = "failed" if at % 9 == 4 else "complete"
        tree.run(f"r{at}", params, {"loss": loss, "acc": at}, status=status)
    index.sync(tree.root)
    weighed, reports = [], candidates.Candidates.reports

    def counting(self, chosen):
        weighed.append(len(self.all))
        return reports(self, chosen)

    def ask():
        table = index.table(rows="m", metrics="acc", select=select)
        return whole(table), table.to_markdown()

    monkeypatch.setattr(candidates.Candidates, "reports", counting)
    plain = ask()
    monkeypatch.setattr(screening, "_FEWEST_RUNS", 0)
    monkeypatch.setattr(param_values, "_RUNS_AT_ONCE", 10)
    assert ask() == plain
    assert weighed[1] < weighed[0] / 2


@pytest.mark.parametrize(
    ("values", "sizes", "by_text"),
    [
        (["a", "a", "", "1"], [1, 1, 2], True),
        ([0.5, 1.0, 1.0, None], [1, 1, 2], True),
        ([1, 1.0, 2], [1, 2], False),
        ([0.0, -0.0, 2], [1, 2], False),
        ([1, "1", True, "true"], [1, 1, 1, 1], False),
    ],
)
def test_groups_go_by_text_only_where_it_tells_values_apart(
    tree, index, monkeypatch, values, sizes, by_text
):
    for at, value in enumerate(values):
        tree.run(f"r{at}", {"x": value}, {"loss": 1})
    index.sync(tree.root)
    verdicts, judge = [], members.texts_tell_apart
    monkeypatch.setattr(
        members, "texts_tell_apart", lambda *key: verdicts.append(judge(*key)) or verdicts[-1]
    )
    assert sorted(row["n"] for row in index.group(by="x")) == sizes
    assert verdicts == [by_text]


@pytest.mark.parametrize(
    ("seeds", "is_repeated"), [([1, 1.0], True), ([2**60, 2**60 + 1], False), (["a", "a"], True)]
)
def test_a_repeated_seed_is_found_whatever_its_type(tree, index, seeds, is_repeated):
    for at, seed in enumerate(seeds):
        tree.run(f"r{at}", {"x": 1, "seed": seed}, {"loss": 1})
    index.sync(tree.root)
    notes = index.group(by="x", metrics="loss").notes
    assert any("a seed more than once" in note for note in notes) == is_repeated


def test_group_reads_stored_columns_and_keeps_no_copy_of_the_runs(tree, index, monkeypatch):
    tree.run("r", {"x": "a", "seed": 0}, {"loss": 1})
    index.sync(tree.root)
    texts, write = [], GroupStatement.text
    monkeypatch.setattr(GroupStatement, "text", lambda *own: texts.append(write(*own)) or texts[-1])
    index.group(by="x", metrics="loss")
    assert texts[0].startswith("WITH gathered")
    assert all(part in texts[0] for part in (".text AS k0", ".value AS v0", ".num AS seed"))
