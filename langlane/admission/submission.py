"""Gives rows their ids, commits them and wakes the router."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from langlane.admission.given_languages import warn_of_other_languages
from langlane.deployment import Deployment
from langlane.intake.message_file import ChosenColumns, MessageFile, parse_messages
from langlane.messages import Message, Queue, Rejection, Row
from langlane.queues.channels import wake
from langlane.storage.messages.admission import Admission, Call, Scope, admit
from langlane.storage.queue.batches import CAPACITY, Priority

if TYPE_CHECKING:
    from langlane.queues.broker import Broker

MessageSource = Path | MessageFile | Iterable[str | Mapping[str, Any] | Message]

# A call with more rows than this is a bulk import, which smaller calls overtake.
INTERACTIVE_ROWS = 64

logger = logging.getLogger(__name__)


class KeyedRow(NamedTuple):
    key: str
    row: Row

    def conflict(self) -> Rejection:
        cause = f"the id {self.key!r} was already sent with another text"
        return Rejection(self.row.number, cause, self.key, self.row.message.input)


class Source:
    """A file or a caller's list, as rows."""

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


@dataclass
class Receipt:
    accepted: int = 0
    # Sent before with the same id and text.
    duplicates: int = 0
    updated: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    # Of the accepted and the duplicates, in order. Left empty for a file, which may be huge.
    ids: list[str] = field(default_factory=list)
    # For a file, which of its columns were taken.
    columns: ChosenColumns | None = None


def submit(
    deployment: Deployment,
    broker: "Broker | None",
    scope: Scope,
    rows: Iterable[KeyedRow | Rejection],
    *,
    keep_ids: bool = False,
    updates: bool = False,
    priority: Priority = Priority.INTERACTIVE,
) -> Receipt:
    database = deployment.database
    receipt, call = Receipt(), Call(scope, priority, updates, deployment.settings.max_backlog)
    for chunk, call.continues in _chunks(rows):
        if call.continues or len(chunk) > INTERACTIVE_ROWS:
            call.priority = max(priority, Priority.BULK)
        good = [row for row in chunk if isinstance(row, KeyedRow)]
        rejected = [row for row in chunk if isinstance(row, Rejection)]
        if good or call.is_long:
            messages = [(key, row.message) for key, row in good]
            admissions, arrivals = admit(database, call, messages)
            wake(broker, arrivals)
            receipt.accepted += admissions.count(Admission.NEW)
            receipt.updated += admissions.count(Admission.UPDATED)
            receipt.duplicates += admissions.count(Admission.DUPLICATE)
            for keyed, admission in zip(good, admissions, strict=True):
                if admission is Admission.CONFLICT:
                    rejected.append(keyed.conflict())
                elif keep_ids:
                    receipt.ids.append(keyed.key)
        receipt.rejected += sorted(rejected, key=lambda rejection: rejection.number)
    return receipt


def _chunks(
    rows: Iterable[KeyedRow | Rejection],
) -> Iterator[tuple[list[KeyedRow | Rejection], bool]]:
    """As much as the router takes at once, which also bounds the memory that long texts need.

    With each chunk comes whether another follows.
    """
    capacity = CAPACITY[Queue.ROUTE]
    chunk: list[KeyedRow | Rejection] = []
    characters = 0
    for row in rows:
        if len(chunk) == capacity.messages or characters >= capacity.characters:
            yield chunk, True
            chunk, characters = [], 0
        chunk.append(row)
        if isinstance(row, KeyedRow):
            characters += max(len(row.row.message.text), len(str(row.row.message.input)))
    if chunk:
        yield chunk, False
