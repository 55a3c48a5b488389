"""Turns what a user asks for into a frozen policy: finds the models and pins them."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from langlane.client.imports import import_translations
from langlane.deployment import Deployment
from langlane.errors import ConfigError, InputError, ModelUnavailableError, describe_invalid
from langlane.inference import model_store
from langlane.inference.encoders import loading as encoders
from langlane.inference.translators import loading as translators
from langlane.intake.labels_file import parse_labels, read_labels
from langlane.intake.policy_file import read_policy
from langlane.lanes.table import LANES
from langlane.messages import Lane
from langlane.policies import translator_catalog as catalog
from langlane.policies.draft import Draft, ResolvedModels, freeze
from langlane.policies.labels import Label
from langlane.policies.models import (
    DIRECT_ENCODER,
    ENGLISH_ENCODER,
    WIDE_ENCODER,
    EncoderRuntime,
    EncoderSpec,
    ModelRef,
    TranslatorRuntime,
    TranslatorSpec,
    default_wide_encoder,
)
from langlane.policies.policy import Policy
from langlane.policies.presets import Preset
from langlane.policies.revision import (
    changed,
    is_exact,
    made_exact,
    redrafted,
    relabelled,
    with_lanes,
    with_renames_of,
)
from langlane.storage.messages.translations import IMPORTED, imported_languages
from langlane.storage.policies.store import MIN_ID_PREFIX

log = logging.getLogger(__name__)

LabelSource = str | Path | Mapping[str, str] | Sequence[str] | Sequence[Label]


@dataclass(frozen=True)
class PolicyRequest:
    """`policy` is `R0` to `R3`, `starting`, a policy file or a stored policy's id."""

    labels: LabelSource | None = None
    policy: str | Path | None = None
    exact: bool = False
    translators: Sequence[str] = ()
    translations: str | Path | None = None
    top: int | str | None = None


def resolve_policy(deployment: Deployment, request: PolicyRequest) -> Policy:
    policy = _resolved(deployment, request)
    if request.translators or request.translations:
        _warn_of_idle_translators(policy)
    if request.top is None:
        return policy
    try:
        top = Draft.model_validate({"top": request.top}).top
    except ValidationError:
        raise InputError(f"top is a number from 1, or `all`, not {request.top!r}.") from None
    return changed(policy, {"top": top})


def _warn_of_idle_translators(policy: Policy) -> None:
    if idle := [code for code in policy.languages_on(Lane.WIDE) if code in policy.translators]:
        log.warning(
            "The policy %s sends %s wide, and does not translate there. To translate, pass "
            "--policy R3, or a policy file with [lanes].",
            policy.name,
            ", ".join(idle[:5]) + (f" and {len(idle) - 5} more" if len(idle) > 5 else ""),
        )


def _resolved(deployment: Deployment, request: PolicyRequest) -> Policy:
    labels = _labels(request.labels)
    active = deployment.policies.active_if_set_up(deployment.settings.task)
    if active is not None and not labels and request.policy is None:
        return _varied(deployment, active, request)
    named = named_policy(deployment, str(request.policy or Preset.STARTING))
    if isinstance(named, Policy):
        return _unchanged(named, request, labels)
    if active is None:
        return _frozen(deployment, named, request, labels or named.labels)
    if labels or named.labels:
        return with_renames_of(active, _frozen(deployment, named, request, labels or named.labels))
    if Preset.named(str(request.policy)) is not None:
        return _on_preset(deployment, active, named.base, request)
    return redrafted(active, _frozen(deployment, named, request, active.labels))


def revise(
    policy: Policy, labels: LabelSource | None, renames: Mapping[str, str], lanes: Mapping[str, str]
) -> Policy:
    try:
        moves = Draft.model_validate({"lanes": lanes}).lanes
    except ValidationError as error:
        raise InputError(f"Bad lanes: {describe_invalid(error)}") from None
    policy = relabelled(policy, _labels(labels), renames)
    for language, lane in moves.items():
        if not LANES[lane].can_run(policy, language):
            raise ConfigError(f"The active policy has no model for {language} on the {lane} lane.")
    return with_lanes(policy, moves)


def _varied(deployment: Deployment, active: Policy, request: PolicyRequest) -> Policy:
    """The active policy, with the precision and the translators that are asked for."""
    policy = active
    if request.translators or request.translations:
        draft = Draft(exact=is_exact(active))
        entries = _translator_entries(deployment, draft, request)
        policy = active.model_copy(update={"translators": _translators(deployment, entries, draft)})
    return made_exact(policy) if request.exact else policy


def _on_preset(
    deployment: Deployment, active: Policy, preset: Preset, request: PolicyRequest
) -> Policy:
    """The active policy, with a preset's lanes and translators."""
    draft = Draft(base=preset, exact=is_exact(active))
    chosen = _translators(deployment, _translator_entries(deployment, draft, request), draft)
    changes = {
        "name": preset.value,
        "lanes": preset.lanes(chosen),
        "default_lane": preset.default_lane,
        "translators": chosen,
        "detection": active.detection.model_copy(update={"is_wary": preset is Preset.STARTING}),
    }
    policy = changed(active, changes)
    return made_exact(policy) if request.exact else policy


