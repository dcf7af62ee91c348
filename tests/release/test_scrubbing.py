"""The first sync after an upgrade removes the secrets that the release let through."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from runlens.store import erasing
from runlens.store.views import VIEWS
from tests.release.indexes import HOST, backend_of, load_format_1
from tests.release.lab import LEAKY_RUN

SECRET = "FAKEsecret"


@pytest.fixture(autouse=True)
def old_index(db, monkeypatch):
    monkeypatch.setenv("RUNLENS_HOST", HOST)
    load_format_1(db)
    assert is_in_files(db)


def connect(db):
    if backend_of(db) == "sqlite":
        return closing(sqlite3.connect(db, isolation_level=None))
    import psycopg

    return psycopg.connect(db, autocommit=True)


def is_in_files(db):
    if backend_of(db) == "sqlite":
        return any(SECRET.encode() in path.read_bytes() for path in Path(db).parent.iterdir())
    with connect(db) as server:
        server.execute("CHECKPOINT")
        files = server.execute(
            "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
            "WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'i')"
        )
        return any(SECRET.encode() in data for (data,) in files)


def test_a_sync_scrubs_once_though_the_roots_are_away(db, index):
    assert "earlier exports" in " ".join(index.sync().notes)
    assert not is_in_files(db)
    assert SECRET not in str([list(index.sql(f"SELECT * FROM {view}")) for view in VIEWS])
    assert index.run(LEAKY_RUN)["config"]["command"] == "train.py --password ***"
    assert "secrets" not in " ".join(index.sync().notes)


def test_a_scrub_that_is_cut_short_is_taken_up_again(db, index, monkeypatch):
    def interrupt(connection):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasing, "rewrite_pages", interrupt)
        index.sync()
    assert "earlier exports" in " ".join(index.sync().notes)
    assert not is_in_files(db)


def test_a_long_query_is_named_and_only_delays_it(db, index, monkeypatch):
    index.sql("SELECT 1")  # upgrades the index
    with connect(db) as reader, monkeypatch.context() as patch:
        patch.setattr(erasing, "_PATIENCE_S", 0.05)
        is_sqlite = backend_of(db) == "sqlite"
        reader.execute("BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT count(*) FROM rl_change").fetchall()
        assert "a long query" in " ".join(index.sync().notes)
        assert is_in_files(db)
    assert "earlier exports" in " ".join(index.sync().notes)
    assert not is_in_files(db)


def test_the_daemon_scrubs_too(db, index):
    stop = threading.Event()
    deadline = threading.Timer(60, stop.set)
    deadline.start()
    index.watch(stop=stop, on_notice=lambda notice: "earlier exports" in notice and stop.set())
    deadline.cancel()
    assert not is_in_files(db)


@pytest.mark.sqlite_only
def test_a_scrubbed_file_that_lost_its_header_is_still_salvaged(db, cli):
    cli("sync")
    roots = cli("sql", "SELECT path FROM roots").out
    with open(db, "r+b") as file:
        file.write(bytes(100))
    cli("rebuild", "--force")
    assert cli("sql", "SELECT path FROM roots").out == roots


def test_an_older_write_in_another_database_only_delays_it(db, index, monkeypatch):
    if backend_of(db) == "sqlite":
        pytest.skip("a file has no other databases")
    index.sql("SELECT 1")  # upgrades the index
    with connect(db.replace("/postgres?", "/template1?")) as other, monkeypatch.context() as patch:
        patch.setattr(erasing, "_PATIENCE_S", 0.05)
        other.execute("BEGIN")
        other.execute("SELECT txid_current()")
        notes = " ".join(index.sync().notes)
        assert is_in_files(db)
        assert "a long query" in notes
    assert "earlier exports" in " ".join(index.sync().notes)
    assert not is_in_files(db)
