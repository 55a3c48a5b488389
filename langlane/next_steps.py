"""Commands that are printed for a person to run next.

Each names its task, even `default`: the shell that runs it may have another in LANGLANE_TASK, and
the folder another in langlane.toml.
"""

import re

# These act on the whole deployment, and have no --task.
_OF_NO_TASK = ("backup", "keys", "migrate", "power", "translations")
QUOTED_COMMAND = re.compile(r"`langlane ([^`]+)`")


def command(task: str, arguments: str) -> str:
    if arguments.startswith(_OF_NO_TASK) or "--task" in arguments.split():
        return f"langlane {arguments}"
    return f"langlane {arguments} --task {task}"


def naming_task(task: str, text: str) -> str:
    """Completes the commands that a text quotes, for writers that do not know the task."""
    return QUOTED_COMMAND.sub(lambda quoted: f"`{command(task, quoted[1])}`", text)
