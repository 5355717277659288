"""Alembic runs this inside the transaction that ``Catalog`` has opened."""

from alembic import context

from stook.catalog.database import VERSION_TABLE

connection = context.config.attributes["connection"]
context.configure(connection=connection, transactional_ddl=True, version_table=VERSION_TABLE)
context.run_migrations()
