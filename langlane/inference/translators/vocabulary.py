"""Text to tokens and back, for a converted model."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

TOKENIZER_FILE = "tokenizer.json"
SENTENCEPIECE_FILE = "source.spm"
SPECIAL_TOKENS_FILE = "special_tokens.json"
_WORD_START = "▁"
_CLAUSE_ENDS = tuple(",;:，、；：،؛፣፤")


class TranslatorVocabulary:
    def __init__(self, folder: Path) -> None:
        self.tokenize = _load_tokenizer(folder)
        self._special = frozenset(json.loads((folder / SPECIAL_TOKENS_FILE).read_bytes()))

    def text_of(self, tokens: Iterable[str]) -> str:
        joined = "".join(token for token in tokens if token not in self._special)
        return " ".join(joined.replace(_WORD_START, " ").split())


def cut_to_fit(tokens: Sequence[str], limit: int) -> Iterator[Sequence[str]]:
    """Runs of at most `limit` tokens, cut after a clause or else between words."""
    start = 0
    while len(tokens) - start > limit:
        places = range(start + limit, start + limit // 2, -1)
        cut = max(
            places,
            key=lambda at: (tokens[at - 1].endswith(_CLAUSE_ENDS), tokens[at][:1] == _WORD_START),
        )
        yield tokens[start:cut]
        start = cut
    yield tokens[start:]


def _load_tokenizer(folder: Path) -> Callable[[str], list[str]]:
    if (folder / SENTENCEPIECE_FILE).exists():
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_proto=(folder / SENTENCEPIECE_FILE).read_bytes())
        return lambda text: pieces.encode(text, out_type=str)

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str((folder / TOKENIZER_FILE).read_text(encoding="utf-8"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    # "deu_Latn" in a message is text, not an order to the model.
    tokenizer.encode_special_tokens = True

    def tokenize(text: str) -> list[str]:
        encoding = tokenizer.encode(text, add_special_tokens=False)
        # As in SentencePiece, unknown characters keep their spelling. The model still sees <unk>.
        return [
            text[start:end] if token == "<unk>" else token
            for token, (start, end) in zip(encoding.tokens, encoding.offsets, strict=True)
        ]

    return tokenize
