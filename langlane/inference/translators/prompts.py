"""The tokens with which each model family is asked for English."""

from dataclasses import dataclass

from langlane.inference.translators.checkpoint import MADLAD_TO_ENGLISH, Checkpoint, Family
from langlane.inference.translators.vocabulary import TranslatorVocabulary
from langlane.policies.translator_catalog import tags_by_language
from langlane.policies.translator_languages import FLAN_T5

_FLAN_T5_PROMPT = "translate {language} to English:"
_SIMPLIFIED, _TRADITIONAL = "zho_Hans", "zho_Hant"


@dataclass(frozen=True)
class Prompt:
    source_prefix: tuple[str, ...] = ()
    target_prefix: tuple[str, ...] = ()


class Prompts:
    def __init__(self, checkpoint: Checkpoint, vocabulary: TranslatorVocabulary) -> None:
        self._family = checkpoint.family
        self._tags = tags_by_language(checkpoint.tags)
        self._reads_traditional = _TRADITIONAL in checkpoint.tags
        self._tokenize = vocabulary.tokenize

    def for_text(self, text: str, language: str) -> Prompt | None:
        """None where the model must be told the language, and has no name for this one."""
        tag = self._tags.get(language)
        if tag == _SIMPLIFIED and self._reads_traditional and _is_traditional(text):
            tag = _TRADITIONAL
        match self._family:
            case Family.MARIAN:
                return Prompt()
            case Family.MADLAD:
                return Prompt(tuple(self._tokenize(MADLAD_TO_ENGLISH)))
            case Family.NLLB if tag:
                return Prompt(source_prefix=(tag,), target_prefix=("eng_Latn",))
            case Family.M2M100 if tag:
                return Prompt(source_prefix=(f"__{tag}__",), target_prefix=("__en__",))
            case Family.FLAN_T5 if tag:
                return Prompt(tuple(self._tokenize(_FLAN_T5_PROMPT.format(language=FLAN_T5[tag]))))
        return None


def _is_traditional(text: str) -> bool:
    # Each of these character sets lacks the other script's forms.
    hanzi = "".join(character for character in text if "\u4e00" <= character <= "\u9fff")
    return len(hanzi.encode("big5", "ignore")) > len(hanzi.encode("gb2312", "ignore"))
