"""Alembic's entry point. The caller holds the connection and its transaction."""

from alembic import context

from langlane.migrations import VERSION_TABLE
from langlane.storage.schema.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    transactional_ddl=True,
    render_as_batch=True,
)
context.run_migrations()
