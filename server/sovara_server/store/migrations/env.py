"""Alembic runs this inside the transaction that `schema.migrate` holds."""

from alembic import context

from sovara_server.store.backends import exclude_other_writers

connection = context.config.attributes["connection"]
exclude_other_writers(connection)
context.configure(connection=connection, transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
