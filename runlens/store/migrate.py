"""Brings an index to the newest schema. This alone loads Alembic and SQLAlchemy, which is slow."""

from __future__ import annotations

import sqlite3
from contextlib import AbstractContextManager
from importlib import resources
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from runlens.store import schema
from runlens.store.views import VIEWS


def migrate_file(driver: sqlite3.Connection, transaction: AbstractContextManager[None]) -> None:
    """`transaction` is one of that connection, not yet begun. The connection stays open."""
    engine = sa.create_engine(
        "sqlite://", creator=lambda: driver, poolclass=sa.StaticPool, paramstyle="named"
    )
    try:
        with engine.connect() as core, transaction:
            _migrate(core)
    except sa.exc.DBAPIError as error:
        raise error.orig or error from None


def migrate_server(driver: Any, turn: str) -> None:
    """The statement `turn` takes a lock, which makes a second host wait, and find the work done."""
    driver.autocommit = False
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: driver, poolclass=sa.NullPool
    )
    try:
        with engine.begin() as core:
            core.exec_driver_sql(turn)
            before = set(sa.inspect(core).get_table_names() + sa.inspect(core).get_view_names())
            _migrate(core)
            if before:
                _extend_grants(core, [n for n in (*schema.TABLES, *VIEWS) if n not in before])
    except sa.exc.DBAPIError as error:
        raise error.orig or error from None


def _migrate(connection: sa.Connection) -> None:
    """Apply every missing migration. The caller holds the one transaction around them all."""
    if not connection.in_transaction():
        # The caller began it on the driver. If SQLAlchemy did not know, Alembic would commit it.
        connection.begin()
    config = Config(attributes={"connection": connection})
    folder = str(resources.files("runlens.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, "head")
    _declare_views(connection)


def _declare_views(connection: sa.Connection) -> None:
    for view in VIEWS.values():
        if connection.dialect.name == "sqlite":
            connection.execute(sa.text(f"DROP VIEW IF EXISTS {view.name}"))
            connection.execute(sa.text(f"CREATE VIEW {view.name} AS {view.query}"))
        else:
            # Replacing keeps the view's grants, and the views that analysts have built on it.
            query = view.postgres_query or view.query
            connection.execute(sa.text(f"CREATE OR REPLACE VIEW {view.name} AS {query}"))


def _extend_grants(core: sa.Connection, new: list[str]) -> None:
    """Gives each role the rights on new tables and views that it has on the table of runs."""
    granted = core.exec_driver_sql(
        "SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' "
        "ELSE CAST(CAST(a.grantee AS regrole) AS text) END "
        "FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = to_regclass('rl_run')"
    )
    for privilege, role in granted.all() if new else ():
        core.exec_driver_sql(f"GRANT {privilege} ON {', '.join(new)} TO {role}".replace("%", "%%"))
