"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.errors import InputError, LanglaneError
from langlane.next_steps import naming_task

if TYPE_CHECKING:
    from langlane.client import Client
    from langlane.intake.message_file import MessageFile

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, xlsx, JSON, .eml, mbox or plain lines, gzipped or not. - reads stdin.",
    ),
]
Task = Annotated[str | None, typer.Option("--task", help="The task. Default: `default`.")]
Labels = Annotated[
    Path | None,
    typer.Option(
        "--labels",
        help="TOML with a [labels] table, a CSV, xlsx or JSON table, or one name on each line.",
    ),
]
PolicyName = Annotated[
    str | None, typer.Option("--policy", help="R0 to R3, starting, a policy file or a policy's id.")
]
Exact = Annotated[bool, typer.Option("--exact", help="Use fp32 models: slower, the reference.")]
Top = Annotated[
    str | None,
    typer.Option("--top", metavar="N|all", help="How many labels a result lists. Default: 3."),
]
Translators = Annotated[
    list[str] | None,
    typer.Option("--translator", help="A model in place of the default list. Repeat, best first."),
]
Translations = Annotated[
    Path | None,
    typer.Option("--translations", help="A file of existing translations, in place of live ones."),
]
TextColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--text-column",
        help="The text's column, or a path such as source.body. Repeat to join some.",
    ),
]
IdColumn = Annotated[
    str | None, typer.Option("--id-column", help="The id's column or path, or none.")
]
LanguageColumn = Annotated[
    str | None,
    typer.Option("--language-column", help="The language's column or path, or none to detect it."),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label-column", help="The true label's column or path.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write to a .csv, .tsv, .xlsx, .jsonl or .json file."),
]
By = Annotated[str | None, typer.Option("--by", help="Your name, for the log. Default: the user.")]
Languages = Annotated[str, typer.Option("--languages", help="Only these, such as de,sw,te.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def new_group(purpose: str) -> typer.Typer:
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # Rich tracebacks show local variables, which hold message text.
        pretty_exceptions_enable=False,
    )


def listed(written: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in written.split(",") if part.strip())


def assigned(written: str, option: str) -> dict[str, str]:
    """Reads `a=b,c=d`."""
    parts = [[side.strip() for side in part.split("=")] for part in listed(written)]
    if not all(len(sides) == 2 and all(sides) for sides in parts):
        raise InputError(f"{option} takes pairs such as a=b,c=d, not {written!r}.")
    return {sides[0]: sides[1] for sides in parts}


@contextmanager
def open_client(task: str | None) -> Iterator[Client]:
    """A command that an error suggests is made to name the client's task."""
    from langlane.client import Client

    with Client(task) as client:
        try:
            yield client
        except LanglaneError as error:
            error.args = (naming_task(client.settings.task, str(error)),)
            raise


def open_messages(
    file: str, text: list[str] | None, id_: str | None, language: str | None, label: str | None
) -> MessageFile:
    from langlane.intake.message_file import Columns, MessageFile

    return MessageFile(file, Columns(tuple(text or ()), id_, language, label))
