"""A task's proposals, of which at most one is open. Changes need `hold_evidence`."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, insert, select, update

from langlane.statistics.case import Case
from langlane.storage.database import Now
from langlane.storage.schema.evidence_tables import proposals, trials


class State(StrEnum):
    OPEN = "open"
    STALE = "stale"
    FROZEN = "frozen"


class Proposal(BaseModel):
    id: int
    state: State
    stale_because: str | None
    made_at: float
    made_by: str
    policy: str
    # The active policy when it was made.
    base: str
    case: Case
    # Whether it has been activated, which makes it one of the task's earlier policies.
    has_served: bool = False
    # What speaks against activating it today.
    objections: list[str] = []

    @property
    def is_waiting(self) -> bool:
        return self.state is not State.STALE and not self.has_served


def latest(connection: Connection, task: str, policy_id: str | None = None) -> Proposal | None:
    of_policy = [proposals.c.policy == policy_id] if policy_id else []
    return next(iter(_newest_first(connection, task, *of_policy, limit=1)), None)


def deciding(connection: Connection, task: str, policy_id: str) -> Proposal | None:
    """The proposal that an activation of the policy would carry out."""
    its_own = (proposals.c.policy == policy_id, proposals.c.state != State.STALE)
    return next(iter(_newest_first(connection, task, *its_own, limit=1)), None)


def made_since(connection: Connection, task: str, since: float) -> list[Proposal]:
    return _newest_first(connection, task, proposals.c.made_at >= since)


def _newest_first(
    connection: Connection, task: str, *conditions: Any, limit: int | None = None
) -> list[Proposal]:
    query = select(proposals).filter_by(task=task).where(*conditions)
    rows = connection.execute(query.order_by(proposals.c.id.desc()).limit(limit))
    return [Proposal.model_validate(row._asdict()) for row in rows]


def add(connection: Connection, task: str, policy_id: str, base: str, case: Case, by: str) -> None:
    withdraw(connection, task, "a newer proposal took its place")
    made = {
        "state": State.OPEN,
        "made_at": Now(),
        "made_by": by,
        "case": case.model_dump(mode="json"),
    }
    connection.execute(insert(proposals).values(task=task, policy=policy_id, base=base, **made))


def refresh(connection: Connection, proposal: Proposal, case: Case) -> None:
    change = update(proposals).filter_by(id=proposal.id)
    connection.execute(change.values(case=case.model_dump(mode="json")))


def mark_frozen(connection: Connection, proposal: Proposal) -> None:
    connection.execute(update(proposals).filter_by(id=proposal.id).values(state=State.FROZEN))


def object_to_frozen(connection: Connection, task: str, because: str, resting_on: int) -> None:
    """Note a cause against the frozen proposals that rest on a trial. They stay frozen."""
    unopposed = (proposals.c.state == State.FROZEN, proposals.c.stale_because.is_(None))
    for proposal in _newest_first(connection, task, *unopposed):
        if any(change.trial.id == resting_on for change in proposal.case.changes):
            connection.execute(
                update(proposals).filter_by(id=proposal.id).values(stale_because=because)
            )


def withdraw(
    connection: Connection, task: str, because: str, resting_on: Collection[int] | None = None
) -> None:
    """Make the open proposal stale, or only one that rests on any of some trials."""
    proposal = latest(connection, task)
    if proposal is None or proposal.state is not State.OPEN:
        return
    if resting_on is None or any(change.trial.id in resting_on for change in proposal.case.changes):
        stale = {"state": State.STALE, "stale_because": because}
        connection.execute(update(proposals).filter_by(id=proposal.id).values(stale))
        # The monitor proposes anew what the evidence still supports.
        connection.execute(update(trials).filter_by(task=task, closed_at=None).values(weighed_at=0))
