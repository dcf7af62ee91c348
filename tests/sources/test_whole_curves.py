"""What the curves of a run come to, and what a file that goes wrong costs."""

import json
import sys

import pytest

from runlens.series.chunks import CHUNK_POINTS
from runlens.sources.parsers.csv_rows import CsvParser
from runlens.sync import workers
from runlens.sync.reading import read_jobs
from runlens.system.helpers import HelperDiedError
from tests.support.disk import obeying_modes, settle
from tests.support.views import metrics, run_row

pytestmark = pytest.mark.both_databases


def rows(start, stop):
    return "".join(f"{step},{step / 8}\n" for step in range(start, stop))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def long_run(tree, index):
    tree.run("a")
    path = tree.write("a/metrics.csv", "step,loss\n" + rows(0, 3 * CHUNK_POINTS))
    settle()
    index.sync(tree.root)
    return path


@pytest.fixture
def offsets(monkeypatch):
    """Where each read of a CSV file began."""
    seen, pieces = [], CsvParser.pieces

    def watched(self, file, size):
        seen.append(self.cursor.offset)
        return pieces(self, file, size)

    monkeypatch.setattr(CsvParser, "pieces", watched)
    return seen


def test_the_abandoned_steps_of_a_resume_count_in_no_figure(tree, index, cli):
    tree.run("a")
    logged = [(0, 1), (10, 0.8), (20, 0.6), (30, 0.05), (40, 7), (50, 9), (30, 0.5), (40, 0.4)]
    tree.write("a/metrics.jsonl", "".join(f'{{"step": {x}, "loss": {y}}}\n' for x, y in logged))
    index.sync(tree.root)
    figures = {"loss:last": 0.4, "loss:min": 0.4, "loss:max": 1, "loss:mean": 0.66}
    assert metrics(index, "a") == {"loss": 0.4, "step:last": 40} | figures
    assert index.run("a")["curve_figures"]["loss"]["superseded"] == 3
    shown = cli("show", "a")
    assert "superseded 3 points" in shown.out + shown.err


def test_a_file_is_read_once_and_then_only_where_it_grew(long_run, offsets, tree, index):
    size = long_run.stat().st_size
    tree.write("a/train.log", "a line\n")
    index.sync()
    assert offsets == []
    append(long_run, "99999,-1\n")
    index.sync()
    assert (offsets, metrics(index, "a")["loss:min"]) == ([size], -1)


def test_an_edit_far_back_in_a_file_that_grew_is_found_by_check_and_a_full_sync(long_run, index):
    with long_run.open("r+") as file:
        text = file.read().replace("\n5000,625.0\n", "\n5000,-25.0\n")
        file.seek(0)
        file.write(text + "99999,1\n")
    index.sync()
    assert (metrics(index, "a")["loss:min"], len(index.check())) == (0, 1)
    index.sync(full=True)
    assert (metrics(index, "a")["loss:min"], len(index.check())) == (-25, 0)


@pytest.mark.parametrize(("status", "last"), [("running", 0.5), ("failed", 0.5), ("complete", 9.5)])
def test_a_last_line_with_no_end_counts_only_in_a_run_that_ended_well(tree, index, status, last):
    tree.run("a", status=status)
    path = tree.write("a/metrics.csv", "step,loss\n0,0.5\n1,9.5")
    index.sync(tree.root)
    is_held = any("metrics.csv has no line end" in note for note in index.run("a")["notes"])
    assert (metrics(index, "a")["loss"], is_held) == (last, status != "complete")
    append(path, "e-02\n")
    index.sync()
    assert index.run("a")["curves"] == {"loss": [(0, 0.5), (1, 0.095)]}


def test_a_file_that_cannot_be_read_for_now_keeps_its_points(long_run, index):
    before = metrics(index, "a")
    long_run.chmod(0)
    with obeying_modes():
        assert index.sync().problems == 1
    assert metrics(index, "a") == before


def out_of_memory(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(CsvParser, "pieces", fail)


def without(module):
    return lambda monkeypatch: monkeypatch.setitem(sys.modules, module, None)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (out_of_memory, "not enough memory"),
        (without("runlens.sources.parsers.csv_rows"), "cannot be loaded"),
        (without("runlens.sources.curves.following"), "cannot be loaded"),
    ],
)
def test_a_parser_that_fails_costs_only_the_curves(tree, index, mishap, cause):
    tree.run("a", {"lr": 1}, {"score": 2})
    tree.write("a/metrics.csv", "step,loss\n0,1\n")
    with pytest.MonkeyPatch.context() as patch:
        mishap(patch)
        index.sync(tree.root)
    assert (run_row(index, "a")["status"], metrics(index, "a")) == ("complete", {"score": 2})
    assert cause in index.problems()[0]["message"]
    index.sync()
    assert (metrics(index, "a")["loss"], len(index.problems())) == (1, 0)


def test_a_worker_that_is_killed_over_curves_costs_only_those(tree, index, monkeypatch):
    class Pool:
        def __init__(self, size, most):
            self.size, self.grow, self.close = size, lambda size: None, lambda: None

        def submit(self, function, root, archive, jobs):
            def result():
                if any(job.key.directory == b"a" and not job.skips_curves for job in jobs):
                    raise HelperDiedError("was killed")
                place = workers.Workplace(workers.Session(), root, archive.recall(None))
                return read_jobs(place, jobs)

            return result

    monkeypatch.setattr(workers, "HelperPool", Pool)
    for name in "ab":
        tree.run(name, result={"score": 2})
        tree.write(f"{name}/metrics.csv", "step,loss\n0,1\n")
    index.sync(tree.root, workers=2)
    assert (metrics(index, "a"), metrics(index, "b")["loss"]) == ({"score": 2}, 1)
    assert "not enough memory" in index.problems()[0]["message"]


def test_workers_append_to_stored_curves(long_run, tree, index, rebuild_differences):
    append(long_run, rows(100, 110))
    index.sync(workers=2)
    assert index.run("a")["curve_figures"]["loss"]["points"] == 110
    assert rebuild_differences(tree.root) == []


def test_no_secret_in_a_key_or_a_bad_line_is_kept(tree, index):
    secret = "hf_" + "aB3dE" * 7
    tree.run("a")
    path = tree.write("a/metrics.jsonl", json.dumps({"step": 1, secret: 1}) + f"\n{secret}\n")
    index.sync(tree.root)
    append(path, json.dumps({"step": 2, secret: 3}) + "\n")
    index.sync()
    stored = [*index.sql("SELECT progress FROM rl_tail"), *index.problems(), index.run("a")]
    assert secret not in repr(stored)
    assert list(index.run("a")["curves"].values()) == [[(1, 1), (2, 3)]]


def test_the_view_gives_back_infinities_and_nan(tree, index):
    tree.run("a")
    tree.write("a/metrics.csv", "step,y\n0,inf\n1,-inf\n2,nan\n3,0.1\n")
    index.sync(tree.root)
    found = index.sql("SELECT step, value FROM curves ORDER BY step")
    assert [row["value"] for row in found] == [float("inf"), -float("inf"), None, 0.1]
