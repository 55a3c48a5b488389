"""Failures that a user can act on. Each message is one line that names the cause."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LanglaneError(Exception):
    """Nothing could be run. The command line prints the message and exits with 2."""


class InputError(LanglaneError):
    """A file, column, label set or value cannot be used."""


class NotFoundError(InputError):
    """No such task, message or webhook."""


class ConfigError(LanglaneError):
    """The settings or a policy cannot be used."""


class StaleError(ConfigError):
    """A change was asked for in a state that has passed. Nothing was changed."""


class ServerError(LanglaneError):
    """The database or the broker cannot be reached."""


class BacklogError(LanglaneError):
    """Too many messages wait already. The same call will work later."""


class ErasureError(LanglaneError):
    """Messages have left the tables, but their text is still in the database's files."""


class HungError(LanglaneError):
    """A model has not come back from a batch. Only ending the process gets rid of it."""


class ModelUnavailableError(LanglaneError):
    """A model cannot be downloaded, converted or run on this machine."""


def describe_invalid(error: ValidationError) -> str:
    """One line for a failed validation. It never quotes the input, which may be message text."""
    problems = []
    for problem in error.errors(include_input=False):
        place = ".".join(str(part) for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "unknown name"
        problems.append(f"{place}: {cause}" if place else cause)
    return "; ".join(problems)


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    lines = str(error).strip().splitlines()
    return lines[0].strip() if lines else type(error).__name__
