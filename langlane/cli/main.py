"""The `langlane` command. Command modules import the rest late, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from langlane.cli import (
    care,
    feedback,
    keys,
    learn,
    lifecycle,
    messages,
    models,
    operate,
    serve,
    studies,
    translations,
    webhooks,
)
from langlane.cli.display import NoteHandler
from langlane.cli.options import new_group
from langlane.errors import HungError, LanglaneError

app = new_group("Label support tickets and moderation messages in any language.")
for command in (
    messages.classify,
    operate.init,
    messages.enqueue,
    operate.worker,
    serve.serve,
    messages.results,
    operate.status,
    messages.requeue,
    feedback.feedback,
    feedback.audits,
    learn.learn,
    studies.replay,
    studies.discover,
    studies.power,
    care.doctor,
    care.erase,
    care.set_aside,
    care.backup,
    operate.migrate,
):
    app.command()(command)
app.add_typer(lifecycle.group, name="policy")
app.add_typer(keys.group, name="keys")
app.add_typer(webhooks.group, name="webhooks")
app.add_typer(models.group, name="models")
app.add_typer(translations.group, name="translations")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"langlane {version('langlane')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    task: Annotated[str | None, typer.Option(help="The task, for any command.")] = None,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    if task is not None:
        os.environ["LANGLANE_TASK"] = task
    logging.basicConfig(format="%(message)s", handlers=[NoteHandler()])
    logging.getLogger("langlane").setLevel(logging.INFO)


def main() -> None:
    # An encoder's threads need the interpreter for a moment between batches, and their cores idle
    # while they wait for it.
    sys.setswitchinterval(0.0005)
    # A batch makes thousands of short-lived tuples, none in a cycle.
    gc.set_threshold(20_000)
    # Collecting every module at the end would take a tenth of a second.
    atexit.register(gc.freeze)
    try:
        app(prog_name="langlane")
    except Exception as error:
        if not isinstance(error, LanglaneError | OSError):
            raise
        print("error:", *str(error).split(), file=sys.stderr)
        if isinstance(error, HungError):
            # An orderly exit would wait for the model's threads.
            os._exit(2)
        sys.exit(2)
