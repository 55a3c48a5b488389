"""Chooses an encoder's runtime, and loads it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from langlane.errors import ModelUnavailableError, first_line
from langlane.inference.encoders.int8.conversion import int8_folder
from langlane.inference.encoders.int8.layout import FORM, ConversionOutcome
from langlane.inference.machine import Resources, has_cuda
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
    EncoderRuntime,
    EncoderSpec,
    ModelRef,
)

_KNOWN_TO_CONVERT = {(ref.model, ref.revision) for ref in (DIRECT_ENCODER, ENGLISH_ENCODER)}


class Encoder(Protocol):
    """Turns texts into unit vectors, one row each, in order. Threads may share one."""

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]: ...

    def encode_labels(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """More exact than `encode` where it can be, and slower: keep the result."""


def choose_runtime(ref: ModelRef, exact: bool, resources: Resources) -> EncoderRuntime:
    """The runtime to pin in a policy. Any model but the defaults is converted, to find out."""
    if exact:
        return EncoderRuntime.TORCH_FP32
    if has_cuda():
        return EncoderRuntime.CUDA_FP16
    if (ref.model, ref.revision) in _KNOWN_TO_CONVERT:
        return EncoderRuntime.ONNX_INT8
    refused = _int8_refusal(ref, resources)
    return EncoderRuntime.TORCH_FP32 if refused else EncoderRuntime.ONNX_INT8


def load_encoder(spec: EncoderSpec, resources: Resources) -> Encoder:
    if spec.runtime is EncoderRuntime.ONNX_INT8:
        return _CheckedInt8Encoder(spec, resources)
    device = "cuda" if spec.runtime is EncoderRuntime.CUDA_FP16 else "cpu"
    if device == "cuda" and not has_cuda():
        raise ModelUnavailableError(
            f"The policy runs {spec.model} on CUDA, and this machine has no usable GPU. "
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
        return ConversionOutcome.read(folder).refusal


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
