"""Translates messages sentence by sentence on CTranslate2."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import ctranslate2

from langlane.errors import ModelUnavailableError
from langlane.inference.translators.batching import padded_width, plan_batches
from langlane.inference.translators.checkpoint import CHECKPOINT_FILE, Checkpoint
from langlane.inference.translators.gpu import load_packaged_cublas
from langlane.inference.translators.prompts import Prompt, Prompts
from langlane.inference.translators.trust import is_looping, output_cap
from langlane.inference.translators.vocabulary import TranslatorVocabulary, cut_to_fit
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.text.characters import without_shouting
from langlane.text.links import has_words
from langlane.text.sentences import split_sentences

_END = "</s>"
# Longer than nearly any sentence, and short enough for its English to fit 512 positions.
_MAX_PIECE_TOKENS = 160


@dataclass(frozen=True)
class _Piece:
    """What the model is given at one time: a sentence, or part of a very long one."""

    prompt: Prompt
    tokens: tuple[str, ...]

    @property
    def source(self) -> list[str]:
        return [*self.prompt.source_prefix, *self.tokens, _END]


class SentenceTranslator:
    def __init__(self, spec: TranslatorSpec, folder: Path, threads: int) -> None:
        checkpoint = Checkpoint.model_validate_json((folder / CHECKPOINT_FILE).read_bytes())
        if not (folder / "config.json").is_file():
            # CTranslate2 would go on with defaults that do not fit the model.
            raise FileNotFoundError("config.json is missing")
        on_gpu = spec.runtime is TranslatorRuntime.CT2_CUDA
        if on_gpu:
            load_packaged_cublas()
        self._spec = spec
        self._positions = checkpoint.positions
        self._vocabulary = TranslatorVocabulary(folder)
        self._prompts = Prompts(checkpoint, self._vocabulary)
        # Streams share the weights, and decoding is too fine-grained to split across cores well.
        self._streams = 1 if on_gpu else threads
        self._model = ctranslate2.Translator(
            str(folder),
            device="cuda" if on_gpu else "cpu",
            inter_threads=self._streams,
            intra_threads=1,
            max_queued_batches=-1,
        )

    def to_english(self, texts: Sequence[str], language: str) -> list[str | None]:
        messages = [list(self._parts(text, language)) for text in texts]
        pieces = (part for parts in messages for part in parts if isinstance(part, _Piece))
        english = self._translate(list(dict.fromkeys(pieces)))
        return [
            _joined([english[part] if isinstance(part, _Piece) else part for part in parts])
            for parts in messages
        ]

    def _parts(self, text: str, language: str) -> Iterator[_Piece | str]:
        """The message in order: pieces to translate, and text that passes through."""
        prompt = self._prompts.for_text(text, language)
        if prompt is None:
            raise ModelUnavailableError(
                f"{self._spec.model} does not translate {language!r}. Name another translator."
            )
        limit = min(_MAX_PIECE_TOKENS, self._positions // 3)
        for sentence in split_sentences(text):
            if not has_words(sentence):
                yield sentence
                continue
            for tokens in cut_to_fit(self._vocabulary.tokenize(without_shouting(sentence)), limit):
                spelled = self._vocabulary.text_of(tokens)
                yield _Piece(prompt, tuple(tokens)) if has_words(spelled) else spelled

    def _translate(self, pieces: list[_Piece]) -> dict[_Piece, str | None]:
        plan = plan_batches([len(piece.source) for piece in pieces], self._streams)
        batches = [[pieces[index] for index in indexes] for indexes in plan]
        pending = [self._submit(batch) for batch in batches]
        return {
            piece: self._trusted_text(piece, future.result().hypotheses[0])
            for batch, futures in zip(batches, pending, strict=True)
            for piece, future in zip(batch, futures, strict=True)
        }

    def _submit(self, batch: list[_Piece]) -> list[ctranslate2.AsyncTranslationResult]:
        sources = [piece.source for piece in batch]
        prefixes = [list(piece.prompt.target_prefix) for piece in batch]
        longest = max(map(len, sources))
        width = min(padded_width(longest), self._positions)
        if longest < width:
            # CTranslate2 pads to the longest row. This one sets the width, and ends at once.
            sources.append([_END] * width)
            prefixes.append([_END])
        futures = self._model.translate_batch(
            sources,
            prefixes,
            asynchronous=True,
            beam_size=self._spec.beam_size,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=max(map(self._cap, batch)),
        )
        return list(futures[: len(batch)])

    def _cap(self, piece: _Piece) -> int:
        return min(output_cap(len(piece.tokens)), self._positions - 1)

    def _trusted_text(self, piece: _Piece, output: list[str]) -> str | None:
        # A batch runs to its longest cap. Judging each piece by its own keeps neighbours out of it.
        if len(output) >= self._cap(piece) or is_looping(piece.tokens, output):
            return None
        text = self._vocabulary.text_of(output[len(piece.prompt.target_prefix) :])
        return text if any(map(str.isalnum, text)) else None


def _joined(parts: list[str | None]) -> str | None:
    if None in parts:
        # Leaving out a failed sentence could leave out the request itself.
        return None
    return " ".join(filter(None, parts)) or None
