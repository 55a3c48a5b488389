"""Puts a database that a release made into a test's site, as that release stored it.

    def test_something(site):
        release = restore(site)
        with site.client() as client:
            client.migrate()

`make_fixture.py` shows what the database holds.
"""

import gzip
import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from alembic import command
from sqlalchemy import LargeBinary, MetaData, func, insert, select, text

from langlane.inference import loaded_models
from langlane.migrations import alembic_config
from langlane.storage.database import Database
from tests import stand_ins

FIRST_RELEASE = "16ec202"
RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/answers.json"))


class Release:
    def __init__(self, name=FIRST_RELEASE):
        self.folder = Path(__file__).parent / name
        # What the release's own code said of the database.
        self.answers = json.loads((self.folder / "answers.json").read_text(encoding="utf-8"))
        self.tasks = self.answers["tasks"]
        # By table, as SQL holds them: JSON is still text, and bytes are the name of their file.
        self.rows = defaultdict(list)
        for line in gzip.decompress((self.folder / "rows.jsonl.gz").read_bytes()).splitlines():
            saved = json.loads(line)
            self.rows[saved["table"]].append(saved["row"])

    def exported_policy(self, task):
        return self.folder / f"exported-{task}.json"


def restore(site, name=FIRST_RELEASE):
    """Fill the site's empty database, and leave it at the release's schema."""
    release = Release(name)
    with (
        site.client() as client,
        closing(Database(client.settings)) as database,
        database.write() as connection,
    ):
        command.upgrade(alembic_config(connection), release.answers["schema"])
        metadata = MetaData()
        metadata.reflect(connection)
        for table in metadata.sorted_tables:
            if rows := release.rows.get(table.name):
                connection.execute(insert(table), [_loaded(release, table, row) for row in rows])
            _continue_numbering(connection, table, release.answers["last_ids"].get(table.name))
    return release


def stand_in_for_translators(monkeypatch):
    """The release's policies name translators that tests must not download."""
    real_encoders = loaded_models.load_encoder
    stand_ins.install(monkeypatch.setattr)
    monkeypatch.setattr(loaded_models, "load_encoder", real_encoders)


def _loaded(release, table, row):
    binary = (column.name for column in table.c if isinstance(column.type, LargeBinary))
    return row | {name: (release.folder / row[name]).read_bytes() for name in binary}


def _continue_numbering(connection, table, last_id):
    """The ids of deleted rows stay used, as they did in the release's database."""
    if connection.dialect.name == "sqlite":
        if last_id is not None:
            values = {"name": table.name, "seq": last_id}
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :seq)"), values)
    elif (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, last_id or func.max(column))))
