"""Proposals and changes of policy on the terminal."""

from typing import TYPE_CHECKING

from langlane.cli.display import note, print_json
from langlane.next_steps import command

if TYPE_CHECKING:
    from langlane.client import Client, Proposal
    from langlane.policies.policy import Policy

# A change of translators can make a hundred lines.
_NOTED_CHANGES = 20


def show_proposal(client: Client, as_json: bool) -> None:
    """The latest proposal if it waits for a person, other frozen ones, and the open trials."""
    from langlane.reports.evidence_text import hold_sentences, trial_table
    from langlane.reports.text import print_tables

    lifecycle = client.lifecycle()
    proposal, frozen, trials = (
        lifecycle.proposal(),
        lifecycle.frozen_proposals(),
        lifecycle.trials(),
    )
    holds = client.status().audits
    if proposal is not None and not proposal.is_waiting:
        proposal = None
    if as_json:
        print_json(
            {
                "proposal": proposal and proposal.model_dump(mode="json"),
                "frozen": [each.model_dump(mode="json") for each in frozen],
                "trials": [trial.model_dump(mode="json") for trial in trials],
                "audits": holds.model_dump(mode="json"),
            }
        )
        return
    if proposal is not None:
        print_proposal(client, proposal)
    elif trials:
        print("There is no open proposal.")
    else:
        print("There is no open proposal, and no open trial.")
    if trials:
        print_tables([trial_table(trials)])
    for sentence in hold_sentences(client.settings.task, holds):
        print(f"\n{sentence}")
    for other in frozen:
        if proposal is None or other.id != proposal.id:
            show = command(client.settings.task, f"policy show {other.policy}")
            print(f"\nThe proposal {other.policy} is frozen and waits. See `{show}`.")
    if proposal is not None:
        print(f"\n{_how_to_take(client.settings.task, proposal)}")


def print_proposal(client: Client, proposal: Proposal) -> None:
    from langlane.reports.evidence_text import case_tables, diff_table
    from langlane.reports.text import print_tables
    from langlane.reports.wording import timestamp

    print(f"Proposal {proposal.policy}, made {timestamp(proposal.made_at)}, {proposal.state}")
    diff = diff_table(client.serving_policy(), client.stored_policy(proposal.policy))
    print_tables([diff, *case_tables(client.settings.task, proposal.case)])
    if proposal.objections:
        print("\nWhat speaks against it today:")
        for objection in proposal.objections:
            print(f"- {objection}")


def note_changes(task: str, before: Policy | None, after: Policy) -> None:
    """So that nobody undoes another's change without seeing it."""
    from langlane.policies.diff import differences

    if before is None:
        return
    changes = differences(before, after)
    for change in changes[:_NOTED_CHANGES]:
        note(f"  {change.what}: {change.before} → {change.after}")
    if len(changes) > _NOTED_CHANGES:
        diff = command(task, f"policy diff {before.id} {after.id}")
        note(f"  `{diff}` shows all {len(changes)} changes.")


def _how_to_take(task: str, proposal: Proposal) -> str:
    from langlane.client import State

    activate = f"policy activate {proposal.policy}"
    steps = [f"{activate} --force" if proposal.objections else activate]
    if proposal.state is State.OPEN:
        steps.insert(0, f"policy freeze {proposal.policy}")
    commands = ", then ".join(command(task, step) for step in steps)
    return f"To take it{' anyway' if proposal.objections else ''}: {commands}"
