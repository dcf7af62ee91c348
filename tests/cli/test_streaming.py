"""`ls` in a data format, and `export`, read and write a few runs at a time."""

import io
import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest
from pyarrow import parquet

from runlens.model.errors import RunlensError
from runlens.query import data_columns, sharing, streaming
from runlens.system import helpers
from tests.support.commands import strict_loads

pytestmark = pytest.mark.both_databases

RUNS = 12


@pytest.fixture(autouse=True)
def runs(tree, index, monkeypatch):
    """Each two runs are a piece, and no piece alone shows which keys vary."""
    for n in range(RUNS):
        params = {"same": 1.0 if n else 1, "first": n > 1, "one": 1 if n > 1 else True}
        params |= {"sizes": [1], "lr" if n < 4 else "rate": 0.1, "clip": [None, 1, "1"][n % 3]}
        tree.run(f"r{n}", params, {"loss": n, **({"rare": 1} if n == 5 else {})})
    index.sync(tree.root)
    monkeypatch.setattr(streaming, "RUNS_AT_ONCE", 2)


def test_all_the_pieces_decide_the_columns(cli, index):
    rows = cli("ls", "-f", "json").json()
    assert set(list(rows[0])[8:11]) == {"first", "one", "clip"}
    assert list(rows[0])[11:] == ["rate", "lr", "loss", "rare", "label"]
    assert [(row["loss"], row["clip"], row["lr"]) for row in rows] == [
        (n, [None, 1, "1"][n % 3], 0.1 if n < 4 else None) for n in reversed(range(RUNS))
    ]
    assert rows == index.runs()
    assert cli("alias", "lr", "rate").status == 0
    assert list(cli("ls", "-f", "json").json()[0])[11:] == ["loss", "rare", "label"]


def test_the_totals_of_a_sync_give_the_same_columns(cli, tree, index, monkeypatch, statements):
    for n in range(RUNS):
        unlisted = {"long": "x" * 5000, "longer": f"{n}" * 5000, "wide": 2**53 if n else "x" * 5000}
        tree.run(f"r{n}", {"zero": [0, 0.0, -0.0][n % 3], **unlisted}, {"loss": n})
    index.sync(tree.root)
    tree.run("r0", {"zero": 0, "long": "x" * 5000, "wide": 0.5})
    index.sync(tree.root)
    expected = cli("ls", "-f", "json").json()
    assert list(expected[0])[8:] == ["wide", "longer", "loss", "label"]
    monkeypatch.setattr(data_columns, "_FEW_RUNS", 0)
    assert cli("ls", "-f", "json").json() == expected
    assert any("rl_param_count" in sql for sql, _ in statements)
    assert cli("export", "-o", "runs.parquet").status == 0
    schema = parquet.read_schema("runs.parquet")
    assert [str(schema.field(name).type) for name in ("zero", "wide")] == ["double", "string"]


def test_no_two_rows_share_a_list(index):
    one, other = index.runs(columns="sizes", limit=2)
    one["sizes"].append(2)
    assert other["sizes"] == [1]


@pytest.mark.parametrize("words", ["ls -f json", "ls -f csv -c clip,loss", "export"])
def test_params_are_read_once_and_a_piece_at_a_time(cli, statements, words):
    assert cli(*words.split()).status == 0
    assert sum("FROM rl_param WHERE run_id = r.id" in sql for sql, _ in statements) == RUNS / 2


@pytest.mark.parametrize("room", [0, 3])
def test_a_full_temporary_folder_changes_no_answer(cli, monkeypatch, room):
    class Small(io.BytesIO):
        writes = 0

        def write(self, data):
            self.writes += 1
            return super().write(data if self.writes <= room else data[:5])

    expected = cli("ls", "-f", "json").out
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Small())
    assert cli("ls", "-f", "json").out == expected


def on_first_row(monkeypatch, act):
    write, pending = sys.stdout.write, [act]

    def watched(text):
        if pending:
            pending.pop()()
        return write(text)

    monkeypatch.setattr(sys.stdout, "write", watched)


def test_a_sync_between_two_pieces_is_not_seen(cli, tree, index, monkeypatch):
    tree.run("r0", {}, {"loss": -1})
    on_first_row(monkeypatch, lambda: index.sync(tree.root))
    rows = cli("ls", "-f", "json", "-c", "loss").json()
    assert [row["loss"] for row in rows] == list(reversed(range(RUNS)))
    assert index.run("r0")["results"] == {"loss": -1}


@pytest.mark.sqlite_only
def test_without_wal_a_slow_reader_holds_up_no_writer(cli, db, index, monkeypatch):
    def lock():
        with closing(sqlite3.connect(db, timeout=0)) as other:
            other.execute("BEGIN EXCLUSIVE")

    expected = cli("ls", "-f", "json").out
    index.close()
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("PRAGMA journal_mode = delete")
    on_first_row(monkeypatch, lock)
    assert cli("ls", "-f", "json").out == expected


def test_an_error_half_way_leaves_the_list_open(cli, monkeypatch):
    def lose_connection(*_, **__):
        raise RunlensError("the connection is lost")

    on_first_row(
        monkeypatch, lambda: monkeypatch.setattr(streaming, "fetch_columns", lose_connection)
    )
    result = cli("ls", "-f", "json")
    assert (result.status, result.err) == (1, "runlens: the connection is lost\n")
    assert len(strict_loads(result.out + "]")) == 2


@pytest.fixture
def helped(monkeypatch):
    """Call it to have helpers work from then on. It returns a list that gets their answers."""
    answers, submit = [], helpers.HelperPool.submit

    def watched(*arguments):
        result = submit(*arguments)
        return lambda: answers.append(result()) or answers[-1]

    def begin():
        monkeypatch.setattr(sharing, "_FEWEST_RUNS", 1)
        monkeypatch.setattr(helpers, "usable_cores", lambda: 2)
        monkeypatch.setattr(helpers.HelperPool, "submit", watched)
        return answers

    return begin


@pytest.mark.full
@pytest.mark.parametrize("can_start", [True, False])
def test_helpers_change_no_answer(cli, monkeypatch, helped, can_start):
    def outputs():
        assert cli("export", "-o", "runs.parquet").status == 0
        texts = [cli(*words.split()).out for words in ("ls -f json", "export loss gt 2")]
        return texts, parquet.read_table("runs.parquet").to_pylist()

    expected, answers = outputs(), helped()
    if not can_start:
        monkeypatch.setattr(sys, "executable", "/nowhere")
    assert outputs() == expected
    assert (bool(answers), all(answers)) == (can_start, True)


@pytest.mark.full
def test_helpers_that_see_a_later_sync_are_dismissed(cli, tree, index, monkeypatch, helped):
    expected, answers = cli("ls", "-f", "json").out, helped()
    tree.run("r0", {}, {"loss": -1})
    expect = sharing.Sharing.expect
    monkeypatch.setattr(sharing.Sharing, "expect", lambda *a: (index.sync(tree.root), expect(*a)))
    assert (cli("ls", "-f", "json").out, answers) == (expected, [[]])
