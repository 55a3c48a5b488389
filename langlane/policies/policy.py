"""A frozen policy: everything that decides a label, named by the hash of its content."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt

from langlane.languages import UNDETERMINED
from langlane.messages import Lane
from langlane.policies.labels import Label, LabelNames
from langlane.policies.models import (
    Detection,
    EncoderSpec,
    LearnedSpec,
    PolicyPart,
    Preparation,
    TranslatorSpec,
    default_wide_encoder,
)

NearTie = Annotated[float, Field(ge=0, le=2)]
Top = PositiveInt | Literal["all"]
NEAR_TIE = 0.06
TOP = 3


def content_hash(content: object) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


class Evidence(PolicyPart):
    """The trial that moved a language to its lane, as it stood when it crossed its threshold."""

    format_1_fields = (
        "language",
        "lane",
        "against",
        "source",
        "rows",
        "fixes",
        "regressions",
        "log_e",
        "threshold",
        "delta",
    )

    language: str
    lane: Lane
    against: Lane
    source: str
    rows: int
    fixes: int
    regressions: int
    log_e: float
    threshold: float
    # The gain in accuracy that it had to beat.
    delta: float = 0.0


class Policy(PolicyPart):
    format_1_fields = (
        "format",
        "name",
        "labels",
        "preparation",
        "detection",
        "lanes",
        "default_lane",
        "direct_encoder",
        "english_encoder",
        "translators",
        "learned",
        "min_similarity",
        "evidence",
        "renamed",
    )

    format: Literal[1] = 1
    name: str
    labels: tuple[Label, ...] = Field(min_length=2)
    preparation: Preparation = Preparation()
    detection: Detection
    lanes: dict[str, Lane]
    default_lane: Lane
    direct_encoder: EncoderSpec
    english_encoder: EncoderSpec
    # Read it through `wide`.
    wide_encoder: EncoderSpec | None = None
    translators: dict[str, TranslatorSpec]
    learned: dict[str, LearnedSpec] = Field(default_factory=dict)
    # On the zero-shot lanes, a message whose best cosine is lower is out of scope.
    min_similarity: float | None = None
    # There, one that lies this near to another label's border needs review.
    near_tie: NearTie = NEAR_TIE
    # How many labels a result lists.
    top: Top = TOP
    evidence: tuple[Evidence, ...] = ()
    # Labels' earlier names, so that labels given under them keep their meaning.
    renamed: dict[str, str] = Field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        return content_hash(self.model_dump(mode="json"))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        # Pydantic copies cached values too, and a changed policy must not keep the old id.
        for cached in ("id", "_names"):
            vars(copy).pop(cached, None)
        return copy

    def __hash__(self) -> int:
        return hash(self.id)

    @cached_property
    def _names(self) -> LabelNames:
        return LabelNames(self.labels, self.renamed)

    @property
    def wide(self) -> EncoderSpec:
        """Any policy can try the wide lane, also one that names no encoder for it."""
        return self.wide_encoder or default_wide_encoder(self.direct_encoder.runtime)

    @property
    def top_count(self) -> int:
        return len(self.labels) if self.top == "all" else self.top

    @property
    def is_multi_label(self) -> bool:
        return self.labels[0].threshold is not None

    @property
    def served_learned_models(self) -> set[str]:
        return {self.learned[language].model for language in self.languages_on(Lane.LEARNED)}

    def label_named(self, written: str) -> str | None:
        return self._names.read(written)

    def can_adopt(self, other: Policy) -> bool:
        """Whether the two differ only in what each language has for itself."""
        shared = ("labels", "preparation", "detection", "direct_encoder", "english_encoder", "wide")
        return all(getattr(self, name) == getattr(other, name) for name in shared)

    def lane_for(self, language: str) -> Lane:
        if language == UNDETERMINED:
            return Lane.DIRECT
        return self.lanes.get(language, self.default_lane)

    def rerouted(
        self, name: str, lanes: Mapping[str, Lane], evidence: tuple[Evidence, ...] = ()
    ) -> Policy:
        """The same labels and models, with `lanes`, and every other language direct."""
        routes = {"lanes": dict.fromkeys(self.lanes, Lane.DIRECT) | dict(lanes)}
        changes = routes | {"name": name, "default_lane": Lane.DIRECT, "evidence": evidence}
        return self.model_copy(update=changes)

    def languages_on(self, lane: Lane) -> list[str]:
        return sorted(language for language, its_lane in self.lanes.items() if its_lane == lane)
