"""Progress bars on a terminal. They share one display, since two would draw over each other."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_changing = threading.Lock()


@contextmanager
def bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Takes the share that is done, and the same in words. Nothing is drawn into a log."""
    if not sys.stderr.isatty():
        yield lambda share, amount: None
        return
    with _changing:
        display = _display()
        task = display.add_task(title, total=1, amount="")
        display.start()
    try:
        yield lambda share, amount: display.update(task, completed=share, amount=amount)
    finally:
        with _changing:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


@cache
def _display() -> Progress:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    return Progress(
        *Progress.get_default_columns(),
        TextColumn("{task.fields[amount]}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
