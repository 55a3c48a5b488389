"""Queues: depth, latency over time, workers, failures and webhooks."""

from typing import Literal

from fastapi import APIRouter, Response

from langlane.client import Right
from langlane.reports.document import Table
from langlane.reports.status_text import queue_table
from langlane.web.pages.visitor import Admin, Observer

router = APIRouter()


@router.get("/queues")
def queues(visitor: Observer, window: Literal["hour", "days"] = "hour") -> Response:
    client, overview = visitor.client, visitor.client.overview
    status = client.status()
    trouble = [
        ["failed" if state == "failed" else "fallback", language or "-", cause, f"{count:,}"]
        for state, language, cause, count in overview.recent_trouble()
    ]
    living = [[name, " ".join(its)] for name, its in overview.workers().items()]
    return visitor.see(
        "queues.html",
        status=status,
        health=overview.health(),
        window=window,
        charts=overview.queue_charts(window),
        table=queue_table(status),
        trouble=Table(
            "Recent failures and fallbacks", ["kind", "language", "cause", "messages"], trouble, 3
        ),
        workers=Table("Workers", ["process", "queues"], living, 2),
        webhooks=client.webhooks.states(listed=10) if visitor.key.may(Right.ADMIN) else [],
    )


@router.post("/webhooks/{id}/retry")
def retry(visitor: Admin, id: str) -> Response:
    visitor.client.webhooks.retry(id)
    return visitor.go_to("/queues")
