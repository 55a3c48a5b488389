"""Policies: judge a proposal, then freeze, activate or roll back.

A button leads to a page that shows the change, and only that page's form makes it. Both name the
state that the person saw, and are refused once it has passed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response

from langlane.client import Proposal, State
from langlane.policies.policy import Policy
from langlane.reports.document import Table
from langlane.reports.evidence_text import case_tables, diff_table
from langlane.reports.wording import timestamp
from langlane.web.pages.visitor import Admin, Observer, Visitor

router = APIRouter()

Step = Literal["freeze", "activate", "rollback"]
_ID, _STATE = "^[0-9a-f]{16}$", "^[0-9a-f]{16}@[0-9]{1,19}$"
ShownPolicy = Annotated[str, Form(pattern=_ID)]
ShownState = Annotated[str, Form(pattern=_STATE)]
_LISTED = 10


@dataclass(frozen=True)
class Replacement:
    """A policy as it would replace the active one."""

    policy: Policy
    diff: Table
    evidence: Sequence[Table]
    objections: Sequence[str]


@router.get("/policies")
def policies(visitor: Observer) -> Response:
    client, lifecycle = visitor.client, visitor.client.lifecycle()
    # Read first, so that a switch while the page is drawn makes its buttons stale.
    state = lifecycle.state()
    active, proposal, proposed = client.serving_policy(), lifecycle.proposal(), None
    if proposal is not None and proposal.state is State.OPEN:
        proposed = _candidate(visitor, active, client.stored_policy(proposal.policy), proposal)
    idle = [each for each in lifecycle.frozen_policies() if not each.active]
    frozen = [
        (_candidate(visitor, active, each.policy, lifecycle.proposal(each.policy)), each.frozen_at)
        for each in idle[:_LISTED]
    ]
    entries = lifecycle.log(5 * _LISTED)[::-1]
    log = [[timestamp(e.at), e.actor, e.action, e.policy, e.note] for e in entries]
    return visitor.see(
        "policies.html",
        state=state,
        active=active,
        proposal=proposal,
        proposed=proposed,
        frozen=frozen,
        earlier=lifecycle.served_before()[-1:],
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
    active = visitor.client.serving_policy()
    lifecycle.require_state(state)
    if step == "rollback":
        target, proposal = lifecycle.rollback_target(), None
    else:
        target = visitor.client.stored_policy(policy)
        lifecycle.catch_up_for(target)
        proposal = lifecycle.proposal(target)
    if step == "freeze" and (proposal is None or proposal.state is not State.OPEN):
        raise HTTPException(409, f"Nothing was changed: the proposal {policy} is no longer open.")
    candidate = _candidate(visitor, active, target, proposal)
    return visitor.see("confirm.html", step=step, state=state, active=active, candidate=candidate)


@router.post("/policies/freeze")
def freeze(visitor: Admin, policy: ShownPolicy, state: ShownState) -> Response:
    visitor.client.lifecycle(visitor.key.name).freeze(
        visitor.client.stored_policy(policy), expect=state
    )
    return visitor.go_to("/policies")


@router.post("/policies/activate")
def activate(
    visitor: Admin,
    policy: ShownPolicy,
    state: ShownState,
    force: Annotated[bool, Form()] = False,
) -> Response:
    lifecycle = visitor.client.lifecycle(visitor.key.name)
    lifecycle.activate(visitor.client.stored_policy(policy), expect=state, force=force)
    return visitor.go_to("/policies")


@router.post("/policies/rollback")
def rollback(visitor: Admin, policy: ShownPolicy, state: ShownState) -> Response:
    visitor.client.lifecycle(visitor.key.name).rollback(expect=state, to=policy)
    return visitor.go_to("/policies")


def _candidate(
    visitor: Visitor, active: Policy, policy: Policy, proposal: Proposal | None
) -> Replacement:
    # The gain that a policy once promised over its base says nothing of a return to it.
    is_judged = proposal is not None and (proposal.is_waiting or proposal.objections)
    return Replacement(
        policy=policy,
        diff=diff_table(active, policy),
        evidence=case_tables(visitor.task, proposal.case) if proposal and is_judged else [],
        objections=proposal.objections if proposal else [],
    )
