"""`langlane keys`."""

from typing import Annotated

import typer

from langlane.cli import options
from langlane.reports.terminal import print_table

group = options.new_group("Make and revoke API keys.")

Name = Annotated[str, typer.Argument(help="The key's name, as logs show it.")]


@group.command()
def create(
    name: Name,
    rights: Annotated[
        str, typer.Option(help="Some of submit, review, observe and admin.")
    ] = "submit",
) -> None:
    """Make a key, and show it this once."""
    with options.open_client(None) as client:
        print(client.keys.create(name, options.listed(rights.lower())))


@group.command("list")
def list_keys() -> None:
    """List the keys' names and rights."""
    with options.open_client(None) as client:
        found = client.keys.by_digest().values()
    print_table(["name", "rights"], [[key.name, ",".join(sorted(key.rights))] for key in found])


@group.command()
def revoke(name: Name) -> None:
    """End a key and its sign-ins, within a second."""
    with options.open_client(None) as client:
        client.keys.revoke(name)
