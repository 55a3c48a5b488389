import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from langlane.errors import ConfigError
from langlane.migrations import HEAD, VERSION_TABLE, alembic_config
from langlane.storage.schema.tables import metadata


def test_migrations_build_exactly_the_tables(client):
    with client.deployment.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})

        assert compare_metadata(context, metadata) == []
        assert ScriptDirectory.from_config(alembic_config(connection)).get_current_head() == HEAD


def test_a_newer_schema_is_refused(client, site):
    with client.deployment.database.write() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))

    with site.client() as older, pytest.raises(ConfigError, match="newer langlane"):
        older.status()


def test_processes_that_start_together_create_the_schema_once(site):
    processes = [site.start("status") for _ in range(4)]

    assert [process.wait() for process in processes] == [0] * 4
