"""Policies: judge a proposal, then freeze, activate or roll back.

A button leads to a page that shows the change, and only that page's form makes it. Both name the
state that the person saw, and are refused once it has passed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response

from langlane.errors import StaleError
from langlane.policies.policy import Policy
from langlane.reports.document import Table
from langlane.reports.evidence_text import case_tables, diff_table
from langlane.reports.wording import timestamp
from langlane.statistics.case import Proposal, State
from langlane.storage.policies import policy_log
from langlane.web.pages.visitor import Admin, Observer, Visitor

router = APIRouter()

Step = Literal["freeze", "activate", "rollback"]
_ID, _STATE = "^[0-9a-f]{16}$", "^[0-9a-f]{16}@[0-9]{1,19}$"
ShownPolicy = Annotated[str, Form(pattern=_ID)]
ShownState = Annotated[str, Form(pattern=_STATE)]
_LISTED = 10


@dataclass(frozen=True)
class Candidate:
    """A policy as it would replace the active one."""

    policy: Policy
    diff: Table
    evidence: Sequence[Table]
    objections: Sequence[str]


@router.get("/policies")
def policies(visitor: Observer) -> Response:
    store, lifecycle = visitor.client.deployment.policies, visitor.client.lifecycle()
    # Read first, so that a switch while the page is drawn makes its buttons stale.
    state = lifecycle.state()
    active, proposal, proposed = store.active(visitor.task), lifecycle.proposal(), None
    if proposal is not None and proposal.state is State.OPEN:
        proposed = _candidate(visitor, active, store.get(proposal.policy), proposal)
    idle = [each for each in lifecycle.frozen_policies() if not each.active]
    frozen = [
        (_candidate(visitor, active, each.policy, lifecycle.proposal(each.policy)), each.frozen_at)
        for each in idle[:_LISTED]
    ]
    with visitor.server.database.read() as connection:
        earlier = policy_log.served_before(connection, visitor.task)[-1:]
        entries = policy_log.read_log(connection, visitor.task, 5 * _LISTED)[::-1]
    log = [[timestamp(e.at), e.actor, e.action, e.policy, e.note] for e in entries]
    return visitor.see(
        "policies.html",
        state=state,
        active=active,
        proposal=proposal,
        proposed=proposed,
        frozen=frozen,
        earlier=earlier,
        log=Table("Log", ["when", "who", "what", "policy", "note"], log, 5),
    )


@router.get("/policies/{step}")
def confirm(
    visitor: Admin,
    step: Step,
    policy: Annotated[str, Query(pattern=_ID)],
    state: Annotated[str, Query(pattern=_STATE)],
) -> Response:
    lifecycle = visitor.client.lifecycle()
    active = visitor.client.deployment.policies.active(visitor.task)
    with _unless_stale():
        lifecycle.require_state(state)
    if step == "rollback":
        target, proposal = lifecycle.rollback_target(), None
    else:
        target = _stored(visitor, policy)
        lifecycle.catch_up_for(target)
        proposal = lifecycle.proposal(target)
    if step == "freeze" and (proposal is None or proposal.state is not State.OPEN):
        raise HTTPException(409, f"Nothing was changed: the proposal {policy} is no longer open.")
    candidate = _candidate(visitor, active, target, proposal)
    return visitor.see("confirm.html", step=step, state=state, active=active, candidate=candidate)


@router.post("/policies/freeze")
def freeze(visitor: Admin, policy: ShownPolicy, state: ShownState) -> Response:
    with _unless_stale():
        visitor.client.lifecycle(visitor.key.name).freeze(_stored(visitor, policy), expect=state)
    return visitor.go_to("/policies")


@router.post("/policies/activate")
def activate(
    visitor: Admin,
    policy: ShownPolicy,
    state: ShownState,
    force: Annotated[bool, Form()] = False,
) -> Response:
    lifecycle = visitor.client.lifecycle(visitor.key.name)
    with _unless_stale():
        lifecycle.activate(_stored(visitor, policy), expect=state, force=force)
    return visitor.go_to("/policies")


@router.post("/policies/rollback")
def rollback(visitor: Admin, policy: ShownPolicy, state: ShownState) -> Response:
    with _unless_stale():
        visitor.client.lifecycle(visitor.key.name).rollback(expect=state, to=policy)
    return visitor.go_to("/policies")


def _candidate(
    visitor: Visitor, active: Policy, policy: Policy, proposal: Proposal | None
) -> Candidate:
    # The gain that a policy once promised over its base says nothing of a return to it.
    is_judged = proposal is not None and (proposal.is_waiting or proposal.objections)
    return Candidate(
        policy=policy,
        diff=diff_table(active, policy),
        evidence=case_tables(visitor.task, proposal.case) if proposal and is_judged else [],
        objections=proposal.objections if proposal else [],
    )


def _stored(visitor: Visitor, policy_id: str) -> Policy:
    if (policy := visitor.client.deployment.policies.find(policy_id, visitor.task)) is None:
        raise HTTPException(404, f"The task {visitor.task} has no policy with that id.")
    return policy


@contextmanager
def _unless_stale() -> Iterator[None]:
    try:
        yield
    except StaleError as error:
        raise HTTPException(409, str(error)) from None
