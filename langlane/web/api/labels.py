"""True labels, and the audits that ask for them."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AliasChoices, BaseModel, Field, WithJsonSchema

from langlane.client import ReviewItem
from langlane.messages import storable
from langlane.web.api.access import MAX_ROWS, Reviewer, check_count
from langlane.web.api.messages import RejectedRow

router = APIRouter(prefix="/v1", tags=["labels"])

_ROW = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("id", "label")},
    "required": ["id", "label"],
}


class Feedback(BaseModel):
    labels: list[Annotated[Any, WithJsonSchema(_ROW)]] = Field(
        validation_alias=AliasChoices("labels", "feedback")
    )
    complete: bool = Field(
        False, description="The source labels every message without seeing its result."
    )
    audit: bool = Field(False, description="These answer /v1/audits, and were given blind.")


class Recorded(BaseModel):
    recorded: int
    unchanged: int
    rejected: list[RejectedRow]


class AuditRequest(BaseModel):
    limit: int = Field(20, ge=1, le=MAX_ROWS)
    languages: list[Annotated[str, Field(max_length=100)]] = Field([], max_length=200)
    agreements: bool = False
    reviewer: str = Field("", max_length=100, description="Tells apart those who share a key.")


class Audits(BaseModel):
    audits: list[ReviewItem]


@router.post("/feedback")
def feedback(caller: Reviewer, body: Feedback) -> Recorded:
    """Record true labels. Without `complete` or `audit` they are corrections, not evidence."""
    check_count(body.labels)
    receipt = caller.client.feedback(
        body.labels, complete=body.complete, audit=body.audit, by=caller.key.name
    )
    return Recorded(
        recorded=receipt.recorded,
        unchanged=receipt.unchanged,
        rejected=list(map(RejectedRow.of, receipt.rejected)),
    )


@router.post("/audits")
def audits(caller: Reviewer, body: AuditRequest) -> Audits:
    """Hand out messages to label blind."""
    by = f"{caller.key.name} {body.reviewer}".strip()
    languages = map(storable, body.languages)
    return Audits(
        audits=caller.client.audits(body.limit, languages, agreements=body.agreements, by=by)
    )
