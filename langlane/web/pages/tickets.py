"""Messages: search, each one's path, and a box to try a text."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response

from langlane.messages import Result, storable, text_digest
from langlane.reports.document import Table
from langlane.reports.wording import duration
from langlane.storage.messages.search import Search, history, search
from langlane.storage.messages.translations import purge_texts
from langlane.storage.queue.batches import Visit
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
    if tried.translation is not None:
        with visitor.server.database.write() as connection:
            purge_texts(connection, [text_digest(storable(text))], keep_imported=True)
    return _page(visitor, Search(), text, tried)


def _page(
    visitor: Visitor, wanted: Search, text: str = "", tried: Result | None = None
) -> Response:
    task = visitor.client.settings.task
    with visitor.server.database.read() as connection:
        found = search(connection, task, wanted)
    labels = visitor.client.deployment.policies.active(task).labels
    return visitor.see(
        "messages.html", wanted=wanted, found=found, labels=labels, text=storable(text), tried=tried
    )


@router.get("/message")
def message(visitor: Submitter, id: str) -> Response:
    with visitor.server.database.read() as connection:
        rows = history(connection, visitor.client.settings.task, storable(id))
    if not rows:
        raise HTTPException(404, "No message has that id.")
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
