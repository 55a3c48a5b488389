"""`langlane models`."""

from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, print_json
from langlane.reports.terminal import print_table

if TYPE_CHECKING:
    from langlane.client import Client
    from langlane.policies.policy import Policy

group = options.new_group("List and fetch models.")

# Labels do not change which models a policy needs.
_ANY_LABELS = ("yes", "no")


@group.command("list")
def list_models(
    policy: options.PolicyName = None, as_json: options.Json = False, task: options.Task = None
) -> None:
    """List a policy's models, with sizes and licences. Default: the active policy."""
    from langlane.client.model_list import needed_models

    with options.open_client(task) as client:
        resources = client.deployment.resources
        models = [model.describe(resources) for model in needed_models(_policy(client, policy))]
    if as_json:
        print_json(models)
        return
    print_table(
        ["model", "serves", "licence", "download MB", "converted MB", "files"],
        [
            [
                model["model"],
                _few(model["languages"]) or model["role"],
                f"{model['licence']} (non-commercial)"
                if model["commercial_use"] is False
                else model["licence"],
                model["download_mb"],
                model["converted_mb"] or None,
                model["files"],
            ]
            for model in models
        ],
    )
    for model in models:
        if model["problem"]:
            note(str(model["problem"]))


@group.command()
def pull(
    models: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Default: the policy's two encoders."),
    ] = None,
    languages: Annotated[
        str | None,
        typer.Option(help="Also the policy's translators for these, such as sw,te. Or: all."),
    ] = None,
    policy: options.PolicyName = None,
    task: options.Task = None,
) -> None:
    """Download and convert models now, so that no worker has to."""
    from langlane.client.model_list import named_model, needed_models
    from langlane.errors import ModelUnavailableError
    from langlane.inference.model_store import forget_refusals
    from langlane.languages import parse_language

    with options.open_client(task) as client:
        resources = client.deployment.resources
        forget_refusals(resources.cache_dir)
        frozen = _policy(client, policy)
    wanted = [named_model(name, frozen, resources) for name in models or ()]
    codes = {parse_language(code) for code in (languages or "und").split(",") if code != "all"}
    wanted += [
        model
        for model in needed_models(frozen)
        if (languages == "all" or codes.intersection(model.languages))
        or not (models or model.languages)
    ]
    if idle := sorted(filter(None, codes.difference(*(model.languages for model in wanted)))):
        note(f"The policy {frozen.name} uses no translator for {', '.join(idle)}.")
    failures = 0
    for model in wanted:
        try:
            model.pull(resources)
            print(f"{model.spec.model} is ready.")
        except ModelUnavailableError as error:
            note(f"error: {error}")
            failures += 1
    if failures:
        raise typer.Exit(2 if failures == len(wanted) else 1)


def _policy(client: "Client", name: str | None) -> "Policy":
    from langlane.client.freezing import named_policy
    from langlane.policies.policy import Policy

    named = named_policy(client.deployment, name) if name else client.active_policy()
    return named if isinstance(named, Policy) else client.build_policy(_ANY_LABELS, name)


def _few(languages: object) -> str:
    codes = list(languages) if isinstance(languages, list) else []
    return " ".join(codes) if len(codes) <= 6 else f"{len(codes)} languages"
