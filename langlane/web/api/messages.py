"""Messages in, results out."""

import uuid
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, WithJsonSchema

from langlane.admission.submission import KeyedRow
from langlane.intake.message_file import parse_messages
from langlane.messages import Rejection, Result, Row, Status, storable
from langlane.reports.results import result_json
from langlane.storage.messages.admission import Admission
from langlane.storage.messages.results import results_after
from langlane.storage.messages.search import history
from langlane.web.api.access import MAX_ROWS, Admin, Caller, Submitter, check_count

router = APIRouter(prefix="/v1", tags=["messages"])

_TEXT = {"type": "string"}
_ROW = {
    "type": "object",
    "description": "Other keys come back under `input`. A bad row is rejected, and the rest go on.",
    "properties": {"text": _TEXT, "id": _TEXT, "language": _TEXT},
    "required": ["text"],
}


class Messages(BaseModel):
    messages: list[Annotated[Any, WithJsonSchema(_ROW)]]
    update: bool = Field(False, description="Let a known id's new text replace its old one.")


class RejectedRow(BaseModel):
    row: int
    id: str | None
    error: str

    @classmethod
    def of(cls, rejection: Rejection) -> "RejectedRow":
        return cls(row=rejection.number, id=rejection.id, error=storable(rejection.cause))


class Accepted(BaseModel):
    accepted: int
    duplicates: int
    updated: int
    ids: list[str]
    rejected: list[RejectedRow]


class Results(BaseModel):
    results: list[Result]


class ResultPage(Results):
    cursor: int = Field(description="Send it as `after` to go on. No later commit is missed.")


async def _send(caller: Caller, body: Messages) -> tuple[list[str | Rejection], list[Admission]]:
    """For each row, its id or why it was rejected."""
    check_count(body.messages)
    parsed = list(parse_messages(body.messages))
    good = [
        KeyedRow(row.message.id or uuid.uuid4().hex, row) for row in parsed if isinstance(row, Row)
    ]
    rows, task = [(key, row.message) for key, row in good], caller.client.settings.task
    admissions = await caller.server.gateway.send(task, rows, body.update) if rows else []
    fates = (
        row.conflict() if its is Admission.CONFLICT else row.key
        for row, its in zip(good, admissions, strict=True)
    )
    return [row if isinstance(row, Rejection) else next(fates) for row in parsed], admissions


def _json(results: list[Result], status: int = 200, more: str = "") -> Response:
    return Response(
        f'{{"results": [{", ".join(map(result_json, results))}]{more}}}',
        status,
        media_type="application/json",
    )


@router.post("/messages", status_code=202)
async def enqueue(caller: Submitter, body: Messages) -> Accepted:
    """Store messages for the workers. Once this answers, none of the accepted is lost."""
    fates, admissions = await _send(caller, body)
    return Accepted(
        accepted=admissions.count(Admission.NEW),
        duplicates=admissions.count(Admission.DUPLICATE),
        updated=admissions.count(Admission.UPDATED),
        ids=[fate for fate in fates if isinstance(fate, str)],
        rejected=[RejectedRow.of(fate) for fate in fates if isinstance(fate, Rejection)],
    )


@router.post(
    "/classify",
    response_model=Results,
    responses={202: {"model": Results, "description": "Some are still pending"}},
)
async def classify(
    caller: Submitter, body: Messages, timeout_s: Annotated[float, Query(ge=0, le=600)] = 60
) -> Response:
    """Store messages, and wait for one result each, in order."""
    fates, _ = await _send(caller, body)
    keys = [fate for fate in fates if isinstance(fate, str)]
    found = await caller.server.gateway.results(caller.client.settings.task, keys, timeout_s)
    results = [
        fate.as_result()
        if isinstance(fate, Rejection)
        else found.get(fate) or Result(id=fate, status=Status.PENDING)
        for fate in fates
    ]
    return _json(results, 200 if found.keys() >= set(keys) else 202)


@router.get("/messages/{id:path}", response_model=Result)
def result(caller: Submitter, id: str) -> Response:
    """A message's result. Its status is `pending` until there is one."""
    key = storable(id)
    if (found := next(caller.client.results(key), None)) is None:
        with caller.server.database.read() as connection:
            if not history(connection, caller.client.settings.task, key):
                raise HTTPException(404, "No message has that id.")
    return Response(
        result_json(found or Result(id=key, status=Status.PENDING)), media_type="application/json"
    )


@router.get("/results", response_model=ResultPage)
def results(
    caller: Submitter,
    after: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 100,
) -> Response:
    """Results in the order of their commits. An empty page means that there are no more for now."""
    database, task = caller.server.database, caller.client.settings.task
    page = results_after(database, task, after, limit)
    while not page.results and page.cursor > after:
        after, page = page.cursor, results_after(database, task, page.cursor, limit)
    return _json(page.results, more=f', "cursor": {page.cursor}')


@router.delete("/messages/{id:path}", status_code=204)
def erase(caller: Admin, id: str) -> None:
    """Delete a message and all that holds its text."""
    if not caller.client.erase(id):
        raise HTTPException(404, "No message has that id.")
