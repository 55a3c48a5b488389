"""Commands that look after a deployment and its data."""

from pathlib import Path
from typing import Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, print_json
from langlane.errors import InputError
from langlane.reports.terminal import print_table


def doctor(as_json: options.Json = False, task: options.Task = None) -> None:
    """Check the database, the broker, the models and the queues. Exits with 1 on a fault."""
    from langlane.client.doctor import Finding, Level

    with options.open_client(task) as client:
        findings = client.doctor()
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        print_table(Finding._fields, findings, piped_width=120)
    if any(finding.level is Level.FAULT for finding in findings):
        raise typer.Exit(1)


def erase(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Messages' ids.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(help="Every finished message of this age, such as 90d or 12h.")
    ] = None,
    old_models: Annotated[
        bool, typer.Option("--old-models", help="The learned models that do not serve.")
    ] = False,
    task: options.Task = None,
) -> None:
    """Delete messages with their results, translations, shadow runs, labels and training rows."""
    if bool(ids) + (older_than is not None) + old_models != 1:
        raise InputError("Give one of: the ids to erase, --older-than or --old-models.")
    with options.open_client(task) as client:
        if old_models:
            print(f"{client.erase_old_models():,} erased")
            return
        if older_than is not None:
            print(f"{client.erase_older(_seconds(older_than)):,} erased")
            return
        erased = client.erase(ids or ())
    print(f"{len(erased):,} erased")
    if unknown := [id_ for id_ in ids or () if id_.strip() not in erased]:
        note(f"No message has the id {', '.join(unknown)}.")
        raise typer.Exit(1)


def _seconds(age: str) -> float:
    units = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
    number, unit = age[:-1].strip(), age[-1:].lower()
    if unit not in units or not number.replace(".", "", 1).isdecimal():
        raise InputError(
            f"--older-than takes a number with s, m, h, d or w, such as 90d, not {age!r}."
        )
    return float(number) * units[unit]


def backup(file: Annotated[Path, typer.Argument(help="A new file for the copy.")]) -> None:
    """Copy the embedded database, also while workers run."""
    with options.open_client(None) as client:
        client.backup(file)
    print(f"Wrote {file}.")


def set_aside(output: options.Output = None, task: options.Task = None) -> None:
    """Write the deliveries that `ingest` could not accept, each with its cause."""
    from langlane.reports.results import write_rows

    with options.open_client(task) as client:
        write_rows(client.set_aside(), output, ["id", "at", "cause", "body"])
