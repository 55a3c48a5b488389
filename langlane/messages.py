"""What goes in and what comes out."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator

from langlane.errors import InputError
from langlane.languages import parse_language

MAX_TEXT_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 255
DIGEST_LENGTH = 32
UNTRUSTED = "The translation was empty, repetitive or cut short."
UNCHANGED = "The translator gave the text back unchanged."
# The causes of a fallback that are the lane's own doing, so that it counts as the lane's answer.
OWN_FALLBACKS = (UNTRUSTED, UNCHANGED)


class Lane(StrEnum):
    DIRECT = "direct"
    WIDE = "wide"
    TRANSLATE = "translate"
    LEARNED = "learned"


def parse_challengers(names: Iterable[str]) -> tuple[Lane, ...]:
    """The lanes that are to be tried against the direct one."""
    choices = [lane for lane in Lane if lane is not Lane.DIRECT]
    wanted = {name.lower() for name in names}
    if not wanted or not wanted.issubset(choices):
        raise InputError(f"The lanes that can challenge direct are: {', '.join(choices)}.")
    return tuple(lane for lane in choices if lane in wanted)


class Queue(StrEnum):
    ROUTE = "route"
    DIRECT = "direct"
    WIDE = "wide"
    TRANSLATE = "translate"
    ENGLISH = "english"
    LEARNED = "learned"


class Status(StrEnum):
    # Only over HTTP, where a caller may ask before there is a result.
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    REJECTED = "rejected"


def storable(text: str) -> str:
    """Replace what PostgreSQL (NUL) and UTF-8 (lone surrogates) cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", " ")


def normalised(text: str) -> str:
    """The same for texts that differ only in case, spacing or the form of their characters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def _as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("is missing" if value is None else "must be text")
    return storable(str(value))


def _as_optional_text(value: object) -> str | None:
    return None if value is None else _as_text(value).strip() or None


def as_label(value: object) -> str | None:
    """A true label. A list, as JSON has for a multi-label task, is joined."""
    if isinstance(value, list | tuple | set):
        return ",".join(map(_as_text, value)) or "none"
    return _as_optional_text(value)


Text = Annotated[str, BeforeValidator(_as_text)]
OptionalText = Annotated[str | None, BeforeValidator(_as_optional_text)]


class Message(BaseModel):
    """One text to label. `input` holds the caller's own columns, which pass through."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text: Text
    id: OptionalText = None
    language: OptionalText = None
    label: Annotated[str | None, BeforeValidator(as_label)] = None
    input: dict[str, Any] = {}

    @field_validator("text")
    @classmethod
    def _check_text(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise ValueError(f"is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
        return text

    @field_validator("id")
    @classmethod
    def _check_id(cls, value: str | None) -> str | None:
        if value is not None and len(value) > MAX_ID_CHARACTERS:
            raise ValueError(f"is longer than the limit of {MAX_ID_CHARACTERS} characters")
        return value

    @field_validator("language")
    @classmethod
    def _normalise_language(cls, spelling: str | None) -> str | None:
        try:
            return None if spelling is None else parse_language(spelling)
        except InputError as error:
            raise ValueError(str(error)) from None


@dataclass(frozen=True, slots=True)
class Row:
    """A message, and where it stood in its file or list."""

    number: int
    message: Message


@dataclass(frozen=True, slots=True)
class Rejection:
    """A row that was not accepted."""

    number: int
    cause: str
    id: str | None = None
    input: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"row {self.number}: {self.cause}"

    def as_result(self) -> Result:
        return Result(id=self.id, status=Status.REJECTED, error=str(self), input=self.input)


class Verdict(NamedTuple):
    """What a lane says of a text."""

    label: str
    score: float
    top: Sequence[tuple[str, float]] = ()
    needs_review: bool = False
    out_of_scope: bool = False


class Candidate(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    score: float


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str | None
    status: Status
    error: str | None = None
    language: str | None = None
    lane: Lane | None = None
    label: str | None = None
    score: float | None = None
    top: list[Candidate] = []
    needs_review: bool = False
    out_of_scope: bool = False
    translation: str | None = None
    translator: str | None = None
    fallback: bool = False
    fallback_reason: str | None = None
    policy: str | None = None
    # `requeue` and an update each add one.
    revision: int = 1
    input: dict[str, Any] = {}
