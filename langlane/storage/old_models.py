"""Deletes the learned models that a task no longer serves."""

from sqlalchemy import Connection, delete, select

from langlane.policies.policy import Policy
from langlane.storage import proposals, trials
from langlane.storage.batches import Batch, Priority
from langlane.storage.database import Database
from langlane.storage.evidence_tables import learned_models
from langlane.storage.policies import PolicyStore
from langlane.storage.tables import batches, tasks


def erase_old_models(database: Database, policies: PolicyStore, task: str) -> int:
    """Their trials close, and their policies can no longer be activated. Returns how many."""
    stored = set[str]().union(*(_models_of(each.policy) for each in policies.of_task(task)))
    with database.write() as connection:
        trials.hold_evidence(connection, task)
        needed = (_models_of(policies.get(each)) for each in _policies_in_use(connection, task))
        old = stored.difference(*needed)
        running = trials.open_trials(connection, task)
        trials.close(
            connection,
            [each for each in running if old & _models_of(policies.get(each.challenger_policy))],
        )
        proposal = proposals.latest(connection, task)
        if proposal is not None and old & _models_of(policies.get(proposal.policy)):
            proposals.withdraw(connection, task, "its learned model was erased")
        return connection.execute(
            delete(learned_models).where(learned_models.c.id.in_(old))
        ).rowcount


def _models_of(policy: Policy) -> set[str]:
    return {spec.model for spec in policy.learned.values()}


def _policies_in_use(connection: Connection, task: str) -> set[str]:
    """The active ones, and those to which a pending message is pinned."""
    in_use = set(connection.scalars(select(tasks.c.active_policy)))
    pending = select(batches).where(batches.c.task == task, batches.c.priority < Priority.SHADOW)
    for row in connection.execute(pending):
        pinned = (entry.route.policy_id for entry in Batch.from_row(row).entries)
        in_use.update(filter(None, pinned))
    return in_use
