"""Converts a model in a child process, which takes torch and its memory with it when it ends."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from langlane.bars import bar
from langlane.errors import ModelUnavailableError, first_line


def run_converter(
    model: str, form: str, command: Sequence[str | Path], variables: Mapping[str, str]
) -> None:
    """`command` is a module and its arguments. The module does its work in `as_converter`."""
    print(f"Converting {model} to {form}. This happens once.", file=sys.stderr)
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            # -P keeps the user's own files, in the working directory, from being imported.
            [sys.executable, "-P", "-m", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, **variables},
        ) as child,
        bar("Converting") as show,
    ):
        for share_done in child.stdout or ():
            show(float(share_done), "")
        if child.wait():
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            if child.returncode < 0 or not cause:
                cause = "the converter was killed. Check the free memory."
            raise ModelUnavailableError(f"{model} could not be converted: {cause}")


@contextmanager
def as_converter() -> Iterator[None]:
    """Keeps the child's output for `report_progress`, and makes a failure its last line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        sys.exit(first_line(error))
    report_progress(1)


def report_progress(share_done: float) -> None:
    # This fails once the parent has gone, and so ends a conversion that nobody waits for.
    print(share_done, file=sys.__stdout__, flush=True)
