"""Commands that take messages in and give results back."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, progress, report_rejections

if TYPE_CHECKING:
    from langlane.messages import Result


def classify(
    file: options.File,
    labels: options.Labels = None,
    policy: options.PolicyName = None,
    exact: options.Exact = False,
    top: options.Top = None,
    output: options.Output = None,
    translator: options.Translators = None,
    translations: options.Translations = None,
    text_column: options.TextColumns = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    label_column: options.LabelColumn = None,
    task: options.Task = None,
) -> None:
    """Label a file in one step: one result for each row, in order."""
    from langlane.reports.results import check_output

    check_output(output)
    messages = options.open_messages(file, text_column, id_column, language_column, label_column)
    with options.open_client(task) as client:
        frozen = client.build_policy(
            labels,
            policy,
            exact=exact,
            translators=translator or (),
            translations=translations,
            top=top,
        )
        if policy is None:
            note(f"Policy {frozen.id} ({frozen.name})")
        with progress("Classifying") as update:
            labelled = client.classify_streaming(messages, frozen, update)
        _write(labelled, output, messages.header)


def enqueue(
    file: options.File,
    update: Annotated[
        bool, typer.Option("--update", help="Let a known id's new text replace its old one.")
    ] = False,
    text_column: options.TextColumns = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    label_column: options.LabelColumn = None,
    task: options.Task = None,
) -> None:
    """Store messages for the workers. An id that was sent before is not classified twice."""
    messages = options.open_messages(file, text_column, id_column, language_column, label_column)
    with options.open_client(task) as client:
        receipt = client.enqueue(messages, update=update)
    updated = f"{receipt.updated:,} updated, " if update else ""
    print(
        f"{receipt.accepted:,} accepted, {updated}{receipt.duplicates:,} sent before, "
        f"{len(receipt.rejected):,} rejected"
    )
    report_rejections(receipt.rejected)


def results(output: options.Output = None, task: options.Task = None) -> None:
    """Write the results of enqueued messages, oldest first."""
    from langlane.reports.results import check_output

    check_output(output)
    with options.open_client(task) as client:
        client.serving_policy()
        header = client.input_columns() if output else []
        if pending := client.status().messages.pending:
            note(f"{pending:,} messages are still pending, and are left out.")
        _write(client.results(), output, header)


def requeue(task: options.Task = None) -> None:
    """Redo failed and fallback messages under the active policy."""
    with options.open_client(task) as client:
        print(f"{client.requeue():,} requeued")


def _write(labelled: Iterable[Result], output: Path | None, header: list[str]) -> None:
    from langlane.reports.results import write_results

    counts: Counter[str] = Counter()

    def counted() -> Iterator[Result]:
        for result in labelled:
            counts[result.status] += 1
            counts["fallback"] += result.fallback
            if result.status == "rejected":
                note(f"rejected {result.error}")
            elif result.status == "failed":
                note(f"failed {result.id}: {result.error}")
            yield result

    write_results(counted(), output, header)
    fallback = f" ({counts['fallback']:,} by fallback)" if counts["fallback"] else ""
    note(
        f"{counts['done']:,} done{fallback}, {counts['failed']:,} failed, "
        f"{counts['rejected']:,} rejected"
    )
    if counts["failed"] or counts["rejected"]:
        raise typer.Exit(1)
