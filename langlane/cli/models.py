"""`langlane models`."""

from typing import Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, print_json
from langlane.reports.terminal import print_table

group = options.new_group("List and fetch models.")


@group.command("list")
def list_models(
    policy: options.PolicyName = None, as_json: options.Json = False, task: options.Task = None
) -> None:
    """List a policy's models, with sizes and licences. Default: the active policy."""
    with options.open_client(task) as client:
        models = client.models.describe(policy)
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
        typer.Argument(metavar="[MODEL]...", help="Default: the policy's two small encoders."),
    ] = None,
    languages: Annotated[
        str | None,
        typer.Option(help="Also the policy's models for these, such as sw,te. Or: all."),
    ] = None,
    policy: options.PolicyName = None,
    task: options.Task = None,
) -> None:
    """Download and convert models now, so that no worker has to."""
    is_ready = []
    with options.open_client(task) as client:
        for model, error in client.models.pull(models or (), languages, policy):
            is_ready.append(error is None)
            if error is None:
                print(f"{model} is ready.")
            else:
                note(f"error: {error}")
    if not all(is_ready):
        raise typer.Exit(1 if any(is_ready) else 2)


def _few(languages: object) -> str:
    codes = list(languages) if isinstance(languages, list) else []
    return " ".join(codes) if len(codes) <= 6 else f"{len(codes)} languages"
