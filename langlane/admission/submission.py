"""Commits rows and wakes the router, for Python, the command line, HTTP and `ingest` alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from langlane.admission.rows import KeyedRow
from langlane.deployment import Deployment, Wake
from langlane.intake.message_file import ChosenColumns
from langlane.lanes.table import QUEUES
from langlane.messages import Queue, Rejection
from langlane.storage.messages.admission import Admission, Call, Scope, admit
from langlane.storage.queue.batches import Priority

# A call with more rows than this is a bulk import, which smaller calls overtake.
INTERACTIVE_ROWS = 64


class Admitted(NamedTuple):
    key: str
    admission: Admission


# What became of a row.
Fate = Admitted | Rejection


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

    def add(self, fates: Iterable[Fate], *, keep_ids: bool) -> None:
        for fate in fates:
            if isinstance(fate, Rejection):
                self.rejected.append(fate)
                continue
            self.accepted += fate.admission is Admission.NEW
            self.duplicates += fate.admission is Admission.DUPLICATE
            self.updated += fate.admission is Admission.UPDATED
            if keep_ids:
                self.ids.append(fate.key)


def submit(
    deployment: Deployment,
    wake: Wake,
    scope: Scope,
    rows: Iterable[KeyedRow | Rejection],
    *,
    keep_ids: bool = False,
    updates: bool = False,
    priority: Priority = Priority.INTERACTIVE,
) -> Receipt:
    """One call, of any size."""
    receipt, call = Receipt(), Call(scope, priority, updates, deployment.settings.max_backlog)
    for chunk, continues in _chunks(rows):
        call.continues = continues
        if continues or len(chunk) > INTERACTIVE_ROWS:
            call.priority = max(priority, Priority.BULK)
        receipt.add(commit(deployment, wake, call, chunk), keep_ids=keep_ids)
    return receipt


def commit(
    deployment: Deployment, wake: Wake, call: Call, rows: Sequence[KeyedRow | Rejection]
) -> list[Fate]:
    """One transaction. Returns each row's fate, in order."""
    good = [(row.key, row.row.message) for row in rows if isinstance(row, KeyedRow)]
    admissions: list[Admission] = []
    if good or call.is_long:
        admissions, arrivals = admit(deployment.database, call, good)
        wake(arrivals)
    in_turn = iter(admissions)
    return [row if isinstance(row, Rejection) else _fate(row, next(in_turn)) for row in rows]


def _fate(row: KeyedRow, admission: Admission) -> Fate:
    return row.conflict() if admission is Admission.CONFLICT else Admitted(row.key, admission)


def _chunks(
    rows: Iterable[KeyedRow | Rejection],
) -> Iterator[tuple[list[KeyedRow | Rejection], bool]]:
    """As much as the router takes at once, which also bounds the memory that long texts need.

    With each chunk comes whether another follows.
    """
    capacity = QUEUES[Queue.ROUTE].capacity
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
