"""Status, policies, metrics and webhooks."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from langlane.client import DeploymentStatus, Proposal, Right, WebhookState
from langlane.policies.policy import Policy
from langlane.statistics.holds import AuditHolds
from langlane.statistics.standing import Standing
from langlane.web.api.access import Admin, Observer
from langlane.web.guard import require

router = APIRouter(tags=["operations"])


class PolicySummary(BaseModel):
    id: str
    name: str
    active: bool
    frozen_at: float | None


class Policies(BaseModel):
    policies: list[PolicySummary]
    proposal: Proposal | None
    # Those that wait to be activated.
    frozen: list[Proposal]
    trials: list[Standing]
    audits: AuditHolds


class Destination(BaseModel):
    url: str


class NewWebhook(Destination):
    id: str
    secret: str


@router.get("/v1/status")
def status(caller: Observer) -> DeploymentStatus:
    return caller.client.status()


@router.get("/v1/policies")
def policies(caller: Observer) -> Policies:
    """The task's policies, its latest and its frozen proposals, and its open trials."""
    lifecycle = caller.client.lifecycle()
    summaries = [
        PolicySummary(
            id=each.policy.id, name=each.policy.name, active=each.active, frozen_at=each.frozen_at
        )
        for each in caller.client.stored_policies()
    ]
    return Policies(
        policies=summaries,
        proposal=lifecycle.proposal(),
        frozen=lifecycle.frozen_proposals(),
        trials=lifecycle.trials(),
        audits=caller.client.status().audits,
    )


@router.get("/v1/policies/{id}")
def policy(caller: Observer, id: str) -> Policy:
    return caller.client.stored_policy(id)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Prometheus metrics of the whole deployment."""
    require(request.scope["key"], Right.OBSERVE)
    return Response(request.app.state.server.client.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/webhooks")
def list_webhooks(caller: Admin) -> list[WebhookState]:
    """Each webhook, with its latest failures."""
    return caller.client.webhooks.states()


@router.post("/v1/webhooks", status_code=201)
def add_webhook(caller: Admin, body: Destination) -> NewWebhook:
    """Send every result from now on to a URL. The signing secret is shown only here."""
    made = caller.client.webhooks.add(body.url)
    return NewWebhook(id=made.id, url=made.shown_url, secret=made.secret)


@router.post("/v1/webhooks/{id}/retry", status_code=204)
def retry_webhook(caller: Admin, id: str) -> None:
    """Try its failed deliveries again now."""
    caller.client.webhooks.retry(id)


@router.delete("/v1/webhooks/{id}", status_code=204)
def remove_webhook(caller: Admin, id: str) -> None:
    caller.client.webhooks.remove(id)
