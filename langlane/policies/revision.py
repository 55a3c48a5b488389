"""A person's change to a frozen policy, which makes a new one.

Each starts from a copy of the old policy, so a field that nobody asked about stays as it was.
"""

from collections.abc import Mapping

from langlane.errors import ConfigError
from langlane.messages import Lane
from langlane.policies.encoder_languages import lacks
from langlane.policies.labels import Label
from langlane.policies.models import EncoderRuntime, EncoderSpec, TranslatorRuntime
from langlane.policies.policy import Policy


def relabelled(policy: Policy, labels: tuple[Label, ...], renames: Mapping[str, str]) -> Policy:
    """Add, reword, rename and retire labels. A label that keeps its text under a new name is
    renamed. Without `labels`, only `renames` change."""
    old = {label.name: label for label in policy.labels}
    if unknown := [name for name in renames if name not in old]:
        raise ConfigError(f"Cannot rename {unknown[0]!r}: the active policy has no such label.")
    labels = labels or tuple(
        its.model_copy(update={"name": renames.get(name, name)}) for name, its in old.items()
    )
    names = {label.name for label in labels}
    if len({name.casefold() for name in names}) < len(labels):
        raise ConfigError(
            "Two labels would have the same name. To merge them, retire one in a label file."
        )
    if absent := [name for name in renames.values() if name not in names]:
        raise ConfigError(f"Cannot rename a label to {absent[0]!r}: the label file lacks it.")
    by_text = {label.text: label.name for label in labels if label.name not in old}
    found = {name: by_text[its.text] for name, its in old.items() if its.text in by_text}
    steps = found | dict(renames)
    if reused := sorted(
        names.intersection([*policy.renamed, *(old for old, new in steps.items() if old != new)])
        - {first for first, last in policy.renamed.items() if steps.get(last) == first}
    ):
        raise ConfigError(
            f"{reused[0]!r} is an earlier name of another label, which old labels still mean."
        )
    renamed = {first: steps.get(last, last) for first, last in policy.renamed.items()} | steps
    is_same_kind = policy.is_multi_label == (labels[0].threshold is not None)
    if not is_same_kind or [steps.get(name, name) for name in old] != [
        label.name for label in labels
    ]:
        # A learned model answers with the places of the labels that it was trained on.
        learned = policy.languages_on(Lane.LEARNED)
        policy = with_lanes(policy, {code: _zero_shot_lane(policy, code) for code in learned})
        policy = policy.model_copy(update={"learned": {}})
    return policy.model_copy(update={"labels": labels, "renamed": _still_meant(renamed, labels)})


def _zero_shot_lane(policy: Policy, language: str) -> Lane:
    """Wide only in a policy that serves it, since another's deployment may have no such worker."""
    needs_wide = lacks(policy.direct_encoder, language) and not lacks(policy.wide, language)
    return Lane.WIDE if needs_wide and policy.languages_on(Lane.WIDE) else Lane.DIRECT


def with_lanes(policy: Policy, lanes: Mapping[str, Lane]) -> Policy:
    return changed(policy, {"lanes": policy.lanes | dict(lanes)})


def changed(policy: Policy, fields: Mapping[str, object]) -> Policy:
    """A language that moves to another lane loses the evidence for its old one."""
    new = policy.model_copy(update=fields)
    evidence = tuple(
        each
        for each in policy.evidence
        if new.lane_for(each.language) is policy.lane_for(each.language)
    )
    return new.model_copy(update={"evidence": evidence})


def redrafted(policy: Policy, drafted: Policy) -> Policy:
    """`policy`, with every field that freezing a policy file gave to `drafted`."""
    fields = {name: getattr(drafted, name) for name in drafted.model_fields_set}
    has_same_vectors = (
        drafted.direct_encoder.pinned_name == policy.direct_encoder.pinned_name
        and drafted.direct_encoder.prompt == policy.direct_encoder.prompt
        and drafted.preparation == policy.preparation
    )
    return changed(policy, fields if has_same_vectors else fields | {"learned": {}})


def with_renames_of(earlier: Policy, policy: Policy) -> Policy:
    """The task's stored labels may still go by names that `earlier` replaced."""
    return policy.model_copy(update={"renamed": _still_meant(earlier.renamed, policy.labels)})


def is_exact(policy: Policy) -> bool:
    return made_exact(policy).id == policy.id


def made_exact(policy: Policy) -> Policy:
    """The same models in fp32."""
    encoders = {
        name: spec.model_copy(update={"runtime": EncoderRuntime.TORCH_FP32})
        for name, spec in policy
        if isinstance(spec, EncoderSpec)
    }
    translators = {
        language: spec
        if spec.runtime is TranslatorRuntime.IMPORTED
        else spec.model_copy(update={"runtime": TranslatorRuntime.CT2_FP32})
        for language, spec in policy.translators.items()
    }
    return policy.model_copy(update=encoders | {"translators": translators})


def _still_meant(renamed: Mapping[str, str], labels: tuple[Label, ...]) -> dict[str, str]:
    names = {label.name for label in labels}
    return {first: last for first, last in renamed.items() if last in names and first not in names}
