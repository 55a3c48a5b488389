"""Reads a policy file that a person wrote, or one that was exported."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from langlane.errors import ConfigError, describe_invalid
from langlane.intake.formats.input_file import InputFile
from langlane.intake.labels_file import read_toml, take_labels
from langlane.policies.draft import Draft
from langlane.policies.policy import Policy, content_hash


def read_policy(path: Path) -> Draft | Policy:
    source = InputFile(path)
    if source.head().lstrip().startswith("{"):
        return _read_export(source)
    return _read_draft(path, read_toml(source))


def _read_export(source: InputFile) -> Policy:
    try:
        content = json.loads(source.text())
        claimed_id = content.pop("id", None)
        policy = Policy.model_validate(content)
    except ValidationError as error:
        if content_hash(content) == claimed_id:
            raise ConfigError(
                f"{source.name} was exported by a newer langlane, and this one cannot run it "
                f"({describe_invalid(error)}). Upgrade langlane."
            ) from None
        raise ConfigError(f"Bad exported policy {source.name}: {describe_invalid(error)}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"Cannot read {source.name} as JSON: {error}") from None
    if policy.id != claimed_id:
        raise ConfigError(
            f"{source.name} was edited: its content does not have the hash in its id. Export it "
            "again, or write a policy file in TOML."
        )
    return policy


def _read_draft(path: Path, written: dict[str, Any]) -> Draft:
    if not written:
        raise ConfigError(f"The policy file {path} is empty.")
    if isinstance(written.get("labels"), dict | list):
        written["labels"] = take_labels(written)
    try:
        return Draft.model_validate({"name": path.stem} | written)
    except ValidationError as error:
        raise ConfigError(f"Bad policy file {path}: {describe_invalid(error)}") from None
