"""The causes of speed: what a question imports, how many statements it takes, and their plans."""

import re
import sqlite3
import sys
from contextlib import closing

import pytest

from runlens.store.location import locate
from runlens.store.sqlite.reading import SqliteReadConnection
from scripts.make_tree import make_tree
from tests.support.commands import Cli, run_process
from tests.support.disk import settle

pytestmark = pytest.mark.sqlite_only

RUN = "exp_0000/run_0001"
QUESTIONS = [
    "status",
    "ls",
    "ls model.name=vit data.name=cifar --sort val_loss --limit 10",
    "ls status=failed",
    f"show {RUN}",
    f"lineage {RUN}",
    "tasks exp_0000/sweep",
    f"compare {RUN} exp_0000/run_0002",
]
SLOW_TO_LOAD = {"sqlalchemy", "alembic", "yaml", "watchdog", "rich", "pydantic", "psycopg"}
SLOW_TO_LOAD |= {"numpy", "matplotlib", "pyarrow"}
SLOW_TO_LOAD |= {"flask", "jinja2", "plotly", "grandalf", "waitress", "runlens.model.runs"}
LARGE_TABLES = r"rl_(run|param|metric|link|task|document|details|input|artifact|change|curve)"


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    """SQLite indexes of 250 runs and of 1,000."""
    folder = tmp_path_factory.mktemp("costs")
    for runs in (250, 1000):
        make_tree(folder / str(runs), runs)
        assert run_process("sync", folder / str(runs), "--db", folder / f"{runs}.db").status == 0
    return folder / "250.db", folder / "1000.db"


@pytest.mark.parametrize("question", [*QUESTIONS, "group --by seed", "failures", "sql VALUES(1)"])
def test_a_question_imports_nothing_slow(indexes, question):
    program = (sys.executable, "-X", "importtime", "-m", "runlens")
    result = run_process(*question.split(), "--db", indexes[0], program=program)
    imported = set(re.findall(r"\| +([\w.]+)$", result.err, re.M))
    assert (result.status, "typer" in imported, imported & SLOW_TO_LOAD) == (0, True, set())


@pytest.mark.parametrize("question", [*QUESTIONS, "group --over seed", "failures", "keys"])
def test_more_runs_take_no_more_statements(indexes, question, statements, capsys):
    counts = []
    for db in indexes:
        statements.clear()
        assert Cli(db, capsys)(*question.split()).status == 0
        counts.append(len(statements))
    assert 0 < counts[1] <= counts[0] + 2 < 40  # a short page skips its count, a new kind adds one


@pytest.mark.parametrize("question", QUESTIONS)
def test_no_large_table_is_read_whole(indexes, question, statements, capsys):
    assert Cli(indexes[1], capsys)(*question.split()).status == 0
    with closing(sqlite3.connect(indexes[1])) as connection:
        tables = dict(
            connection.execute("SELECT rootpage, name FROM sqlite_master WHERE type = 'table'")
        )
        for sql, params in statements:
            opened, scanned = {}, []
            for _, opcode, cursor, page, *_ in connection.execute(f"EXPLAIN {sql}", params or {}):
                if opcode == "OpenRead":
                    opened[cursor] = tables.get(page, "an index")
                elif opcode in ("Rewind", "Last"):
                    scanned.append(opened.get(cursor, "a temporary table"))
            assert [name for name in scanned if re.fullmatch(LARGE_TABLES, name)] == [], sql


def steps_of(db, statements):
    """How many instructions SQLite takes over the statements, in hundreds."""
    steps = []
    with closing(SqliteReadConnection(locate(db))) as database:
        database.connection.set_progress_handler(lambda: steps.append(1), 100)
        database.connection.create_function("rl_number", 2, lambda at, number: number)
        for sql, params in list(statements):
            database.connection.execute(sql, params or {}).fetchall()
    return len(steps)


@pytest.mark.parametrize(
    ("question", "per_run"),
    [
        ("keys", 500),
        ("table --rows model.name --metric loss --select +loss", 450),
        ("status", 15),
        ("show 0000/run_0001", 3),
    ],
)
def test_a_question_does_not_go_through_every_param_or_run(
    indexes, question, per_run, statements, capsys
):
    steps = []
    for db in indexes:
        statements.clear()
        assert Cli(db, capsys)(*question.split()).status == 0
        steps.append(steps_of(db, statements))
    assert 100 * (steps[1] - steps[0]) / 750 < per_run


@pytest.mark.parametrize("word", ["unneeded", "stale", "dead", f"downstream_of({RUN})", "tag=x"])
def test_a_filter_needs_no_index_that_is_not_there(indexes, word, statements, capsys):
    assert Cli(indexes[1], capsys)("ls", word).status == 0
    with closing(sqlite3.connect(indexes[1])) as connection:
        plans = [connection.execute(f"EXPLAIN QUERY PLAN {sql}", p or {}) for sql, p in statements]
        assert [row[3] for plan in plans for row in plan if "AUTOMATIC" in row[3]] == []


def test_a_sync_takes_statements_by_the_batch_and_few_when_idle(tmp_path, index, monkeypatch):
    from runlens.store.sqlite.writing import SqliteWriteConnection

    make_tree(tmp_path / "many", 500)
    settle()
    seen = []
    for name in ("execute", "rows"):
        method = getattr(SqliteWriteConnection, name)
        monkeypatch.setattr(
            SqliteWriteConnection, name, lambda *a, m=method: seen.append(a[1]) or m(*a)
        )
    index.sync(tmp_path / "many")
    seen[:] = [statement for statement in seen if not statement.startswith("CREATE")]
    first = len(seen)
    assert index.sync().unchanged > 500
    assert (first < 200, len(seen) - first < 60) == (True, True)
