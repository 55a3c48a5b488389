"""Why some default audits are not being drawn, as a person is told."""

from pydantic import BaseModel

from langlane.messages import Lane, Queue


class PausedTrial(BaseModel):
    id: int
    language: str
    challenger: Lane
    # Disagreements without a label, and how many of them must get one for audits to go on.
    waiting: int
    to_answer: int


class MissingChallenger(BaseModel):
    """A lane whose workers lack the same models for all of `languages`."""

    challenger: Lane
    languages: list[str]
    models: list[str]
    download_mb: int | None
    command: str


class AuditHolds(BaseModel):
    paused: list[PausedTrial] = []
    # Those with the most traffic first.
    missing: list[MissingChallenger] = []
    # Challengers need these, and no running worker has said which models it has for them.
    unserved_queues: list[Queue] = []
