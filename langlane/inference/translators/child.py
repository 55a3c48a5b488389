"""Tries something in a child process, since a fault in native code ends the process that has it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from langlane.errors import first_line


def problem_in_child(command: Sequence[str | Path], timeout_s: float | None = None) -> str | None:
    """What went wrong, if anything. `command` is a module that calls `as_child`, and arguments."""
    try:
        child = subprocess.run(
            # -P keeps the user's own files, in the working directory, from being imported.
            [sys.executable, "-P", "-m", *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        return f"CTranslate2 gave no answer in {timeout_s} s"
    if not child.returncode:
        return None
    said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].strip(" .")
    if child.returncode < 0:
        crash = f"CTranslate2 crashed ({signal.strsignal(-child.returncode)})"
        return f"{crash}: {said}" if said else crash
    return said or f"CTranslate2 ended with status {child.returncode}"


def as_child(attempt: Callable[[], None]) -> None:
    """Runs `attempt` as a worker would, and makes a failure the last line of the output."""
    # A worker has no torch loaded, whose own CUDA libraries could hide that one is missing.
    sys.modules["torch"] = None  # type: ignore[assignment]
    status = 0
    try:
        attempt()
    # The libraries share no error class, and tokenizers raises Exception itself.
    except Exception as error:
        print(first_line(error), file=sys.stderr, flush=True)
        status = 1
    # CUDA can crash while the interpreter shuts down, which says nothing of the attempt.
    os._exit(status)
