import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import partial

import pytest

import runlens
from tests.support import producers, tools
from tests.support.commands import Cli
from tests.support.corpus import VERSIONS, SyncedCorpus, build_corpora
from tests.support.postgres import drop_schema, new_schema, running_server
from tests.support.tree import Tree

# The folders whose tests run on each database, and expect the same answers. A module elsewhere
# joins them with the marker `both_databases`, and one inside leaves with `sqlite_only`.
ON_BOTH = {"store", "sync", "query", "release"}

# A test that uses one of these fixtures, even through another fixture, is marked `full`.
FULL_FIXTURES = {"postgres", "browser", "corpora", "produce", "program"}

QUICK_PATH = pytest.StashKey[str]()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `full`")


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="runlens-path-")
    config.add_cleanup(folder.cleanup)
    config.stash[QUICK_PATH] = folder.name


def pytest_report_header(config):
    suite = "full" if config.getoption("all") else "quick (--all runs every test)"
    return f"suite: {suite}, SQLite {sqlite3.sqlite_version}"


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    is_for_both = test.path.parent.name in ON_BOTH or test.get_closest_marker("both_databases")
    if (
        "backend" in metafunc.fixturenames
        and is_for_both
        and not test.get_closest_marker("sqlite_only")
    ):
        backends = ["sqlite", pytest.param("postgresql", marks=pytest.mark.full)]
        metafunc.parametrize("backend", backends, indirect=True, scope="session")


def pytest_itemcollected(item):
    if FULL_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.full)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("all"):
        config.hook.pytest_deselected(items=[item for item in items if is_full(item)])
        items[:] = [item for item in items if not is_full(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook rather than a fixture, so that it also covers the fixtures of a wider scope."""
    if is_full(item):
        return (yield)
    with tools.only_python_and_git(item.config.stash[QUICK_PATH]):
        return (yield)


def is_full(item):
    return item.get_closest_marker("full") is not None


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test finds the developer's own index, or depends on their terminal."""
    for name in ("RUNLENS_DB", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def backend(request):
    return getattr(request, "param", "sqlite")


@pytest.fixture(scope="session")
def postgres():
    with running_server() as server:
        yield server


@pytest.fixture(scope="session")
def program():
    """Finds an outside program. Asking for it as a fixture puts the test in the full suite."""
    return tools.program


@pytest.fixture(scope="session")
def produce():
    """Runs a real producer. Asking for it as a fixture puts the test in the full suite."""
    return producers.produce


@pytest.fixture(scope="session")
def new_db(request, backend, tmp_path_factory):
    """Makes index locations, in the database that the test runs on."""
    if backend == "postgresql":
        return partial(new_schema, request.getfixturevalue("postgres"))
    return lambda: str(tmp_path_factory.mktemp("index") / "index.db")


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture
def index(db):
    with runlens.open(db) as opened:
        yield opened


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "project" / "results")


@pytest.fixture
def cli(db, capsys):
    return Cli(db, capsys)


@pytest.fixture
def rebuild_differences(db, new_db):
    """How `db` differs from a first sync of the given roots."""
    from runlens.store.comparison import differences
    from runlens.store.location import locate
    from runlens.store.opening import open_for_reading
    from runlens.store.param_totals import totals_agree

    def compare(*roots, **options):
        with closing(open_for_reading(locate(db))) as database, database.one_state():
            assert totals_agree(database.rows)
        fresh = new_db()
        with runlens.open(fresh) as index:
            index.sync(*roots, **options)
        found = differences(db, fresh)
        if locate(fresh).is_server:
            drop_schema(fresh)
        return found

    return compare


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    return build_corpora((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "corpora")


@pytest.fixture(scope="session", params=VERSIONS)
def corpus(request, corpora):
    """A project that real flexlock wrote. Shared, so never changed."""
    return corpora[request.param]


@pytest.fixture(scope="session", params=["in_place", "copied", "moved"])
def synced(request, corpus, new_db, tmp_path_factory):
    """The corpus in an index: where it was built, as a copy, and with the original gone."""
    project = corpus.moved if request.param == "moved" else corpus.project
    if request.param == "copied":
        project = shutil.copytree(project, tmp_path_factory.mktemp("copy") / "p", symlinks=True)
    with runlens.open(new_db()) as index:
        index.sync(project / "results")
        answers = corpus.moved_answers if request.param == "moved" else corpus.answers
        yield SyncedCorpus(corpus.version, answers["runs"], project / "results", index)


@pytest.fixture
def statements(monkeypatch):
    """Collects the SQL and parameters of every question that is put to an index."""
    from runlens.store.postgres.reading import PostgresReadConnection
    from runlens.store.sqlite.reading import SqliteReadConnection

    seen = []

    def watch(kind, name):
        method = getattr(kind, name)

        def watched(self, sql, params=None):
            seen.append((sql, params))
            return method(self, sql, params)

        monkeypatch.setattr(kind, name, watched)

    for name in ("rows", "stream"):
        watch(SqliteReadConnection, name)
        watch(PostgresReadConnection, name)
    return seen
