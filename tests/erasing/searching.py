"""Looks for a text wherever a deployment could have kept it."""

import subprocess

from sqlalchemy import MetaData, select

SECRET = {"id": "s", "text": "bug login Zebulon Quaxx", "language": "te"}


def dump(client):
    """Each table that the database really has, as text."""
    every = MetaData()
    with client.deployment.database.read() as connection:
        every.reflect(connection)
        return {
            name: str(connection.execute(select(table)).all())
            for name, table in every.tables.items()
        }


def tables_holding(client, word):
    return {name for name, content in dump(client).items() if word in content}


def files_holding(client, word):
    """Read by another process, since closing a file here would drop SQLite's locks on it."""
    found = subprocess.run(
        ["grep", "-rlF", word, client.settings.home], capture_output=True, text=True
    )
    return found.stdout.split()
