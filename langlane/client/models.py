"""The models that a policy needs, and fetching or checking them ahead of time."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langlane.client.freezing import PolicyRequest, named_policy, resolve_policy
from langlane.deployment import Deployment
from langlane.errors import ModelUnavailableError
from langlane.inference import model_store
from langlane.inference.encoders.loading import inspect_encoder, load_encoder
from langlane.inference.machine import Resources
from langlane.inference.sealed_folders import Inspection
from langlane.inference.translators import loading as translators
from langlane.lanes.table import QUEUES
from langlane.lanes.ways import encoders, served_models
from langlane.languages import parse_language
from langlane.messages import Queue
from langlane.policies import translator_catalog as catalog
from langlane.policies.models import (
    DIRECT_ENCODER,
    ENGLISH_ENCODER,
    WIDE_ENCODER,
    EncoderSpec,
    LearnedSpec,
    ModelRef,
    TranslatorRuntime,
    TranslatorSpec,
    networks_of,
)
from langlane.policies.policy import Policy
from langlane.storage.metrics import traffic

log = logging.getLogger(__name__)

# R3 names a hundred translators, most for languages that never come.
MOST_CHECKED_TRANSLATORS = 16
# Labels do not change which models a policy needs.
_ANY_LABELS = ("yes", "no")
_ENCODER_SIZES_MB = {
    DIRECT_ENCODER.model: 480,
    ENGLISH_ENCODER.model: 91,
    WIDE_ENCODER.model: 1_900,
}


def download_size_mb(model: str) -> int | None:
    return _ENCODER_SIZES_MB.get(model) or catalog.download_size_mb(model)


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
            "download_mb": download_size_mb(model),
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
            for network in networks_of(self.spec):
                load_encoder(network, resources)
        else:
            translators.prepare_translator(self.spec, resources)


def needed_models(policy: Policy) -> list[NeededModel]:
    """Its encoders, and the translators that it downloads. One that is fetched on demand lists
    the languages that need it."""
    served = served_models(policy)
    return [
        *(
            NeededModel(spec, queue, tuple(served[spec] if QUEUES[queue].loads_on_demand else ()))
            for spec, queue in encoders(policy).items()
        ),
        *(
            NeededModel(spec, role=Queue.TRANSLATE, languages=tuple(languages))
            for spec, languages in _downloaded_translators(policy).items()
        ),
    ]


def _downloaded_translators(policy: Policy) -> dict[TranslatorSpec, list[str]]:
    return {
        spec: languages
        for spec, languages in served_models(policy).items()
        if isinstance(spec, TranslatorSpec) and spec.runtime is not TranslatorRuntime.IMPORTED
    }


class Models:
    """`policy` is a name as for `build_policy`. The default is the active one."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._resources = deployment.resources

    def describe(self, policy: str | None = None) -> list[dict[str, object]]:
        return [model.describe(self._resources) for model in needed_models(self._policy(policy))]

    def pull(
        self, names: Sequence[str] = (), languages: str | None = None, policy: str | None = None
    ) -> Iterator[tuple[str, ModelUnavailableError | None]]:
        """Fetch the named models, or else the small encoders, and the models of `languages`."""
        model_store.forget_refusals(self._resources.cache_dir)
        frozen = self._policy(policy)
        wanted = [self._named(name, frozen) for name in names]
        codes = {parse_language(code) for code in (languages or "und").split(",") if code != "all"}
        wanted += [
            model
            for model in needed_models(frozen)
            if (languages == "all" or codes.intersection(model.languages))
            or not (names or model.languages)
        ]
        if idle := sorted(filter(None, codes.difference(*(model.languages for model in wanted)))):
            log.warning(
                "The policy %s needs no further model for %s.", frozen.name, ", ".join(idle)
            )
        for model in wanted:
            try:
                model.pull(self._resources)
                yield model.spec.model, None
            except ModelUnavailableError as error:
                yield model.spec.model, error

    def check(self, policy: Policy) -> None:
        """Load what an activation would start to use. Of many translators, only the busiest."""
        deployment, task = self._deployment, self._deployment.settings.task
        active = deployment.policies.active_if_set_up(task)
        serving = _downloaded_translators(active) if active else {}
        with deployment.database.read() as connection:
            seen = Counter(traffic.traffic(connection, task))
        new = {
            spec: sum(seen[code] for code in languages)
            for spec, languages in _downloaded_translators(policy).items()
            if not set(languages).issubset(serving.get(spec, ()))
        }
        checked = [
            spec
            for spec, messages in Counter(new).most_common(MOST_CHECKED_TRANSLATORS)
            if messages or len(new) <= MOST_CHECKED_TRANSLATORS
        ]
        unneeded = {
            model.spec
            for model in needed_models(policy)
            if model.languages and not any(seen[code] for code in model.languages)
        }
        try:
            for spec in (policy.direct_encoder, *served_models(policy)):
                if isinstance(spec, EncoderSpec) and spec not in unneeded:
                    deployment.models.classifier(spec, policy.labels)
                elif isinstance(spec, LearnedSpec):
                    deployment.models.learned(spec.model)
            for spec in checked:
                deployment.models.translator(spec)
        except ModelUnavailableError as error:
            raise ModelUnavailableError(f"Policy {policy.id} was not activated. {error}") from None
        if unchecked := len(new) - len(checked):
            log.warning("%d translators of rarer languages will be fetched when needed.", unchecked)

    def _policy(self, name: str | None) -> Policy:
        deployment, task = self._deployment, self._deployment.settings.task
        named = (
            named_policy(deployment, name) if name else deployment.policies.active_if_set_up(task)
        )
        if isinstance(named, Policy):
            return named
        return resolve_policy(deployment, PolicyRequest(labels=_ANY_LABELS, policy=name))

    def _named(self, name: str, policy: Policy) -> NeededModel:
        """The policy's model of that name, or else a translator as a new policy would pin it."""
        challengers = [
            NeededModel(spec, role=Queue.TRANSLATE)
            for spec in policy.translators.values()
            if spec.runtime is not TranslatorRuntime.IMPORTED
        ]
        for needed in (*needed_models(policy), NeededModel(policy.wide, Queue.WIDE), *challengers):
            if needed.spec.model == name:
                return needed
        known: list[ModelRef] = list((catalog.known_coverage(name) or {}).values())
        ref = (
            known[0] if len(set(known)) == 1 else translators.pin_translator(name, self._resources)
        )
        runtime = translators.choose_runtime(exact=False, resources=self._resources)
        spec = TranslatorSpec(**ref.model_dump(), runtime=runtime)
        return NeededModel(spec, role=Queue.TRANSLATE)
