"""The models that a process holds in memory."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TYPE_CHECKING

from langlane.errors import ModelUnavailableError
from langlane.inference.classifier import ZeroShotClassifier
from langlane.inference.encoders.bridge import SCORE_SCALE
from langlane.inference.encoders.loading import load_encoder
from langlane.inference.machine import Resources
from langlane.inference.translators.loading import Translator, TranslatorPool, prepare_translator
from langlane.policies.labels import Label
from langlane.policies.models import EncoderSpec, TranslatorSpec

if TYPE_CHECKING:
    from langlane.inference.learned.model import LearnedModel


MAX_ENCODERS = 6
MAX_LEARNED = 16
MAX_LABEL_SETS = 64
# A backlog must not ask for a missing model once for each batch.
FAILURE_MEMORY_S = 30.0


class _PatientLoader[Spec: Hashable, Model]:
    """Loads a model once however many ask, and does not ask again at once for one that failed."""

    def __init__(self, load: Callable[[Spec], Model]) -> None:
        self._load = load
        # One each, so that a download holds up only those who need that model.
        self._locks: dict[Spec, threading.Lock] = {}
        self._failures: dict[Spec, tuple[float, str]] = {}

    def __call__(self, spec: Spec) -> Model:
        with self._locks.setdefault(spec, threading.Lock()):
            retry_at, cause = self._failures.get(spec, (0.0, ""))
            if time.monotonic() < retry_at:
                raise ModelUnavailableError(cause)
            try:
                return self._load(spec)
            except ModelUnavailableError as error:
                self._failures[spec] = (time.monotonic() + FAILURE_MEMORY_S, str(error))
                raise


def _open_learned(body: bytes) -> LearnedModel:
    from langlane.inference.learned.model import LearnedModel

    return LearnedModel.from_bytes(body)


class LoadedModels:
    def __init__(
        self, resources: Resources, max_translators: int, read_learned: Callable[[str], bytes]
    ) -> None:
        self.resources = resources
        load = lru_cache(MAX_ENCODERS)(lambda spec: load_encoder(spec, resources))
        self.learned = _PatientLoader(
            lru_cache(MAX_LEARNED)(lambda id_: _open_learned(read_learned(id_)))
        )
        self.encoder = _PatientLoader(load)
        self._translator = _PatientLoader(TranslatorPool(resources, max_translators).get)
        # Keyed by the loaded encoder, so that one which was dropped is not used beside its reload.
        self._classifier: Callable[..., ZeroShotClassifier] = lru_cache(MAX_LABEL_SETS)(
            ZeroShotClassifier
        )

    def classifier(self, spec: EncoderSpec, labels: tuple[Label, ...]) -> ZeroShotClassifier:
        return self._classifier(self.encoder(spec), labels, SCORE_SCALE if spec.bridge else 1.0)

    def translator(self, spec: TranslatorSpec) -> Translator:
        return self._translator(spec)

    def prepare_translator(self, spec: TranslatorSpec) -> None:
        """Download and convert it, without holding up those that are loaded."""
        prepare_translator(spec, self.resources)
