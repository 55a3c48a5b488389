"""Review: one message at a time, with nothing of what the lanes said."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response

from langlane.client import CANNOT_TELL
from langlane.messages import storable
from langlane.policies.labels import join_labels
from langlane.web.pages.visitor import Reviewer

router = APIRouter()

Kind = Literal["audits", "agreements", "unsure"]
KINDS = {"audits": "Audits", "agreements": "Agreements", "unsure": "Needs review"}


@router.get("/review")
def review(visitor: Reviewer, kind: Kind = "audits", language: str = "") -> Response:
    client, languages = visitor.client, [storable(language)] if language else []
    if kind == "unsure":
        items = client.unsure(1, languages, by=visitor.name)
    else:
        items = client.audits(1, languages, agreements=kind == "agreements", by=visitor.name)
    return visitor.see(
        "review.html",
        item=next(iter(items), None),
        policy=client.serving_policy(),
        kind=kind,
        kinds=KINDS,
        language=language,
        seen=sorted(client.overview.traffic()),
    )


@router.post("/review")
def answer(
    visitor: Reviewer,
    id: str,
    label: Annotated[list[str], Form(default_factory=list)],
    skip: Annotated[bool, Form()] = False,
    kind: Kind = "audits",
    language: str = "",
) -> Response:
    # Unsure messages are picked by their results, so their labels are no evidence.
    given = {id: CANNOT_TELL if skip else join_labels(label)}
    receipt = visitor.client.feedback(given, audit=kind != "unsure", by=visitor.name)
    if receipt.rejected:
        raise HTTPException(422, f"That label was not recorded: {receipt.rejected[0].cause}.")
    return visitor.go_to("/review", kind=kind, language=language)
