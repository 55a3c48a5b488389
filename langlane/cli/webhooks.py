"""`langlane webhooks`."""

from typing import Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, print_json
from langlane.reports.terminal import print_table

group = options.new_group("Send each result to a URL.")

Id = Annotated[str, typer.Argument(help="From `webhooks list`.")]
Url = Annotated[str, typer.Argument(help="The receiver, http or https.")]


# A space in an unquoted password makes extra arguments, which typer's own error would print.
@group.command(context_settings={"allow_extra_args": True})
def add(context: typer.Context, url: Url, task: options.Task = None) -> None:
    """Send every result from now on to URL, and show the signing secret this once."""
    url = " ".join([url, *context.args])
    with options.open_client(task) as client:
        made = client.webhooks.add(url)
    note(f"Webhook {made.id} is signed with:")
    print(made.secret)


@group.command("list")
def list_webhooks(as_json: options.Json = False, task: options.Task = None) -> None:
    """List the webhooks, and their latest failures."""
    with options.open_client(task) as client:
        found = client.webhooks.states()
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
        return
    print_table(
        ["id", "url", "waiting", "given up"],
        [[each.id, each.url, each.waiting, each.given_up] for each in found],
    )
    if failures := [[each.id, f.id, f.attempts, f.error] for each in found for f in each.failures]:
        print()
        print_table(["webhook", "message", "attempts", "error"], failures)


@group.command()
def retry(id: Id, task: options.Task = None) -> None:
    """Try a webhook's failed deliveries again now."""
    with options.open_client(task) as client:
        print(f"{client.webhooks.retry(id):,} due")


@group.command()
def remove(id: Id, task: options.Task = None) -> None:
    """Remove a webhook, with the deliveries that it still owes."""
    with options.open_client(task) as client:
        client.webhooks.remove(id)
