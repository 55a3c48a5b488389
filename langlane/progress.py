"""How long work tells its caller where it stands."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Told how many messages are finished, and of how many.
ProgressListener = Callable[[int, int], None]
# Opens a display with a title.
ProgressDisplay = Callable[[str], AbstractContextManager[ProgressListener | None]]


def no_display(title: str) -> AbstractContextManager[None]:
    return nullcontext()
