"""Deletes the learned models that a task no longer serves."""

from itertools import filterfalse

from sqlalchemy import Connection, delete, select, update

from langlane.messages import Lane
from langlane.storage.database import Database
from langlane.storage.evidence import proposals, trials
from langlane.storage.policies import ownership, policy_log
from langlane.storage.policies.store import PolicyStore
from langlane.storage.queue.batches import Batch, Priority
from langlane.storage.schema.evidence_tables import learned_models
from langlane.storage.schema.tables import batches, tasks


def erase_old_models(database: Database, policies: PolicyStore, task: str) -> int:
    """Their trials close, and rollbacks pass over their policies. Returns how many."""
    stored = {
        spec.model for each in policies.of_task(task) for spec in each.policy.learned.values()
    }
    with database.write() as connection:
        trials.hold_evidence(connection, task)
        own = {model for model in stored if ownership.model_owners(connection, model) == [task]}
        in_use = (
            policies.get(each).served_learned_models for each in _policies_in_use(connection, task)
        )
        old = own.difference(*in_use)

        def needs_one(policy_id: str) -> bool:
            return not old.isdisjoint(policies.get(policy_id).served_learned_models)

        tried = [
            trial
            for trial in trials.open_trials(connection, task)
            if trial.challenger_lane is Lane.LEARNED
            and policies.get(trial.challenger_policy).learned[trial.language].model in old
        ]
        trials.close(connection, tried)
        if (proposal := proposals.latest(connection, task)) and needs_one(proposal.policy):
            proposals.withdraw(connection, task, "its learned model was erased")
        history = list(filterfalse(needs_one, policy_log.served_before(connection, task)))
        connection.execute(update(tasks).filter_by(name=task).values(history=history))
        gone = delete(learned_models).where(learned_models.c.id.in_(old))
        return connection.execute(gone).rowcount


def _policies_in_use(connection: Connection, task: str) -> set[str]:
    """The active ones, and those to which a pending message is pinned."""
    in_use = set(connection.scalars(select(tasks.c.active_policy)))
    pending = select(batches).where(batches.c.task == task, batches.c.priority < Priority.SHADOW)
    for row in connection.execute(pending):
        pinned = (entry.route.policy_id for entry in Batch.from_row(row).entries)
        in_use.update(filter(None, pinned))
    return in_use
