"""Runs the migrations on the connection, and in the transaction, that `store.migrate` opened."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="rl_version",
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
