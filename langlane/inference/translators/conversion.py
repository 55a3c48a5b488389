"""Converts a checkpoint into a folder that translates without torch or transformers."""

import json
import logging
import shutil
import sys
from pathlib import Path

from langlane.inference.converter_process import as_converter, run_converter
from langlane.inference.translators.checkpoint import CHECKPOINT_FILE, describe_checkpoint
from langlane.inference.translators.trial import try_conversion
from langlane.inference.translators.vocabulary import (
    SENTENCEPIECE_FILE,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
)
from langlane.policies.translator_catalog import licence_of

logger = logging.getLogger(__name__)


def convert(model: str, quantization: str, source: Path, target: Path) -> None:
    checkpoint = describe_checkpoint(model, source)
    licence = licence_of(model)
    if licence and not licence.commercial_use:
        logger.warning("%s is licensed under %s: non-commercial use only.", model, licence.name)

    command: list[str | Path] = [__name__, source, target, quantization]
    run_converter(model, quantization, command, {"HF_HUB_OFFLINE": "1"})
    (target / CHECKPOINT_FILE).write_text(checkpoint.model_dump_json(), encoding="utf-8")
    try_conversion(model, target)


def _convert_here(source: Path, target: Path, quantization: str) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    TransformersConverter(str(source)).convert(str(target), quantization=quantization, force=True)
    tokenizer = AutoTokenizer.from_pretrained(source)
    if hasattr(tokenizer, "backend_tokenizer"):
        tokenizer.backend_tokenizer.save(str(target / TOKENIZER_FILE), pretty=False)
    else:
        # Marian has a file for each side, and M2M100 one for both.
        pieces = tokenizer.spm_files[0] if hasattr(tokenizer, "spm_files") else tokenizer.spm_file
        shutil.copyfile(pieces, target / SENTENCEPIECE_FILE)
    (target / SPECIAL_TOKENS_FILE).write_text(json.dumps(tokenizer.all_special_tokens))


if __name__ == "__main__":
    with as_converter():
        _convert_here(source=Path(sys.argv[1]), target=Path(sys.argv[2]), quantization=sys.argv[3])
