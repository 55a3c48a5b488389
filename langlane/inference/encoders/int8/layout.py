"""The files of a converted encoder."""

from pathlib import Path
from typing import Self

from langlane.policies.models import Frozen

# Raise the number whenever the files or the numbers in them change.
FORM = "onnx-int8-v1"

INT8_GRAPH = "int8.onnx"
FP32_GRAPH = "fp32.onnx"
WORD_VECTORS = "word-vectors.npy"
TOKENIZER = "tokenizer.json"
PROMPT = "prompt.txt"
UNIGRAM_PIECES = "unigram-pieces.npz"
_OUTCOME = "verdict.json"
# Raise this when the converter takes more kinds of model, so that older refusals are dropped.
CONVERTER = 2


class ConversionOutcome(Frozen):
    """How a conversion ended. A refusal is kept too, so that it is not tried again."""

    refusal: str | None = None
    # The int8 vectors' distance from fp32, as a share of the spread between texts.
    relative_error: float | None = None
    converter: int = 1

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _OUTCOME).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / _OUTCOME).write_text(self.model_dump_json(), encoding="utf-8")
