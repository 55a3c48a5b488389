"""Commands that ask for true labels and take them in."""

from pathlib import Path
from typing import Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, report_rejections


def feedback(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Rows with an id and a label.")],
    complete: Annotated[
        bool,
        typer.Option(
            "--complete", help="The source labels every message without seeing its result."
        ),
    ] = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="These answer `langlane audits`, and were given blind.")
    ] = False,
    id_column: options.IdColumn = None,
    label_column: options.LabelColumn = None,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Record true labels. Without an option they are corrections, which are never evidence."""
    with options.open_client(task) as client:
        receipt = client.feedback(
            Path(file),
            complete=complete,
            audit=audit,
            by=by,
            id_column=id_column,
            label_column=label_column,
        )
    print(
        f"{receipt.recorded:,} recorded, {receipt.unchanged:,} unchanged, "
        f"{len(receipt.rejected):,} rejected"
    )
    report_rejections(receipt.rejected)


def audits(
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most to hand out.")] = 50,
    languages: options.Languages = "",
    agreements: Annotated[
        bool,
        typer.Option("--agreements", help="Those that the lanes agree on, to measure accuracy."),
    ] = False,
    output: options.Output = None,
    by: options.By = None,
    task: options.Task = None,
) -> None:
    """Hand out messages to label blind. Fill in `label`, then run `feedback FILE --audit`."""
    from langlane.reports.evidence_text import hold_sentences
    from langlane.reports.results import check_output, write_rows

    check_output(output)
    with options.open_client(task) as client:
        client.lifecycle().catch_up()
        items = client.audits(limit, options.listed(languages), agreements=agreements, by=by)
        holds = hold_sentences(client.settings.task, client.status().audits)
    rows = [dict(item) | {"label": ""} for item in items]
    write_rows(rows, output, ["id", "language", "text", "label"])
    note(f"{len(items):,} handed out")
    for sentence in holds:
        note(sentence)