def _frozen(
    deployment: Deployment, named: Draft, request: PolicyRequest, labels: tuple[Label, ...]
) -> Policy:
    if not labels:
        raise InputError("No labels were given. Name a label file with --labels.")
    draft = named.model_copy(update={"labels": labels, "exact": named.exact or request.exact})
    entries = _translator_entries(deployment, draft, request)
    models = ResolvedModels(
        direct_encoder=_encoder(deployment, draft.direct_encoder, DIRECT_ENCODER, draft.exact),
        english_encoder=_encoder(deployment, draft.english_encoder, ENGLISH_ENCODER, draft.exact),
        wide_encoder=_encoder(deployment, draft.wide_encoder, WIDE_ENCODER, draft.exact),
        translators=_translators(deployment, entries, draft),
    )
    return freeze(draft, models)


def _translator_entries(
    deployment: Deployment, draft: Draft, request: PolicyRequest
) -> Sequence[str]:
    if request.translators and request.translations:
        raise InputError("Give --translator or --translations, not both.")
    if request.translations is not None:
        return _import_for_one_policy(deployment, Path(request.translations))
    return request.translators or draft.translators or deployment.settings.translators


def _labels(source: LabelSource | None) -> tuple[Label, ...]:
    if source is None:
        return ()
    return read_labels(Path(source)) if isinstance(source, str | Path) else parse_labels(source)


def named_policy(deployment: Deployment, name: str) -> Draft | Policy:
    if (preset := Preset.named(name)) is not None:
        return Draft(base=preset)
    if Path(name).is_file():
        return read_policy(Path(name))
    if len(name) >= MIN_ID_PREFIX and (stored := deployment.policies.find(name)) is not None:
        return stored
    raise ConfigError(
        f"The policy {name!r} is not R0 to R3, `starting`, a file or a stored policy's id."
    )


def _unchanged(policy: Policy, request: PolicyRequest, labels: tuple[Label, ...]) -> Policy:
    is_fp32 = policy.direct_encoder.runtime is EncoderRuntime.TORCH_FP32
    if (
        (labels and labels != policy.labels)
        or (request.exact and not is_fp32)
        or request.translators
        or request.translations
    ):
        raise ConfigError(
            f"The policy {policy.id} is frozen with its own labels, precision and translators. "
            "Leave those options out, or name a preset or a policy file."
        )
    return policy


def _import_for_one_policy(deployment: Deployment, path: Path) -> list[str]:
    report = import_translations(deployment.database, path, private=True)
    if report.rejected:
        raise InputError(f"{path}, {report.rejected[0]}")
    return report.translators


def _encoder(
    deployment: Deployment, name: str | None, default: ModelRef, exact: bool
) -> EncoderSpec:
    resources = deployment.resources
    ref = (
        default
        if name in (None, default.model, default.pinned_name)
        else model_store.pin(str(name), resources.cache_dir)
    )
    runtime = encoders.choose_runtime(ref, exact, resources)
    if ref == default == WIDE_ENCODER:
        return default_wide_encoder(runtime)
    prompt = encoders.missing_prompt(ref, resources)
    return EncoderSpec(**ref.model_dump(), runtime=runtime, prompt=prompt)


def _translators(
    deployment: Deployment, entries: Sequence[str], draft: Draft
) -> dict[str, TranslatorSpec]:
    """Give each language the first listed model that covers it.

    A list of the user's own also passes over models that cannot be had. The built-in lists do
    not, since that would ask the hub about a hundred models that may never be needed.
    """
    # R0 serves no translation, and its shadow runs must not fetch a non-commercial model unasked.
    starting = draft.base in (Preset.STARTING, Preset.R0)
    built_in = catalog.STARTING_TRANSLATORS if starting else catalog.PAPER_TRANSLATORS
    candidates: dict[str, list[ModelRef]] = {}
    for entry in entries or built_in:
        for language, ref in _coverage(deployment, entry).items():
            candidates.setdefault(language, []).append(ref)
    chosen = {language: refs[0] for language, refs in candidates.items()}
    if entries:
        contested = {language: refs for language, refs in candidates.items() if len(refs) > 1}
        with ThreadPoolExecutor(8) as threads:
            had = threads.map(lambda refs: _first_had(deployment, refs), contested.values())
            chosen |= dict(zip(contested, had, strict=True))
    live = translators.choose_runtime(draft.exact, deployment.resources)
    return {
        language: TranslatorSpec(
            **ref.model_dump(),
            runtime=TranslatorRuntime.IMPORTED if ref.model.startswith(IMPORTED) else live,
        )
        for language, ref in sorted(chosen.items())
    }


def _first_had(deployment: Deployment, refs: Sequence[ModelRef]) -> ModelRef:
    for ref in refs:
        if ref.model.startswith(IMPORTED) or Path(ref.model).is_absolute():
            return ref
        try:
            return model_store.pin(ref.pinned_name, deployment.resources.cache_dir)
        except ModelUnavailableError as error:
            log.warning("Passing over a translator. %s", error)
    return refs[0]


def _coverage(deployment: Deployment, entry: str) -> dict[str, ModelRef]:
    model, _, revision = entry.partition("@")
    if not Path(entry).is_dir() and (known := catalog.known_coverage(model)) is not None:
        pinned = {"revision": revision} if revision else {}
        return {language: ref.model_copy(update=pinned) for language, ref in known.items()}
    imported = imported_languages(deployment.database)
    name = IMPORTED + entry.removeprefix(IMPORTED)
    if name in imported:
        return dict.fromkeys(imported[name], ModelRef(model=name))
    if entry.startswith(IMPORTED):
        raise ConfigError(f"No translations were imported as {entry}.")
    ref = translators.pin_translator(entry, deployment.resources)
    return dict.fromkeys(translators.inspect_coverage(ref, deployment.resources), ref)
