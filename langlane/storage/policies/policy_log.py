"""Changes which policy a task serves, and records who did what and when."""

import secrets
from enum import StrEnum

from pydantic import BaseModel
from sqlalchemy import Connection, func, insert, select, update

from langlane.lanes.ways import way_id
from langlane.policies.policy import Policy
from langlane.storage.database import Now
from langlane.storage.evidence import proposals, trials
from langlane.storage.policies.store import PolicyStore
from langlane.storage.schema.tables import policies, policy_log, tasks


class Action(StrEnum):
    PROPOSE = "propose"
    DISMISS = "dismiss"
    FREEZE = "freeze"
    ACTIVATE = "activate"
    ROLLBACK = "rollback"
    ALARM = "alarm"


class LogEntry(BaseModel):
    at: float
    actor: str
    action: Action
    policy: str
    note: str


class Switch(LogEntry):
    """An activation or a rollback."""

    id: int

    @property
    def state(self) -> str:
        """Unlike the policy's id, it never comes back: after A, B and A, a rollback leads to B."""
        return f"{self.policy}@{self.id}"


_IS_SWITCH = policy_log.c.action.in_([Action.ACTIVATE, Action.ROLLBACK])


def log(
    connection: Connection, task: str, actor: str, action: Action, policy_id: str, note: str = ""
) -> None:
    entry = {"actor": actor, "action": action, "policy": policy_id, "note": note}
    connection.execute(insert(policy_log).values(task=task, at=Now(), **entry))


def read_log(connection: Connection, task: str, limit: int) -> list[LogEntry]:
    """The latest entries, oldest first."""
    query = select(policy_log).filter_by(task=task).order_by(policy_log.c.id.desc()).limit(limit)
    return [LogEntry.model_validate(row._asdict()) for row in connection.execute(query)][::-1]


def last_switch(connection: Connection, task: str) -> Switch | None:
    query = select(policy_log).filter_by(task=task).where(_IS_SWITCH)
    row = connection.execute(query.order_by(policy_log.c.id.desc()).limit(1)).first()
    return None if row is None else Switch.model_validate(row._asdict())


def has_served_since_proposed(connection: Connection, task: str, policy_id: str) -> bool:
    last = select(func.max(policy_log.c.id)).filter_by(task=task, policy=policy_id)
    switched = connection.scalar(last.where(_IS_SWITCH)) or 0
    proposed = connection.scalar(last.filter_by(action=Action.PROPOSE)) or 0
    return bool(switched > proposed)


def mark_frozen(connection: Connection, task: str, policy: Policy, actor: str) -> None:
    connection.execute(update(policies).filter_by(task=task, id=policy.id).values(frozen_at=Now()))
    log(connection, task, actor, Action.FREEZE, policy.id, policy.name)


def served_before(connection: Connection, task: str) -> list[str]:
    """What each rollback would return to, the next one last."""
    return list(connection.scalar(select(tasks.c.history).filter_by(name=task)) or ())


def switch(
    connection: Connection,
    store: PolicyStore,
    task: str,
    policy: Policy,
    actor: str,
    action: Action,
    despite: str = "",
) -> None:
    """Needs `hold_evidence`. Routers read the active policy for each batch, so none restarts."""
    row = connection.execute(select(tasks).filter_by(name=task)).first()
    if row is None:
        new = {"active_policy": policy.id, "history": [], "audit_key": secrets.token_hex(16)}
        connection.execute(insert(tasks).values(name=task, **new))
    elif row.active_policy == policy.id:
        return
    else:
        history = (
            row.history[:-1] if action is Action.ROLLBACK else [*row.history, row.active_policy]
        )
        changes = {"active_policy": policy.id, "replaced_policy": row.active_policy}
        connection.execute(update(tasks).filter_by(name=task).values(history=history, **changes))
    note = f"in place of {row.active_policy}" if row else ""
    if despite:
        note += f", although {despite}"
    log(connection, task, actor, action, policy.id, note)
    proposals.withdraw(connection, task, f"policy {policy.id} was activated after it was made")
    outdated = [
        trial
        for trial in trials.open_trials(connection, task)
        if trial.serving_way != way_id(policy, trial.language)
        or not policy.can_adopt(store.get(trial.challenger_policy))
    ]
    trials.close(connection, outdated)
