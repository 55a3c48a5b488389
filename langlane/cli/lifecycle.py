"""The `langlane policy` commands that change something, and those that show why."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import print_json
from langlane.cli.policy import list_policies, show
from langlane.cli.proposals import note_changes, show_proposal
from langlane.errors import InputError
from langlane.reports.terminal import print_table

if TYPE_CHECKING:
    from langlane.client import Client
    from langlane.policies.policy import Policy

group = options.new_group("Look at policies, and take them from proposal to service.")
group.command("list")(list_policies)
group.command()(show)

NoCheck = Annotated[bool, typer.Option("--no-check", help="Do not load its models here first.")]
Expect = Annotated[
    str | None,
    typer.Option(
        "--expect",
        metavar="POLICY",
        help="Do nothing unless this is the active policy's id, or the state in `policy list`.",
    ),
]


@group.command()
def propose(
    labels: options.Labels = None,
    rename: Annotated[str, typer.Option(help="Labels with new names: old=new,old=new.")] = "",
    lanes: Annotated[str, typer.Option(help="Languages to move: sw=translate,de=direct.")] = "",
    as_json: options.Json = False,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Show the monitor's proposal and the open trials, or propose a change of your own."""
    with options.open_client(task) as client:
        client.serving_policy()
        lifecycle = client.lifecycle(by)
        if labels or rename or lanes:
            renamed, moves = (
                options.assigned(rename, "--rename"),
                options.assigned(lanes, "--lanes"),
            )
            lifecycle.propose(client.revise_policy(labels, renamed, moves))
        else:
            lifecycle.catch_up()
        show_proposal(client, as_json)


@group.command()
def dismiss(by: options.By = None, task: options.Task = None) -> None:
    """Withdraw a proposal of your own, so that the monitor's can take its place."""
    with options.open_client(task) as client:
        client.lifecycle(by).dismiss()


@group.command()
def freeze(
    policy: Annotated[
        str | None,
        typer.Argument(
            help="An id, a preset, a policy file or an export. Default: the latest proposal."
        ),
    ] = None,
    labels: options.Labels = None,
    translator: options.Translators = None,
    expect: Expect = None,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Make a policy ready to activate. Nothing is served differently yet."""
    with options.open_client(task) as client:
        named = None
        if policy or translator:
            named = client.build_policy(labels, policy, translators=translator or ())
        elif labels:
            named = client.revise_policy(labels)
        print(f"Policy {client.lifecycle(by).freeze(named, expect=expect).id} is frozen.")


@group.command("import")
def import_policy(
    file: Annotated[Path, typer.Argument(help="A file from `policy export`.", exists=True)],
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Freeze a policy that was exported elsewhere. An edited file is refused."""
    freeze(str(file), by=by, task=task)


@group.command()
def export(
    policy: Annotated[str | None, typer.Argument(help="An id. Default: the active policy.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .json file.")] = None,
    task: options.Task = None,
) -> None:
    """Write a policy as JSON, to review in git or to import elsewhere."""
    with options.open_client(task) as client:
        text = client.export_policy(_named(client, policy))
    if output is None:
        print(text, end="")
    else:
        output.write_text(text, encoding="utf-8")


@group.command()
def activate(
    policy: Annotated[str | None, typer.Argument(help="An id. Default: the latest frozen.")] = None,
    expect: Expect = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Take a proposal although its evidence or its base has changed."
        ),
    ] = False,
    no_check: NoCheck = False,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Check that a frozen policy's models load, and serve it. Workers need no restart."""
    with options.open_client(task) as client:
        named = _named(client, policy) if policy else None
        before = client.active_policy()
        active = client.lifecycle(by).activate(
            named, check=not no_check, expect=expect, force=force
        )
        _announce(client, before, active)


@group.command()
def rollback(
    expect: Expect = None,
    no_check: NoCheck = False,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Return to the policy before the latest activation. Repeat it to go further back."""
    with options.open_client(task) as client:
        before = client.active_policy()
        _announce(client, before, client.lifecycle(by).rollback(check=not no_check, expect=expect))


@group.command()
def diff(
    policies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OLD] [NEW]", help="Default: the active policy and the proposal."),
    ] = None,
    as_json: options.Json = False,
    task: options.Task = None,
) -> None:
    """Show what differs between two policies."""
    from langlane.policies.diff import Difference, differences

    with options.open_client(task) as client:
        if not policies and (proposal := client.lifecycle().proposal()) is not None:
            policies = [proposal.policy]
        if not policies or len(policies) > 2:
            raise InputError("Name one policy to compare with the active one, or two.")
        found = differences(*(_named(client, name) for name in (None, *policies)[-2:]))
    if as_json:
        print_json([difference._asdict() for difference in found])
    elif found:
        print_table(Difference._fields, found)
    else:
        print("They label every message alike.")


@group.command()
def log(as_json: options.Json = False, task: options.Task = None) -> None:
    """Show who proposed, froze, activated or rolled back what, and the drift alarms."""
    from langlane.reports.wording import timestamp

    with options.open_client(task) as client:
        entries = client.lifecycle().log()
    if as_json:
        print_json([entry.model_dump(mode="json") for entry in entries])
    else:
        rows = [[timestamp(e.at), e.actor, e.action, e.policy, e.note] for e in entries]
        print_table(["when", "who", "what", "policy", "note"], rows)


def _named(client: Client, name: str | None) -> Policy:
    if name is None:
        return client.serving_policy()
    return client.build_policy(None, name)


def _announce(client: Client, before: Policy | None, policy: Policy) -> None:
    print(f"Task {client.settings.task} serves policy {policy.id} ({policy.name}).")
    note_changes(client.settings.task, before, policy)
