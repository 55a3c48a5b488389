"""Status, policies, metrics and webhooks."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from langlane.messages import storable
from langlane.policies.policy import Policy
from langlane.statistics.case import Proposal
from langlane.statistics.standing import Standing
from langlane.storage.api_keys import Right
from langlane.storage.delivery import webhooks
from langlane.storage.delivery.webhooks import WebhookState
from langlane.storage.metrics.status import DeploymentStatus
from langlane.web.api.access import Admin, Observer, require
from langlane.web.metrics import CONTENT_TYPE, render_metrics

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
    client, lifecycle = caller.client, caller.client.lifecycle()
    summaries = [
        PolicySummary(
            id=each.policy.id, name=each.policy.name, active=each.active, frozen_at=each.frozen_at
        )
        for each in client.deployment.policies.of_task(client.settings.task)
    ]
    return Policies(
        policies=summaries,
        proposal=lifecycle.proposal(),
        frozen=lifecycle.frozen_proposals(),
        trials=lifecycle.trials(),
    )


@router.get("/v1/policies/{id}")
def policy(caller: Observer, id: str) -> Policy:
    client = caller.client
    if (found := client.deployment.policies.find(storable(id), client.settings.task)) is None:
        raise HTTPException(404, "No policy has that id.")
    return found


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Prometheus metrics of the whole deployment."""
    require(request, Right.OBSERVE)
    return Response(
        render_metrics(request.app.state.server.client.deployment), media_type=CONTENT_TYPE
    )


@router.get("/v1/webhooks")
def list_webhooks(caller: Admin) -> list[WebhookState]:
    """Each webhook, with its latest failures."""
    return webhooks.states(caller.server.database, caller.client.settings.task)


@router.post("/v1/webhooks", status_code=201)
def add_webhook(caller: Admin, body: Destination) -> NewWebhook:
    """Send every result from now on to a URL. The signing secret is shown only here."""
    made = webhooks.add_webhook(caller.server.database, caller.client.settings.task, body.url)
    return NewWebhook(id=made.id, url=made.shown_url, secret=made.secret)


@router.post("/v1/webhooks/{id}/retry", status_code=204)
def retry_webhook(caller: Admin, id: str) -> None:
    """Try its failed deliveries again now."""
    database = caller.server.database
    webhooks.retry_now(database, webhooks.find_webhook(database, caller.client.settings.task, id))


@router.delete("/v1/webhooks/{id}", status_code=204)
def remove_webhook(caller: Admin, id: str) -> None:
    database = caller.server.database
    webhooks.remove_webhook(
        database, webhooks.find_webhook(database, caller.client.settings.task, id)
    )
