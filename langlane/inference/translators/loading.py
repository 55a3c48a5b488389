"""Finds, converts and loads translators, and keeps a bounded number of them in memory."""

import ctypes
import logging
import sys
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from langlane.errors import ModelUnavailableError, first_line
from langlane.inference.machine import Resources, takes_gpu
from langlane.inference.model_store import converted, fetch, inspect_conversion, pin
from langlane.inference.sealed_folders import Inspection
from langlane.inference.translators.checkpoint import describe_checkpoint
from langlane.inference.translators.conversion import convert
from langlane.inference.translators.gpu import GPU_QUANTIZATION, gpu_problem, is_gpu_visible
from langlane.languages import language_name
from langlane.policies.models import ModelRef, TranslatorRuntime, TranslatorSpec
from langlane.policies.translator_catalog import stand_in_for, tags_by_language

log = logging.getLogger(__name__)

# Raise this when the files of a converted model change.
_FORM_VERSION = 1
_QUANTIZATIONS = {
    TranslatorRuntime.CT2_INT8: "int8_float32",
    TranslatorRuntime.CT2_FP32: "float32",
    TranslatorRuntime.CT2_CUDA: GPU_QUANTIZATION,
}


class Translator(Protocol):
    def to_english(self, texts: Sequence[str], language: str) -> list[str | None]:
        """One translation a text. None marks output that is empty, looping or cut off."""


def choose_runtime(exact: bool, resources: Resources) -> TranslatorRuntime:
    if exact:
        return TranslatorRuntime.CT2_FP32

    def find_problem() -> str | None:
        problem = gpu_problem()
        if problem and resources.device == "auto" and is_gpu_visible():
            log.warning("Translators will run on the CPU, since the GPU failed: %s.", problem)
        return problem

    on_gpu = takes_gpu(resources.device, "translators", find_problem)
    return TranslatorRuntime.CT2_CUDA if on_gpu else TranslatorRuntime.CT2_INT8


def pin_translator(name: str, resources: Resources) -> ModelRef:
    """Resolve a translator that the catalog does not know."""
    try:
        return pin(name, resources.cache_dir)
    except ModelUnavailableError as error:
        stand_in = stand_in_for(name.partition("@")[0])
        if stand_in is None:
            raise
        language, model = stand_in
        raise ModelUnavailableError(
            f"{name} is not among the OPUS-MT models that are known to be published. "
            f"For {language_name(language)}, name {model}. {error}"
        ) from error


def prepare_translator(spec: TranslatorSpec, resources: Resources) -> Path:
    """Download and convert the model if that is still to do, without loading it."""
    if spec.runtime is TranslatorRuntime.IMPORTED:
        raise ModelUnavailableError(
            f"{spec.model} is a set of imported translations and cannot translate new text. "
            "Import translations of these messages, or name a model."
        )
    if spec.runtime is TranslatorRuntime.CT2_CUDA and (problem := gpu_problem()):
        raise ModelUnavailableError(
            f"The policy runs {spec.model} on CUDA, and this machine has no usable GPU: "
            f"{problem}. Mend that, start the worker on another machine, or freeze a policy here."
        )
    to_form = partial(convert, spec.model, _QUANTIZATIONS[spec.runtime])
    return converted(spec, converted_form(spec), resources.cache_dir, to_form)


def inspect_translator(spec: TranslatorSpec, resources: Resources) -> Inspection:
    """The state of the files that it runs from."""
    return inspect_conversion(spec, converted_form(spec), resources.cache_dir)


def inspect_coverage(ref: ModelRef, resources: Resources) -> frozenset[str]:
    """The languages that a model translates into English, going by its own files."""
    checkpoint = describe_checkpoint(ref.model, fetch(ref, resources.cache_dir, with_weights=False))
    languages = frozenset(
        code
        for code in tags_by_language(checkpoint.tags)
        # No message is tagged with a group, such as gmq, "North Germanic languages".
        if not language_name(code).endswith(" languages")
    )
    if not languages:
        raise ModelUnavailableError(
            f"{ref.model} does not say which languages it translates. Set source_lang in its "
            'tokenizer_config.json, for example to "de" or "da+no+sv".'
        )
    return languages


class TranslatorPool:
    """The `capacity` most recently used translators."""

    def __init__(self, resources: Resources, capacity: int) -> None:
        self._resources = resources
        self._capacity = capacity
        self._loaded: OrderedDict[TranslatorSpec, Translator] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, spec: TranslatorSpec) -> Translator:
        """A dropped translator's memory is freed once no caller holds it."""
        with self._lock:
            if spec not in self._loaded:
                # In this order, a model that cannot be had evicts nothing, and the bound holds.
                folder = prepare_translator(spec, self._resources)
                self._make_room()
                self._loaded[spec] = _open(spec, folder, self._resources.threads)
            self._loaded.move_to_end(spec)
            return self._loaded[spec]

    def _make_room(self) -> None:
        if self._loaded and len(self._loaded) >= self._capacity:
            self._loaded.popitem(last=False)
            _return_freed_memory()


def converted_form(spec: TranslatorSpec) -> str:
    return f"ctranslate2-{_QUANTIZATIONS[spec.runtime]}-v{_FORM_VERSION}"


def _open(spec: TranslatorSpec, folder: Path, threads: int) -> Translator:
    from langlane.inference.translators.engine import SentenceTranslator

    try:
        return SentenceTranslator(spec, folder, threads)
    # The libraries share no error class, and tokenizers raises Exception itself.
    except Exception as error:
        raise ModelUnavailableError(
            f"{spec.model} could not be loaded: {first_line(error)}. "
            f"Delete {folder} to have it converted again."
        ) from error


def _return_freed_memory() -> None:
    import ctranslate2

    ctranslate2.clear_cpu_allocator_cache()
    # glibc keeps freed weights in its heaps until it is asked for them.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
