"""When a policy may not be frozen or served, and how that is said."""

from collections.abc import Sequence

from sqlalchemy import Connection

from langlane.errors import ConfigError, InputError, StaleError
from langlane.next_steps import command
from langlane.policies.policy import Policy
from langlane.reports.wording import timestamp
from langlane.storage.evidence.proposals import Proposal, State
from langlane.storage.policies import ownership, policy_log
from langlane.storage.policies.policy_log import Action
from langlane.storage.policies.store import MIN_ID_PREFIX, PolicyStore


def require_state(connection: Connection, task: str, expect: str | None) -> None:
    """`expect` is a whole state, or the start of the active policy's id."""
    if expect is None:
        return
    if len(expect) < MIN_ID_PREFIX:
        raise InputError(f"Name the expected policy by {MIN_ID_PREFIX} or more characters.")
    last = policy_log.last_switch(connection, task)
    if last is None:
        raise StaleError(f"Nothing was changed: the task {task} serves no policy yet.")
    if expect.lower() != last.state and not last.policy.startswith(expect.lower()):
        did = "rolled back to" if last.action is Action.ROLLBACK else "activated"
        raise StaleError(
            f"Nothing was changed: the task {task} is not in the state that you saw. "
            f"{last.actor} {did} policy {last.policy} at {timestamp(last.at)}. "
            "Look at it again before you decide."
        )


def require_own(connection: Connection, policies: PolicyStore, task: str, policy: Policy) -> None:
    """Tasks may share labels and lanes, but not a model that learned from one task's texts.

    Another task's proposal is refused when it is named by id, which is a slip of the task. To
    build the same policy, or to import it, is a choice.
    """
    if policies.was_taken_by_id(policy):
        owners = ownership.proposal_owners(connection, policy.id)
        if owners and task not in owners:
            show = command(owners[0], f"policy show {policy.id}")
            raise ConfigError(
                f"The policy {policy.id} is a proposal of the task {owners[0]}, not of {task}. "
                f"See `{show}`."
            )
    for model in sorted({spec.model for spec in policy.learned.values()}):
        owners = ownership.model_owners(connection, model)
        if owners and task not in owners:
            raise ConfigError(
                f"The policy {policy.id} has a model that was learned for the task {owners[0]}, "
                f"not for {task}. `{command(task, 'learn FILE')}` trains one for {task}."
            )


def require_current(task: str, proposal: Proposal, active: Policy) -> None:
    if proposal.state is State.STALE:
        raise _stale(task, proposal, str(proposal.stale_because))
    if active.id not in (proposal.base, proposal.policy):
        raise _stale(task, proposal, f"policy {active.id} was activated after it was made")


def require_not_withdrawn(connection: Connection, task: str, proposal: Proposal) -> None:
    has_served = policy_log.has_served_since_proposed(connection, task, proposal.policy)
    if proposal.state is State.STALE and not has_served:
        raise _stale(task, proposal, str(proposal.stale_because))


def refusal_to_activate(task: str, policy: Policy, objections: Sequence[str]) -> StaleError:
    show = command(task, f"policy show {policy.id}")
    force = command(task, f"policy activate {policy.id} --force")
    return StaleError(
        f"The proposal {policy.id} was not activated: {'; '.join(objections)}. "
        f"`{show}` shows how it stands. To take it anyway, run `{force}`."
    )


def _stale(task: str, proposal: Proposal, cause: str) -> StaleError:
    return StaleError(
        f"The proposal {proposal.policy} is stale: {cause}. "
        f"`{command(task, 'policy propose')}` shows what the evidence supports now."
    )
