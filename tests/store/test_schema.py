"""The declarations in `schema.py` and `views.py` are what the migrations build."""

import re
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from runlens.store import comparison, schema
from runlens.store.revisions import REVISIONS
from runlens.store.tables import Kind
from runlens.store.views import VIEWS, Origin, View
from tests.release.indexes import FORMATS, backend_of, load_format
from tests.support.commands import REPOSITORY

TYPES = {
    Kind.ID: sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
    Kind.SMALL: sa.SmallInteger(),
    Kind.REAL: sa.Double(),
    Kind.TEXT: sa.Text().with_variant(sa.Text(collation="C"), "postgresql"),
    Kind.TIME: sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql"),
    Kind.BYTES: sa.LargeBinary(),
}


def declared_metadata():
    """The declarations in the form that Alembic compares with a database."""
    metadata = sa.MetaData()
    for table in schema.TABLES.values():
        sa.Table(
            table.name,
            metadata,
            *(
                sa.Column(c.name, TYPES[c.kind], nullable=c.nullable)
                for c in table.columns.values()
            ),
            sa.PrimaryKeyConstraint(*table.key),
            *(
                sa.Index(
                    name,
                    *(sa.text(c) if "(" in c else c for c in columns),
                    unique=unique,
                    sqlite_where=where and sa.text(where),
                )
                for name, columns, where, unique in table.indexes
            ),
            sqlite_autoincrement=table.is_numbered,
            sqlite_with_rowid=not table.is_in_key_order,
        )
    return metadata


@contextmanager
def connected(db):
    is_server = backend_of(db) == "postgresql"
    url = db.replace("postgresql:", "postgresql+psycopg:") if is_server else f"sqlite:///{db}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


@pytest.fixture(params=["new", *FORMATS])
def migrated(request, tree, db, index):
    if request.param != "new":
        load_format(request.param, db)
    index.sync(tree.root)
    return db


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # the next test compares those
def test_the_tables_are_as_declared(migrated):
    with connected(migrated) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "rl_version"})
        assert compare_metadata(context, declared_metadata()) == []
        built = sa.inspect(connection)
        for name, table in schema.TABLES.items():
            assert [column["name"] for column in built.get_columns(name)] == list(table.columns)
            key = built.get_pk_constraint(name)["constrained_columns"]
            assert key == table.key


def test_the_statements_that_built_it_are_those_that_the_declarations_give(migrated):
    """This sees what Alembic's comparison does not: WITHOUT ROWID, and an index's SQL."""
    if backend_of(migrated) == "postgresql":
        pytest.skip("only SQLite keeps the statements")

    def traits(connection):
        found = connection.exec_driver_sql(
            "SELECT name, sql FROM sqlite_master WHERE type <> 'view' AND name NOT LIKE 'sqlite%' "
            "AND name <> 'rl_version'"
        )
        return {
            n: re.findall(r"WITHOUT ROWID|AUTOINCREMENT|UNIQUE|WHERE.*|rl_run \(\w+\(.*", sql)
            for n, sql in found
        }

    with connected(migrated) as built, sa.create_engine("sqlite://").begin() as declared:
        declared_metadata().create_all(declared)
        assert traits(built) == traits(declared)


def test_the_views_are_as_declared(migrated, index):
    with connected(migrated) as connection:
        assert sorted(sa.inspect(connection).get_view_names()) == sorted(VIEWS)
    for name, view in VIEWS.items():
        assert index.sql(f"SELECT * FROM {name}").columns == list(view.column_types)


def test_every_migration_is_a_known_revision():
    scripts = sorted((REPOSITORY / "migrations/versions").glob("v*.py"))
    assert tuple(script.name[1:5] for script in scripts) == REVISIONS


def test_a_new_derived_view_is_checked_without_being_named_anywhere_else(
    tree, db, new_db, index, monkeypatch
):
    tree.run("a")
    index.sync(tree.root)
    other = new_db()
    with type(index)(other) as second:
        second.sync(tree.root)
    for place, number in ((db, 1), (other, 2)):
        with connected(place) as connection:
            connection.exec_driver_sql(
                f"CREATE VIEW sizes AS SELECT id AS run_id, {number} AS size FROM rl_run"
            )
    assert comparison.differences(db, other) == []
    monkeypatch.setitem(VIEWS, "sizes", View("sizes", Origin.DERIVED, "run_id:run size:int", ""))
    assert [row["difference"] for row in comparison.differences(db, other)] == ["differs in sizes"]
