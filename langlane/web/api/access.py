"""What a route is given once its caller's right is checked."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel

from langlane.client import Client, Key, Right
from langlane.web.guard import require
from langlane.web.state import Server


class Caller(NamedTuple):
    key: Key
    # It acts on the task that the request names.
    client: Client
    server: Server


class Refusal(BaseModel):
    detail: str


def _with(right: Right) -> Callable[..., Awaitable[Caller]]:
    async def caller(
        request: Request,
        task: Annotated[str | None, Query(description="Default: the server's.")] = None,
    ) -> Caller:
        server: Server = request.app.state.server
        require(key := request.scope["key"], right)
        return Caller(key=key, client=await server.client_of(task), server=server)

    return caller


Submitter = Annotated[Caller, Depends(_with(Right.SUBMIT))]
Reviewer = Annotated[Caller, Depends(_with(Right.REVIEW))]
Observer = Annotated[Caller, Depends(_with(Right.OBSERVE))]
Admin = Annotated[Caller, Depends(_with(Right.ADMIN))]

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The body is not JSON",
        401: "The key is missing or unknown",
        403: "The key lacks the right",
        404: "No such task or thing",
        413: "Too large",
        422: "A value cannot be used",
        429: "Too many requests, or the backlog is full",
        503: "The database is down",
    }.items()
}
MAX_ROWS = 1000


def check_count(rows: list[Any]) -> None:
    if len(rows) > MAX_ROWS:
        raise HTTPException(413, f"A request holds at most {MAX_ROWS:,} rows.")
