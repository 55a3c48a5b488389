"""Runs a converted encoder on ONNX Runtime."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from langlane.inference.encoders.batching import equal_length_batches
from langlane.inference.encoders.int8.layout import FP32_GRAPH, INT8_GRAPH, WORD_VECTORS
from langlane.inference.encoders.int8.tokenizer import TextTokenizer
from langlane.inference.vectors import unit

# Larger batches are slower: their activations no longer fit in a core's own cache.
_MAX_BATCH_TOKENS = 256
# So few texts get streams of their own, and do not queue behind a backlog's.
_EXPRESS_TEXTS = 64


class Int8Encoder:
    """All callers share `threads` single-threaded streams, which share one copy of the weights."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._folder = folder
        self._tokenizer = TextTokenizer(folder)
        self._word_vectors = np.load(folder / WORD_VECTORS, mmap_mode="r")
        self._session = _open_session(folder / INT8_GRAPH, pack_weights=True)
        self._tokenizing = threading.Lock()
        self._streams = ThreadPoolExecutor(threads, thread_name_prefix="encoder")
        self._express = ThreadPoolExecutor(threads, thread_name_prefix="encoder-express")

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encode(texts, self._session)

    def encode_labels(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # A label's rounding error would tilt every message's score the same way, so labels get
        # fp32. Unpacked weights are only mapped from disk, and are let go on return.
        return self._encode(texts, _open_session(self._folder / FP32_GRAPH, pack_weights=False))

    def _encode(
        self, texts: Sequence[str], session: onnxruntime.InferenceSession
    ) -> NDArray[np.float32]:
        is_express = len(texts) <= _EXPRESS_TEXTS
        # One caller at a time, so that the first one's batches run while the next one tokenizes.
        with nullcontext() if is_express else self._tokenizing:
            token_ids = [self._tokenizer.token_ids(text) for text in texts]
        vectors = np.empty((len(texts), session.get_outputs()[0].shape[1]), np.float32)

        def run(rows: list[int]) -> None:
            words = self._word_vectors[np.array([token_ids[row] for row in rows])]
            vectors[rows] = session.run(None, {"words": words})[0]

        batches = equal_length_batches(token_ids, _MAX_BATCH_TOKENS)
        if len(batches) == 1:
            run(batches[0])
        else:
            streams = self._express if is_express else self._streams
            list(streams.map(run, batches))
        return unit(vectors)


def _open_session(graph: Path, pack_weights: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph is already as it should run. The optimiser would slow the start, and would fuse
    # Add and LayerNormalization into a kernel that is five times slower than the two.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # A memory plan is kept for each input shape, and there are thousands of shapes.
    options.enable_mem_pattern = False
    if not pack_weights:
        options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
