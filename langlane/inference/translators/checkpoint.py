"""Tells a checkpoint's family and languages from its files, without loading it."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Any

from langlane.errors import ModelUnavailableError, first_line
from langlane.policies import translator_languages as tables
from langlane.policies.models import Frozen

CHECKPOINT_FILE = "checkpoint.json"
_NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
MADLAD_TO_ENGLISH = "<2en>"
# T5 has no table of positions. This is the length that it was trained on.
_T5_POSITIONS = 512


class Family(StrEnum):
    MARIAN = "marian"
    M2M100 = "m2m100"
    NLLB = "nllb"
    MADLAD = "madlad"
    FLAN_T5 = "flan-t5"


class Checkpoint(Frozen):
    family: Family
    # Source languages, in the model's own spelling.
    tags: tuple[str, ...]
    positions: int


def describe_checkpoint(model: str, folder: Path) -> Checkpoint:
    try:
        config = _read_json(folder / "config.json")
        family, tags = _family_and_tags(config.get("model_type"), folder)
        positions = config.get("max_position_embeddings", _T5_POSITIONS)
        return Checkpoint(family=family, tags=tuple(tags), positions=positions)
    except (OSError, ValueError) as error:
        raise ModelUnavailableError(
            f"{model} cannot be used as a translator: {first_line(error)}. "
            "Name a Marian (OPUS-MT), M2M100, NLLB or T5 model that translates into English."
        ) from error


def _family_and_tags(model_type: str | None, folder: Path) -> tuple[Family, list[str]]:
    match model_type:
        case "marian":
            return Family.MARIAN, _marian_tags(_read_json(folder / "tokenizer_config.json"))
        # NLLB has M2M100's architecture, so only the tokenizer tells them apart.
        case "m2m_100" if (folder / "vocab.json").exists():
            return Family.M2M100, tables.M2M100.split()
        case "m2m_100":
            tags = [token for token in _tokens(folder) if _NLLB_TAG.fullmatch(token)]
            return Family.NLLB, tags or tables.NLLB.split()
        case "t5" if MADLAD_TO_ENGLISH in _tokens(folder):
            return Family.MADLAD, tables.MADLAD.split()
        case "t5":
            return Family.FLAN_T5, list(tables.FLAN_T5)
    raise ValueError(f"its model type is {model_type!r}")


def _marian_tags(tokenizer_config: dict[str, Any]) -> list[str]:
    target = tokenizer_config.get("target_lang")
    if target not in (None, "en", "eng"):
        raise ValueError(f"it translates into {target!r}")
    if tokenizer_config.get("separate_vocabs"):
        raise ValueError("CTranslate2 cannot convert separate source and target vocabularies")
    source: str = tokenizer_config.get("source_lang") or ""
    if source == "mul":
        return tables.OPUS_MT_MULTILINGUAL.split()
    return source.replace("+", " ").split()


def _tokens(folder: Path) -> list[str]:
    path = folder / "tokenizer.json"
    if not path.exists():
        return []
    tokenizer = _read_json(path)
    vocabulary = tokenizer["model"]["vocab"]
    # A unigram vocabulary is a list of (token, score) pairs.
    return [*dict(vocabulary), *(added["content"] for added in tokenizer["added_tokens"])]


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
