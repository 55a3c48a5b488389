"""A caller's messages as rows, each with the id that it will be stored under."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from langlane.intake.message_file import MessageFile, parse_messages
from langlane.messages import Message, Rejection, Row
from langlane.router.given_languages import warn_of_other_languages

MessageSource = Path | MessageFile | Iterable[str | Mapping[str, Any] | Message]

logger = logging.getLogger(__name__)


class KeyedRow(NamedTuple):
    key: str
    row: Row

    def conflict(self) -> Rejection:
        cause = f"the id {self.key!r} was already sent with another text"
        return Rejection(self.row.number, cause, self.key, self.row.message.input)


class GivenRows:
    """A file, or a list."""

    def __init__(self, messages: MessageSource, *, reread: bool = False) -> None:
        if isinstance(messages, str | Mapping | Message):
            messages = [messages]
        self.file = MessageFile(messages) if isinstance(messages, Path) else None
        if isinstance(messages, MessageFile):
            self.file = messages
        self._rows: Iterable[Row | Rejection]
        if self.file is not None:
            self._rows = self.file
        else:
            rows = parse_messages(messages)  # type: ignore[arg-type]
            self._rows = list(rows) if reread else rows
        self._fingerprint: str | None = None

    def fingerprint(self) -> str:
        """The same for the same file, so that resending it is safe. Each list is new."""
        if self._fingerprint is None:
            self._fingerprint = self.file.fingerprint() if self.file else uuid.uuid4().hex
        return self._fingerprint[:16]

    def announce(self, cache_dir: Path) -> None:
        """Say how a file is read. Called once it is known that the work can start."""
        if self.file is not None:
            logger.info("%s", self.file.describe_columns())
            warn_of_other_languages(self.file, cache_dir)

    def keyed(self, prefix: str | None = None) -> Iterator[KeyedRow | Rejection]:
        rows = self.file.with_positions() if self.file else enumerate(self._rows, start=1)
        for position, row in rows:
            if isinstance(row, Rejection):
                yield row
            else:
                yield KeyedRow(row.message.id or f"{prefix or self.fingerprint()}-{position}", row)
