"""Which tasks a proposal or a learned model belongs to.

That a task has stored a policy says little, since `classify` stores whichever it is given.
"""

from sqlalchemy import Connection, Text, select, type_coerce, union

from langlane.storage.schema.evidence_tables import proposals, trials
from langlane.storage.schema.tables import policies

# The policies that a task has proposed or frozen.
_TAKEN = (
    select(proposals.c.task, proposals.c.policy),
    select(policies.c.task, policies.c.id).where(policies.c.frozen_at.is_not(None)),
)


def proposal_owners(connection: Connection, policy_id: str) -> list[str]:
    """No task owns a policy that was never proposed."""
    if connection.scalar(select(proposals.c.id).filter_by(policy=policy_id).limit(1)) is None:
        return []
    taken = union(*_TAKEN).subquery()
    return sorted(connection.scalars(select(taken.c.task).where(taken.c.policy == policy_id)))


def model_owners(connection: Connection, model_id: str) -> list[str]:
    """The tasks that have tried, proposed or frozen a policy with this learned model. Where none
    has, as after `discover`, those that have stored one."""
    holds_it = type_coerce(policies.c.body, Text).contains(model_id, autoescape=True)
    used = union(*_TAKEN, select(trials.c.task, trials.c.challenger_policy)).subquery()
    users = select(used.c.task).where(used.c.policy.in_(select(policies.c.id).where(holds_it)))
    keepers = select(policies.c.task).where(holds_it)
    return sorted(set(connection.scalars(users)) or set(connection.scalars(keepers)))
