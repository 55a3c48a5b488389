"""Checks true labels against their messages, and stores them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from langlane.deployment import Deployment
from langlane.intake.feedback_file import GivenLabel
from langlane.intake.records import MAX_NAME_CHARACTERS
from langlane.messages import Rejection
from langlane.policies.labels import join_labels, split_labels
from langlane.storage.database import chunks
from langlane.storage.evidence import feedback, review
from langlane.storage.evidence.feedback import Known, LabelOrigin
from langlane.storage.evidence.trials import hold_evidence

# A reviewer's answer to an audit that nobody should be asked about again.
CANNOT_TELL = "?"
# pandas and spreadsheets write the id 101 as 101.0, or as 101,0.
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:[.,]0+)?")


@dataclass
class FeedbackReceipt:
    recorded: int = 0
    # Given before, with the same label.
    unchanged: int = 0
    rejected: list[Rejection] = field(default_factory=list)


def record_feedback(
    deployment: Deployment, rows: Iterable[GivenLabel | Rejection], origin: LabelOrigin, by: str
) -> FeedbackReceipt:
    task, policies, receipt = deployment.settings.task, deployment.policies, FeedbackReceipt()
    active = policies.active(task)
    # In a multi-label task, a message may have a row for each of its labels.
    sets: dict[int, set[str]] = defaultdict(set)
    for chunk in chunks(rows):
        given = [row for row in chunk if isinstance(row, GivenLabel)]
        rejected = [row for row in chunk if isinstance(row, Rejection)]
        labels: dict[Known, str] = {}
        with deployment.database.write() as connection:
            hold_evidence(connection, task)
            found = _look_up(connection, task, [row.id for row in given])
            for number, id_, written in given:
                if (known := found.get(id_)) is None:
                    cause = f"id: no message of task {task} has the id {_shown(id_)}"
                elif origin is LabelOrigin.AUDIT and not known.is_asked:
                    cause = f"id: {_shown(id_)} was not handed out as an audit"
                elif written == CANNOT_TELL and known.is_asked is not None:
                    review.skip(connection, known.message_id)
                    continue
                # A label that has since been retired still holds for a message of its time.
                elif label := active.label_named(written) or (
                    known.policy_id and policies.get(known.policy_id).label_named(written)
                ):
                    if active.is_multi_label:
                        sets[known.message_id].update(split_labels(label, active.labels))
                        label = join_labels(sets[known.message_id])
                    labels[known] = label
                    continue
                else:
                    cause = f"label: {_shown(written)} is not one of the task's labels"
                rejected.append(Rejection(number, cause, id_))
            recorded = feedback.record(connection, task, labels, origin, by)
        receipt.recorded += recorded
        receipt.unchanged += len(chunk) - len(rejected) - recorded
        receipt.rejected += sorted(rejected, key=lambda rejection: rejection.number)
    return receipt


def _look_up(connection: Connection, task: str, ids: list[str]) -> dict[str, Known]:
    """An id that no message has may be another spelling of a number that one has."""
    found = feedback.look_up(connection, task, ids)
    spellings = {
        id_: (number[1], f"{number[1]}.0")
        for id_ in ids
        if id_ not in found and (number := _WHOLE_NUMBER.fullmatch(id_))
    }
    if spellings:
        others = feedback.look_up(connection, task, set().union(*spellings.values()))
        for id_, (whole, decimal) in spellings.items():
            if known := others.get(whole) or others.get(decimal):
                found[id_] = known
    return found


def _shown(value: str) -> str:
    # A long value is message text, from a wrong column.
    return repr(value) if len(value) <= MAX_NAME_CHARACTERS else "(a long text)"
