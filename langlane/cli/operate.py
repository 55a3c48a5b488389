"""Commands that set up and run a deployment."""

import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note
from langlane.cli.logs import start_logging
from langlane.cli.proposals import note_changes
from langlane.reports.terminal import print_table

if TYPE_CHECKING:
    from langlane.client import DeploymentStatus

WATCH_S = 2


def init(
    labels: options.Labels = None,
    policy: options.PolicyName = None,
    exact: options.Exact = False,
    top: options.Top = None,
    translator: options.Translators = None,
    translations: options.Translations = None,
    if_new: Annotated[
        bool, typer.Option("--if-new", help="Keep the task's policy if it already has one.")
    ] = False,
    task: options.Task = None,
) -> None:
    """Write the settings, migrate the database, and freeze and activate a policy."""
    from langlane.settings import SETTINGS_FILE, write_settings_file

    with options.open_client(task) as client:
        client.migrate()
        before = client.active_policy()
        if before is not None and if_new:
            active = before
        else:
            active = client.init(
                labels,
                policy,
                exact=exact,
                translators=translator or (),
                translations=translations,
                top=top,
            )
        if write_settings_file():
            note(f"Wrote {SETTINGS_FILE}.")
        replaced = f", in place of {before.id}" if before and before.id != active.id else ""
        print(f"Task {client.settings.task} serves policy {active.id} ({active.name}){replaced}.")
        note_changes(client.settings.task, before, active)


def migrate() -> None:
    """Bring the database's schema up to date."""
    with options.open_client(None) as client:
        client.migrate()
    print("The schema is up to date.")


def worker(
    roles: Annotated[
        list[str],
        typer.Argument(
            metavar="ROLE...",
            help="all, router, monitor, ingest, webhooks, or a lane's queue such as direct.",
        ),
    ],
    drain: Annotated[bool, typer.Option("--drain", help="Exit when no work is left.")] = False,
    task: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run workers, for every task. A signal lets them finish the batches in hand."""
    stop = threading.Event()

    def stop_gently(*_: object) -> None:
        # A second signal interrupts the wait for those batches.
        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(name, signal.default_int_handler)
        # Setting the event here could deadlock with the interrupted wait on it.
        threading.Thread(target=stop.set).start()

    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, stop_gently)
    with options.open_client(task) as client:
        start_logging(client.settings.log_format)
        client.work(roles, drain=drain, stop=stop)


def status(
    as_json: options.Json = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Show it again every two seconds.")
    ] = False,
    task: options.Task = None,
) -> None:
    """Show message counts, and each queue's depth and latency."""
    with options.open_client(task) as client:
        while True:
            now = client.status()
            if as_json:
                print(now.model_dump_json(indent=None if watch else 2))
            else:
                if watch:
                    print("\033[H\033[2J" if sys.stdout.isatty() else "", end="")
                _print_status(now, "Redis" if client.settings.broker_url else "embedded")
            if not watch:
                return
            sys.stdout.flush()
            time.sleep(WATCH_S)


def _print_status(now: DeploymentStatus, deployment: str) -> None:
    from langlane.reports.evidence_text import hold_sentences
    from langlane.reports.status_text import queue_table

    counts, table = now.messages, queue_table(now)
    print(f"Task {now.task}, policy {now.policy or 'not set'}, {deployment}")
    print(
        f"{counts.pending:,} pending, {counts.done:,} done ({counts.fallback:,} by fallback), "
        f"{counts.failed:,} failed\n"
    )
    print_table(table.header, table.rows, numbers_from=1)
    for sentence in hold_sentences(now.task, now.audits):
        print(f"\n{sentence}")
