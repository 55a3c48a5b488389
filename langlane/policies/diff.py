"""What differs between two policies, in words."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from langlane.policies.labels import Label
from langlane.policies.models import EncoderSpec, LearnedSpec, TranslatorSpec
from langlane.policies.policy import Policy

_NONE = "none"


class Difference(NamedTuple):
    what: str
    before: str
    after: str


def differences(old: Policy, new: Policy) -> list[Difference]:
    found = [*_labels(old, new)]
    found += _by_language(old, new, "lane", lambda policy, code: policy.lane_for(code))
    found.append(Difference("lane of other languages", old.default_lane, new.default_lane))
    found += _by_language(old, new, "translator", lambda p, code: _model(p.translators.get(code)))
    found += _by_language(old, new, "learned model", lambda p, code: _learned(p.learned.get(code)))
    for name in ("min_similarity", "near_tie", "top"):
        found.append(Difference(name, str(getattr(old, name)), str(getattr(new, name))))
    for name in ("direct_encoder", "english_encoder"):
        models = (_model(getattr(policy, name)) for policy in (old, new))
        found.append(Difference(name.replace("_", " "), *models))
    if old.wide_encoder or new.wide_encoder:
        found.append(Difference("wide encoder", _model(old.wide), _model(new.wide)))
    for part in ("preparation", "detection"):
        for name, before in getattr(old, part):
            after = getattr(getattr(new, part), name)
            what = f"{part} {name.replace('_', ' ')}"
            found.append(Difference(what, _shown(before), _shown(after)))
    return [difference for difference in found if difference.before != difference.after]


def _labels(old: Policy, new: Policy) -> Iterator[Difference]:
    before = {label.name: _wording(label) for label in old.labels}
    after = {label.name: _wording(label) for label in new.labels}
    for name, text in before.items():
        new_name = name if name in after else new.renamed.get(name)
        if new_name is None:
            yield Difference(f"label {name} retired", text, _NONE)
        else:
            yield Difference("label renamed", name, new_name)
            yield Difference(f"label {new_name} reworded", text, after[new_name])
    for name in after:
        if name not in before and name not in map(new.renamed.get, before):
            yield Difference(f"label {name} added", _NONE, after[name])


def _wording(label: Label) -> str:
    return label.text if label.threshold is None else f"{label.text} (from {label.threshold})"


def _by_language(
    old: Policy, new: Policy, what: str, read: Callable[[Policy, str], str]
) -> list[Difference]:
    languages = defaultdict(list)
    for code in sorted({*old.lanes, *new.lanes}):
        languages[read(old, code), read(new, code)].append(code)
    return [Difference(f"{what} of {' '.join(codes)}", *both) for both, codes in languages.items()]


def _model(spec: EncoderSpec | TranslatorSpec | None) -> str:
    return _NONE if spec is None else f"{spec.model}@{spec.revision[:8]} ({spec.runtime})"


def _learned(spec: LearnedSpec | None) -> str:
    if spec is None:
        return _NONE
    uses = (
        f"{name} {value}"
        for name, value in spec
        if name not in ("model", "labels") and value is not None
    )
    return f"{spec.model[:8]} of {spec.labels:,} labels ({', '.join(uses)})"


def _shown(value: object) -> str:
    return (" ".join(value) or "any") if isinstance(value, tuple) else str(value)
