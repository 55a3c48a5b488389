"""Converts the model in one folder into another, and prints the share done as it goes."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer

from langlane.errors import first_line
from langlane.inference.converter_process import as_converter, report_progress
from langlane.inference.encoders.batching import equal_length_batches
from langlane.inference.encoders.int8.calibration import drawn_sequences, observe, sample_texts
from langlane.inference.encoders.int8.encoder import Int8Encoder
from langlane.inference.encoders.int8.fp32_network import save_fp32
from langlane.inference.encoders.int8.int8_network import save_int8
from langlane.inference.encoders.int8.layout import (
    CONVERTER,
    FP32_GRAPH,
    INT8_GRAPH,
    WORD_VECTORS,
    ConversionOutcome,
)
from langlane.inference.encoders.int8.tokenizer import TextTokenizer, save_tokenizer
from langlane.inference.encoders.int8.weights import Floats, read_weights, why_unsupported
from langlane.inference.encoders.torch_encoder import open_model

MAX_RELATIVE_ERROR = 0.08
_CALIBRATION_BATCH_TOKENS = 1024


def convert(source: Path, target: Path) -> ConversionOutcome:
    model = open_model(source, "cpu")
    if reason := why_unsupported(model):
        return ConversionOutcome(refusal=reason)
    try:
        return _convert_and_check(model, target)
    # Some variant of a supported family that does not fit its mould. It still runs in fp32.
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        return ConversionOutcome(refusal=f"it is built in an unexpected way ({first_line(error)})")


def _convert_and_check(model: SentenceTransformer, target: Path) -> ConversionOutcome:
    calibration_texts, check_texts = sample_texts()
    expected = model.encode(check_texts, batch_size=4, normalize_embeddings=True)
    _write_files(model, calibration_texts, target)

    encoder = Int8Encoder(target, threads=1)
    both_precisions = np.stack([encoder.encode(check_texts), encoder.encode_labels(check_texts)])
    error = _relative_error(both_precisions, np.asarray(expected))
    if error <= MAX_RELATIVE_ERROR:
        return ConversionOutcome(relative_error=error)
    return ConversionOutcome(
        refusal=f"its vectors move by {error:.0%}, and {MAX_RELATIVE_ERROR:.0%} is allowed"
    )


def _write_files(model: SentenceTransformer, texts: list[str], target: Path) -> None:
    transformer: Any = model[0]
    weights = read_weights(model)
    max_tokens = min(transformer.max_seq_length, len(weights.positions))
    original = model.tokenizer.backend_tokenizer
    report_progress(0.2)
    prompt = model.prompts.get(model.default_prompt_name or "") or ""
    save_tokenizer(original, max_tokens, prompt, target)
    np.save(target / WORD_VECTORS, weights.words.astype(np.float16))
    save_fp32(weights, target / FP32_GRAPH)

    tokenizer = TextTokenizer(target)
    sequences = [tokenizer.token_ids(text) for text in texts]
    sequences += drawn_sequences(tokenizer.token_ids(""), original.get_vocab_size(), max_tokens)
    batches = [
        [sequences[row] for row in rows]
        for rows in equal_length_batches(sequences, _CALIBRATION_BATCH_TOKENS)
    ]
    statistics = observe(transformer.auto_model, _reporting(batches, 0.3, 0.8))
    save_int8(weights, _reporting(statistics, 0.8, 0.95), target / INT8_GRAPH)


def _relative_error(runs: Floats, expected: Floats) -> float:
    """The worst run's. A cosine would flatter models whose vectors all point much the same way."""
    squared_error = np.square(runs - expected).sum(axis=2).mean(axis=1).max()
    return float(np.sqrt(squared_error / expected.var(axis=0).sum()))


def _reporting[Step](steps: Sequence[Step], start: float, end: float) -> Iterator[Step]:
    for done, step in enumerate(steps, 1):
        yield step
        report_progress(start + (end - start) * done / len(steps))


def _main(source: Path, target: Path) -> None:
    report_progress(0.1)
    outcome = convert(source, target)
    if outcome.refusal:
        for file in target.iterdir():
            file.unlink()
    outcome.model_copy(update={"converter": CONVERTER}).write(target)


if __name__ == "__main__":
    with as_converter():
        _main(source=Path(sys.argv[1]), target=Path(sys.argv[2]))
