"""`langlane policy list` and `show`."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import print_json
from langlane.cli.proposals import print_proposal
from langlane.reports.terminal import print_table, printable

if TYPE_CHECKING:
    from langlane.policies.policy import Policy


def list_policies(as_json: options.Json = False, task: options.Task = None) -> None:
    """List the task's policies, oldest first."""
    from langlane.messages import Lane
    from langlane.reports.wording import timestamp

    with options.open_client(task) as client:
        state = client.lifecycle().state()
        stored = client.stored_policies()
    rows = [
        {
            "id": entry.policy.id,
            "name": entry.policy.name,
            "active": entry.active,
            "frozen": entry.frozen_at is not None,
            "stored": timestamp(entry.stored_at),
            "labels": len(entry.policy.labels),
            "translated": len(entry.policy.languages_on(Lane.TRANSLATE)),
        }
        for entry in stored
    ]
    if as_json:
        print_json([row | {"state": state if row["active"] else None} for row in rows])
    else:
        print_table(
            ["id", "name", "active", "frozen", "stored", "labels", "languages translated"],
            [
                [
                    ("yes" if cell else "") if isinstance(cell, bool) else cell
                    for cell in row.values()
                ]
                for row in rows
            ],
        )
        if state is not None:
            print(f"\nState, for --expect: {state}")


def show(
    policy: Annotated[
        str | None, typer.Argument(help="An id, a preset or a file. Default: the active policy.")
    ] = None,
    labels: options.Labels = None,
    as_json: options.Json = False,
    task: options.Task = None,
) -> None:
    """Show a policy's labels, lanes and models, and a waiting proposal's evidence."""
    with options.open_client(task) as client:
        if policy is None and labels is None:
            shown = client.serving_policy()
        else:
            shown = client.build_policy(labels, policy)
        if as_json:
            print_json({"id": shown.id} | shown.model_dump(mode="json"))
            return
        _describe(shown)
        lifecycle = client.lifecycle()
        lifecycle.catch_up_for(shown)
        if (proposal := lifecycle.proposal(shown)) is not None and proposal.is_waiting:
            print()
            print_proposal(client, proposal)


def _describe(policy: Policy) -> None:
    from langlane.lanes.ways import encoders, first_queue
    from langlane.messages import Lane, Queue

    print(printable(f"Policy {policy.id} ({policy.name})"), end="\n\n")
    print_table(["label", "text"], [[label.name, label.text] for label in policy.labels])
    print()
    for encoder, queue in encoders(policy).items():
        pinned = f"{encoder.model}@{encoder.revision[:8]}"
        print(f"{queue.capitalize()} encoder: {pinned} ({encoder.runtime})")
    ways = defaultdict(list)
    for language, lane in policy.lanes.items():
        way = lane.value
        if first_queue(policy, language) is Queue.TRANSLATE:
            translator = policy.translators.get(language)
            model = translator.model.replace(f"-{language}-en", "-xx-en") if translator else None
            way = f"translate with {model}" if model else "translate, with no translator: fallback"
        ways[way].append(language)
    for way, languages in sorted(ways.items()):
        print(
            f"\n{printable(way)}:\n{textwrap.indent(textwrap.fill(' '.join(languages), 76), '  ')}"
        )
    print(f"\nOther languages: {policy.default_lane}. Doubtful text: {Lane.DIRECT}.")
