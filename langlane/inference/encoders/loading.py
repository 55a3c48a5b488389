"""Chooses an encoder's runtime, and loads it."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from langlane.errors import ModelUnavailableError, first_line
from langlane.inference.encoders.bridge import Bridge, BridgedEncoder
from langlane.inference.encoders.encoder import Encoder
from langlane.inference.encoders.int8.conversion import int8_folder
from langlane.inference.encoders.int8.layout import CONVERTER, FORM, ConversionOutcome
from langlane.inference.machine import Resources, torch_cuda_problem, uses_cuda
from langlane.inference.model_store import (
    conversion_folder,
    fetch,
    inspect_conversion,
    inspect_source,
)
from langlane.inference.sealed_folders import Inspection, Reopening
from langlane.policies.models import (
    DIRECT_ENCODER,
    ENGLISH_ENCODER,
    WIDE_ENCODER,
    EncoderRuntime,
    EncoderSpec,
    ModelRef,
    networks_of,
)

_KNOWN_TO_CONVERT = {ref.pinned_name for ref in (DIRECT_ENCODER, ENGLISH_ENCODER, WIDE_ENCODER)}
# These were trained with the prompt, which only their model cards mention.
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)
_E5_PROMPT = "query: "


def choose_runtime(ref: ModelRef, exact: bool, resources: Resources) -> EncoderRuntime:
    """The runtime to pin in a policy. Any model but the defaults is converted, to find out."""
    if exact:
        return EncoderRuntime.TORCH_FP32
    if uses_cuda(resources):
        return EncoderRuntime.CUDA_FP16
    if ref.pinned_name in _KNOWN_TO_CONVERT:
        return EncoderRuntime.ONNX_INT8
    refused = _int8_refusal(ref, resources)
    return EncoderRuntime.TORCH_FP32 if refused else EncoderRuntime.ONNX_INT8


def missing_prompt(ref: ModelRef, resources: Resources) -> str:
    """What the model expects before a text, unless its own settings add a prompt."""
    if not _E5.fullmatch(Path(ref.model).name):
        return ""
    folder = fetch(ref, resources.cache_dir, with_weights=False)
    settings = folder / "config_sentence_transformers.json"
    adds_one = settings.exists() and json.loads(settings.read_bytes()).get("default_prompt_name")
    return "" if adds_one else _E5_PROMPT


def load_encoder(spec: EncoderSpec, resources: Resources) -> Encoder:
    encoder = _load_network(spec, resources)
    if spec.bridge:
        _, direct = networks_of(spec)
        open_direct = partial(_load_network, direct, resources)
        return BridgedEncoder(encoder, Bridge.shipped(spec.bridge), open_direct)
    return _PromptedEncoder(encoder, spec.prompt) if spec.prompt else encoder


def _load_network(spec: EncoderSpec, resources: Resources) -> Encoder:
    if spec.runtime is EncoderRuntime.ONNX_INT8:
        return _CheckedInt8Encoder(spec, resources)
    device = "cuda" if spec.runtime is EncoderRuntime.CUDA_FP16 else "cpu"
    if device == "cuda" and (problem := torch_cuda_problem()):
        raise ModelUnavailableError(
            f"The policy runs {spec.model} on CUDA, and this machine has no usable GPU: {problem}. "
            "Run this worker on one that has, or freeze the policy here."
        )
    folder = fetch(spec, resources.cache_dir)
    from langlane.inference.encoders.torch_encoder import TorchEncoder

    return TorchEncoder(folder, device, resources.threads)


def inspect_encoder(spec: EncoderSpec, resources: Resources) -> Inspection:
    """The state of the files that it runs from."""
    if spec.runtime is EncoderRuntime.ONNX_INT8:
        return inspect_conversion(spec, FORM, resources.cache_dir)
    return inspect_source(spec, resources.cache_dir)


class _PromptedEncoder:
    def __init__(self, encoder: Encoder, prompt: str) -> None:
        self._encoder, self._prompt = encoder, prompt

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encoder.encode([self._prompt + text for text in texts])

    def encode_labels(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encoder.encode_labels([self._prompt + text for text in texts])


class _CheckedInt8Encoder:
    """An int8 encoder reads its files for as long as it runs, so they are watched."""

    def __init__(self, spec: EncoderSpec, resources: Resources) -> None:
        self._spec = spec
        self._resources = resources
        self._folder = conversion_folder(spec, FORM, resources.cache_dir)
        self._encoder = Reopening(self._folder, self._check_and_open)

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encoder.current().encode(texts)

    def encode_labels(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoder = self._encoder.current()
        # This opens the fp32 files.
        with _loading(self._spec, self._folder):
            return encoder.encode_labels(texts)

    def _check_and_open(self) -> Encoder:
        from langlane.inference.encoders.int8.encoder import Int8Encoder

        if refusal := _int8_refusal(self._spec, self._resources):
            raise ModelUnavailableError(
                f"{self._spec.model} cannot run in int8 on this machine: {refusal}. Use --exact."
            )
        with _loading(self._spec, self._folder):
            return Int8Encoder(self._folder, self._resources.threads)


def _int8_refusal(ref: ModelRef, resources: Resources) -> str | None:
    folder = int8_folder(ref, resources.cache_dir)
    with _loading(ref, folder):
        outcome = ConversionOutcome.read(folder)
        if not outcome.refusal or outcome.converter >= CONVERTER:
            return outcome.refusal
        shutil.rmtree(folder)
    return _int8_refusal(ref, resources)


@contextmanager
def _loading(ref: ModelRef, folder: Path) -> Iterator[None]:
    try:
        yield
    # ONNX Runtime's and the tokenizer's errors share no narrower class.
    except Exception as error:
        raise ModelUnavailableError(
            f"The int8 files of {ref.model} cannot be loaded ({first_line(error)}). "
            f"Delete {folder} to have them made again."
        ) from error
