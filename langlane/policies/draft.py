"""A policy as a person writes it, before its models are resolved and it is frozen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from langlane.errors import ConfigError, InputError
from langlane.languages import ENGLISH, parse_language
from langlane.messages import Lane
from langlane.policies.labels import Label
from langlane.policies.models import Detection, EncoderSpec, Frozen, Preparation, TranslatorSpec
from langlane.policies.policy import NEAR_TIE, TOP, NearTie, Policy, Top
from langlane.policies.presets import Preset


def _language(spelling: str) -> str:
    try:
        code = parse_language(spelling)
    except InputError as error:
        raise ValueError(str(error)) from None
    if code is None:
        raise ValueError(f"{spelling!r} is not a language; doubtful text always goes direct")
    return code


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> str:
    return str(value).strip().lower()


def _switched(value: object) -> object:
    return {"enabled": value} if isinstance(value, bool) else value


Language = Annotated[str, AfterValidator(_language)]
AnyCaseLane = Annotated[Lane, BeforeValidator(_lowered)]


class Draft(Frozen):
    name: str | None = Field(None, min_length=1, max_length=100)
    base: Annotated[Preset, BeforeValidator(lambda name: Preset.named(str(name)) or name)] = (
        Preset.STARTING
    )
    lanes: dict[str, AnyCaseLane] = Field(default_factory=dict)
    labels: tuple[Label, ...] = ()
    languages: Annotated[tuple[Language, ...], BeforeValidator(_listed)] = ()
    translators: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    direct_encoder: str | None = None
    english_encoder: str | None = None
    wide_encoder: str | None = None
    exact: bool = False
    preparation: Annotated[Preparation, BeforeValidator(_switched)] = Preparation()
    min_similarity: float | None = Field(None, ge=-1, le=1)
    near_tie: NearTie = NEAR_TIE
    top: Annotated[Top, BeforeValidator(_lowered)] = TOP

    @field_validator("lanes")
    @classmethod
    def _one_lane_for_each_language(cls, written: dict[str, Lane]) -> dict[str, Lane]:
        lanes: dict[str, Lane] = {}
        for spelling, lane in written.items():
            if lanes.setdefault(code := _language(spelling), lane) is not lane:
                raise ValueError(f"{spelling!r} is {code}, which already has another lane")
        return lanes


@dataclass(frozen=True)
class ResolvedModels:
    direct_encoder: EncoderSpec
    english_encoder: EncoderSpec
    wide_encoder: EncoderSpec
    translators: Mapping[str, TranslatorSpec]


def freeze(draft: Draft, models: ResolvedModels) -> Policy:
    if Lane.LEARNED in draft.lanes.values():
        raise ConfigError(
            "A language reaches the learned lane through `langlane learn`, not a policy file."
        )
    wanted = {code for code, lane in draft.lanes.items() if lane is Lane.TRANSLATE}
    if uncovered := sorted(wanted - {ENGLISH} - set(models.translators)):
        raise ConfigError(
            f"The policy translates {', '.join(uncovered)}, which none of its translators covers. "
            "Add a translator, or send the language direct."
        )
    lanes = draft.base.lanes(models.translators) | draft.lanes
    names_wide = draft.wide_encoder is not None or Lane.WIDE in lanes.values()
    return Policy(
        name=draft.name or draft.base.value,
        labels=draft.labels,
        preparation=draft.preparation,
        detection=Detection(
            languages=tuple(sorted(set(draft.languages))), is_wary=draft.base is Preset.STARTING
        ),
        lanes=lanes,
        default_lane=draft.base.default_lane,
        direct_encoder=models.direct_encoder,
        english_encoder=models.english_encoder,
        wide_encoder=models.wide_encoder if names_wide else None,
        translators=dict(models.translators),
        min_similarity=draft.min_similarity,
        near_tie=draft.near_tie,
        top=draft.top,
    )
