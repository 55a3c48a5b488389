"""`langlane learn`."""

from typing import Annotated

import typer

from langlane.cli import options
from langlane.cli.display import print_json, progress, report_rejections
from langlane.cli.proposals import show_proposal


def learn(
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Labelled messages. Default: only what is stored."),
    ] = None,
    target_precision: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=0.999,
            help="Less sure results are marked needs_review. 0: none. Default: as before, or 0.95.",
        ),
    ] = None,
    min_probability: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Less likely results are marked out_of_scope. 0: none. Default: as before, or 0.",
        ),
    ] = None,
    cascade: Annotated[
        bool | None,
        typer.Option(
            help="Skip the encoder where cheap features are sure. Default: as before, or on."
        ),
    ] = None,
    refit: Annotated[
        bool,
        typer.Option("--refit", help="Propose it, untried, for languages already on the lane."),
    ] = False,
    as_json: options.Json = False,
    text_column: options.TextColumns = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    label_column: options.LabelColumn = None,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Train the learned lane on labelled messages and feedback, run its trials, and propose it."""
    from langlane.intake.message_file import Columns
    from langlane.reports.text import print_learning

    columns = Columns(tuple(text_column or ()), id_column, language_column, label_column)
    limits = {"target_precision": target_precision, "min_probability": min_probability}
    given = {name: limit or None for name, limit in limits.items() if limit is not None}
    if cascade is not None:
        given["cascade"] = cascade
    with options.open_client(task) as client:
        report = client.learn(file, columns=columns, refit=refit, by=by, display=progress, **given)
        if as_json:
            print_json(report.model_dump(mode="json"))
        else:
            print_learning(report)
            show_proposal(client, as_json=False)
    report_rejections(report.rejected)
