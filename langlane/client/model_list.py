"""The models that a policy needs, and fetching them ahead of time."""

from dataclasses import dataclass

from langlane.inference import model_store
from langlane.inference.encoders.loading import inspect_encoder, load_encoder
from langlane.inference.machine import Resources
from langlane.inference.sealed_folders import Inspection
from langlane.inference.translators import loading as translators
from langlane.messages import Lane
from langlane.policies import translator_catalog as catalog
from langlane.policies.models import (
    DIRECT_ENCODER,
    ENGLISH_ENCODER,
    EncoderSpec,
    ModelRef,
    TranslatorRuntime,
    TranslatorSpec,
)
from langlane.policies.policy import Policy

_ENCODER_SIZES_MB = {DIRECT_ENCODER.model: 480, ENGLISH_ENCODER.model: 91}


@dataclass(frozen=True)
class NeededModel:
    spec: EncoderSpec | TranslatorSpec
    role: str
    languages: tuple[str, ...] = ()

    def describe(self, resources: Resources) -> dict[str, object]:
        model = self.spec.model
        licence = catalog.licence_of(model)
        if model in _ENCODER_SIZES_MB:
            licence = catalog.Licence("Apache-2.0", commercial_use=True)
        files = self.inspect(resources)
        return {
            "model": model,
            "role": self.role,
            "languages": list(self.languages),
            "licence": licence and licence.name,
            "commercial_use": licence and licence.commercial_use,
            "download_mb": _ENCODER_SIZES_MB.get(model) or catalog.download_size_mb(model),
            "converted_mb": round(
                model_store.converted_size_bytes(self.spec, resources.cache_dir) / 1e6
            ),
            "files": files.condition.value,
            "problem": self.explain(files) or None,
        }

    def inspect(self, resources: Resources) -> Inspection:
        if isinstance(self.spec, EncoderSpec):
            return inspect_encoder(self.spec, resources)
        return translators.inspect_translator(self.spec, resources)

    def explain(self, files: Inspection) -> str:
        """What is wrong with its files, and the fix. Empty if nothing is."""
        if not (files.cause and files.is_replaceable):
            return files.cause
        return (
            f"{files.cause}. The model's next use tries to replace its files, "
            f"and so does `langlane models pull {self.spec.model}`."
        )

    def pull(self, resources: Resources) -> None:
        if isinstance(self.spec, EncoderSpec):
            load_encoder(self.spec, resources)
        else:
            translators.prepare_translator(self.spec, resources)


def needed_models(policy: Policy) -> list[NeededModel]:
    languages: dict[TranslatorSpec, list[str]] = {}
    for language in policy.languages_on(Lane.TRANSLATE):
        spec = policy.translators.get(language)
        if spec is not None and spec.runtime is not TranslatorRuntime.IMPORTED:
            languages.setdefault(spec, []).append(language)
    return [
        NeededModel(policy.direct_encoder, "direct"),
        NeededModel(policy.english_encoder, "english"),
        *(NeededModel(spec, "translate", tuple(codes)) for spec, codes in languages.items()),
    ]


def named_model(name: str, policy: Policy, resources: Resources) -> NeededModel:
    """The policy's model of that name, or else a translator as a new policy would pin it."""
    for needed in needed_models(policy):
        if needed.spec.model == name:
            return needed
    known: list[ModelRef] = list((catalog.known_coverage(name) or {}).values())
    ref = known[0] if len(set(known)) == 1 else model_store.pin(name, resources.cache_dir)
    runtime = translators.choose_runtime(exact=False)
    return NeededModel(TranslatorSpec(**ref.model_dump(), runtime=runtime), "translate")
