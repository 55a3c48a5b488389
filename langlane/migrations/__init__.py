"""Creates and upgrades the schema, with Alembic."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from langlane.errors import ConfigError
from langlane.storage.database import Database, hold_lock

if TYPE_CHECKING:
    from alembic.config import Config

# Revisions are numbered, so that a start-up can compare them without importing Alembic.
HEAD = "0005"
VERSION_TABLE = "langlane_schema"


def alembic_config(connection: Connection) -> Config:
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def ensure_schema(database: Database, *, upgrade: bool = False) -> None:
    """Create the schema where there is none. A shared database is upgraded only on request."""
    with database.read() as connection:
        version = schema_version(connection)
    if version == HEAD:
        return
    if version is not None and version > HEAD:
        raise ConfigError(
            f"The database {database.name} has schema {version}, from a newer langlane than this "
            f"one (schema {HEAD}). Upgrade langlane."
        )
    if version is not None and not (upgrade or database.is_sqlite):
        raise ConfigError(
            f"The database {database.name} has the older schema {version}. "
            "Stop its workers and run `langlane migrate`."
        )
    from alembic import command

    with database.write() as connection:
        hold_lock(connection, "migration")
        command.upgrade(alembic_config(connection), "head")
    database.scrub()


def schema_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    version: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return version
