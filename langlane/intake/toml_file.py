"""TOML files that people write."""

import tomllib
from pathlib import Path
from typing import Any

from langlane.errors import InputError, first_line
from langlane.intake.formats.input_file import InputFile


def read_toml(path: str | Path) -> dict[str, Any]:
    return parse_toml(InputFile(path))


def parse_toml(source: InputFile) -> dict[str, Any]:
    try:
        return tomllib.loads(source.text())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid TOML: {first_line(error)}.") from None
