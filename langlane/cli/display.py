"""Notes, JSON and progress for the terminal."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import typer

from langlane.bars import bar
from langlane.reports.terminal import printable

# Short jobs finish before a bar would be worth drawing.
PROGRESS_DELAY_S = 1.0
PROGRESS_LINE_S = 15.0


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class NoteHandler(logging.Handler):
    """Looks up stderr for each line, since a progress bar replaces it to print above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            print(self.format(record), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def report_rejections(rejections: Sequence[object]) -> None:
    """Name each rejected row, and exit with 1 if there is any."""
    for rejection in rejections:
        note(f"rejected {rejection}")
    if rejections:
        raise typer.Exit(1)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    on_terminal = sys.stderr.isatty()
    quiet_until = time.monotonic() + (PROGRESS_DELAY_S if on_terminal else PROGRESS_LINE_S)
    show = None

    def update(done: int, total: int) -> None:
        nonlocal show, quiet_until
        if time.monotonic() < quiet_until:
            return
        if not on_terminal:
            quiet_until = time.monotonic() + PROGRESS_LINE_S
            note(f"{title}: {done:,} of {total:,}")
            return
        show = show or stack.enter_context(bar(title))
        show(done / max(total, 1), f"{done:,} of {total:,}")

    with ExitStack() as stack:
        yield update
