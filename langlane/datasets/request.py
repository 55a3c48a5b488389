"""Which labelled messages to read."""

from dataclasses import dataclass, field
from pathlib import Path

from langlane.datasets.dataset import SEED
from langlane.errors import InputError
from langlane.intake.message_file import Columns
from langlane.languages import parse_language
from langlane.policies.labels import Label


@dataclass(frozen=True)
class DatasetRequest:
    # `sib200`, `massive` or the path of a labelled file.
    source: str
    data: Path | None = None
    labels: Path | None = None
    languages: tuple[str, ...] = ()
    columns: Columns = field(default_factory=Columns)
    split_column: str | None = None
    test_share: float = 0.3
    seed: int = SEED
    without: tuple[str, ...] = ()
    # Every row is used, and one whose label is not in `known_labels` is rejected.
    is_for_training: bool = False
    # A policy's labels, which a file takes without `labels` if they cover its names.
    known_labels: tuple[Label, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.test_share < 1:
            raise InputError(f"The test share must be between 0 and 1, not {self.test_share}.")


def requested_language(spelling: str) -> str:
    """The code of one of a request's `languages`."""
    try:
        code = parse_language(spelling)
    except InputError as error:
        raise InputError(f"--languages: {error}.") from None
    if code is None:
        raise InputError(f"--languages: {spelling!r} names no language; use a code such as 'pt'.")
    return code
