"""Messages: search, each one's path, and a box to try a text."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from langlane.client import Search, Visit
from langlane.messages import Result, storable
from langlane.reports.document import Table
from langlane.reports.wording import duration
from langlane.web.pages.visitor import Submitter, Visitor

router = APIRouter()


@router.get("/messages")
def messages(
    visitor: Submitter,
    q: Annotated[str, Query(max_length=255)] = "",
    language: str = "",
    label: str = "",
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
) -> Response:
    query, code, name = (storable(each).strip() for each in (q, language, label))
    return _page(visitor, Search(query, code, name, before))


@router.post("/messages")
def try_text(visitor: Submitter, text: Annotated[str, Form()] = "") -> Response:
    """It goes through the queues as a run of its own, and is not kept."""
    [tried] = visitor.client.classify([text])
    return _page(visitor, Search(), text, tried)


def _page(
    visitor: Visitor, wanted: Search, text: str = "", tried: Result | None = None
) -> Response:
    found, labels = visitor.client.overview.search(wanted), visitor.client.serving_policy().labels
    return visitor.see(
        "messages.html", wanted=wanted, found=found, labels=labels, text=storable(text), tried=tried
    )


@router.get("/message")
def message(visitor: Submitter, id: str) -> Response:
    rows = visitor.client.overview.history(id)
    results = [(row, _path([Visit(*visit) for visit in row.path])) for row in rows if row.status]
    return visitor.see("message.html", message=rows[0], results=results)


def _path(visits: list[Visit]) -> Table:
    rows = [
        [
            visit.queue,
            *map(
                duration,
                (
                    visit.started_at - visit.entered_at,
                    visit.left_at - visit.started_at,
                    visit.compute_s,
                    visit.left_at - visits[0].entered_at,
                ),
            ),
        ]
        for visit in visits
    ]
    return Table("Path", ["queue", "waited", "its batch took", "its own share", "left after"], rows)
