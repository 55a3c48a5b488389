"""Finds out whether CTranslate2 can compute on this machine's GPU.

Counting the devices is not enough. CTranslate2 loads cuBLAS only at the first matrix product, and
some GPUs fail only at a product in int8. So a tiny model is made, and run on the device.
"""

import ctypes
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import metadata

from langlane.errors import ModelUnavailableError
from langlane.inference.translators.child import as_child, problem_in_child

# T5's activations overflow float16, so a GPU computes as the CPU does.
GPU_QUANTIZATION = "int8_float32"
_CUBLAS_PACKAGE = "nvidia-cublas-cu12"
# The second needs the first.
_CUBLAS_LIBRARIES = ("libcublasLt.so.12", "libcublas.so.12")
# On a GPU that is newer than CTranslate2, the driver first compiles every kernel.
_PATIENCE_S = 180
_WIDTH = 64
# Real vocabularies have odd sizes, which some GPUs refuse in int8.
_TOKENS = ("<unk>", "<s>", "</s>", *(f"word{number}" for number in range(62)))


def is_gpu_visible() -> bool:
    import ctranslate2

    return bool(ctranslate2.get_cuda_device_count())


def gpu_problem() -> str | None:
    """Why CTranslate2 cannot compute on a GPU, or None if it can."""
    if not is_gpu_visible():
        return "CTranslate2 finds no GPU"
    try:
        _require_working_gpu()
    except ModelUnavailableError as error:
        return str(error)
    return None


def load_packaged_cublas() -> None:
    """pip puts cuBLAS where CTranslate2 does not look, but it finds a library that is loaded."""
    with suppress(metadata.PackageNotFoundError):
        files = {file.name: file for file in metadata.files(_CUBLAS_PACKAGE) or ()}
        for name in _CUBLAS_LIBRARIES:
            if name in files:
                # The system may still have one that loads.
                with suppress(OSError):
                    ctypes.CDLL(str(files[name].locate()))


# Only success is remembered, since a GPU that is full now may be free later.
@cache
def _require_working_gpu() -> None:
    problem = problem_in_child([__name__, "cuda"], _PATIENCE_S)
    if problem and _CUBLAS_LIBRARIES[-1] in problem:
        problem += f" (`pip install {_CUBLAS_PACKAGE}` provides it)"
    if problem:
        raise ModelUnavailableError(problem)


def _run_tiny_model(device: str) -> None:
    import ctranslate2

    load_packaged_cublas()
    with tempfile.TemporaryDirectory() as folder:
        _save_tiny_model(folder)
        model = ctranslate2.Translator(folder, device=device, intra_threads=1)
    model.translate_batch([list(_TOKENS[:5])] * 3, beam_size=1, max_decoding_length=4)


def _save_tiny_model(folder: str) -> None:
    import numpy as np
    from ctranslate2.specs import TransformerSpec

    spec = TransformerSpec.from_config(num_layers=1, num_heads=2)
    encoder, decoder = spec.encoder.layer[0], spec.decoder.layer[0]
    rows_of_layers = {
        spec.encoder.embeddings[0]: len(_TOKENS),
        spec.decoder.embeddings: len(_TOKENS),
        spec.decoder.projection: len(_TOKENS),
        # Queries, keys and values share a matrix where they have one source.
        encoder.self_attention.linear[0]: 3 * _WIDTH,
        decoder.self_attention.linear[0]: 3 * _WIDTH,
        decoder.attention.linear[0]: _WIDTH,
        decoder.attention.linear[1]: 2 * _WIDTH,
    }
    attentions = (encoder.self_attention, decoder.self_attention, decoder.attention)
    for attention in attentions:
        rows_of_layers[attention.linear[-1]] = _WIDTH
    for ffn in (encoder.ffn, decoder.ffn):
        rows_of_layers |= {ffn.linear_0: _WIDTH, ffn.linear_1: _WIDTH}
    chance = np.random.default_rng(0)
    for layer, rows in rows_of_layers.items():
        layer.weight = chance.standard_normal((rows, _WIDTH), dtype=np.float32)
    for part in (spec.encoder, spec.decoder, encoder.ffn, decoder.ffn, *attentions):
        part.layer_norm.gamma = np.ones(_WIDTH, dtype=np.float32)
        part.layer_norm.beta = np.zeros(_WIDTH, dtype=np.float32)
    spec.register_source_vocabulary(list(_TOKENS))
    spec.register_target_vocabulary(list(_TOKENS))
    spec.validate()
    spec.optimize(quantization=GPU_QUANTIZATION)
    spec.save(folder)


if __name__ == "__main__":
    as_child(lambda: _run_tiny_model(device=sys.argv[1]))
