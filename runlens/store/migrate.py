"""Brings an index to the newest schema. Alembic is loaded only when there is work for it."""

from __future__ import annotations

from importlib import resources

import sqlalchemy as sa


def migrate(connection: sa.Connection) -> None:
    """Apply every missing migration. The caller holds the one transaction around them all."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = str(resources.files("runlens.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, "head")
