"""Messages in, results out."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, WithJsonSchema

from langlane.client import Fate, Receipt
from langlane.messages import Rejection, Result, Status, storable
from langlane.reports.results import result_json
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
    def of(cls, rejection: Rejection) -> RejectedRow:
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


async def _send(caller: Caller, body: Messages) -> list[Fate]:
    check_count(body.messages)
    return await caller.server.gateway.send(caller.client.settings.task, body.messages, body.update)


def _json(results: list[Result], status: int = 200, more: str = "") -> Response:
    return Response(
        f'{{"results": [{", ".join(map(result_json, results))}]{more}}}',
        status,
        media_type="application/json",
    )


@router.post("/messages", status_code=202)
async def enqueue(caller: Submitter, body: Messages) -> Accepted:
    """Store messages for the workers. Once this answers, none of the accepted is lost."""
    receipt = Receipt()
    receipt.add(await _send(caller, body), keep_ids=True)
    return Accepted(
        accepted=receipt.accepted,
        duplicates=receipt.duplicates,
        updated=receipt.updated,
        ids=receipt.ids,
        rejected=list(map(RejectedRow.of, receipt.rejected)),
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
    fates = await _send(caller, body)
    keys = [fate.key for fate in fates if not isinstance(fate, Rejection)]
    found = await caller.server.gateway.results(caller.client.settings.task, keys, timeout_s)
    results = [
        fate.as_result()
        if isinstance(fate, Rejection)
        else found.get(fate.key) or Result(id=fate.key, status=Status.PENDING)
        for fate in fates
    ]
    return _json(results, 200 if found.keys() >= set(keys) else 202)


@router.get("/messages/{id:path}", response_model=Result)
def result(caller: Submitter, id: str) -> Response:
    """A message's result. Its status is `pending` until there is one."""
    key = storable(id)
    if (found := next(caller.client.results(key), None)) is None:
        # It refuses an unknown id.
        caller.client.overview.history(key)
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
    page = caller.client.results_after(after, limit)
    return _json(page.results, more=f', "cursor": {page.cursor}')


@router.delete("/messages/{id:path}", status_code=204)
def erase(caller: Admin, id: str) -> None:
    """Delete a message and all that holds its text."""
    if not caller.client.erase(id):
        raise HTTPException(404, "No message has that id.")
