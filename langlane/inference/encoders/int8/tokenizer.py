"""Gives the token ids of the model's own tokenizer, with less memory and a faster start."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from langlane.inference.encoders.int8.layout import PROMPT, TOKENIZER, UNIGRAM_PIECES
from langlane.inference.encoders.long_texts import readable_head

_UNKNOWN_PENALTY = 10.0
_LONGEST_CACHED_WORD = 32


class Unigram:
    """Splits a word into its likeliest pieces, and breaks ties as `tokenizers` does.

    For 250,000 pieces that library needs 270 MB and a second to load, and SentencePiece splits
    runs such as "!!!!!!" differently.
    """

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            pieces = stored["pieces"].tobytes().decode().split("\0")
            self._scores: list[float] = stored["scores"].tolist()
            self._unknown_id = int(stored["unknown_id"])
            self.added_ids = {pieces[index]: index for index in stored["added_ids"].tolist()}
        self._ids = dict(zip(pieces, range(len(pieces)), strict=True))
        self._longest_piece = max(map(len, pieces))
        self._unknown_score = min(self._scores) - _UNKNOWN_PENALTY
        self._cached_search = lru_cache(maxsize=20_000)(self._search)

    def split(self, word: str) -> tuple[int, ...]:
        return self._search(word) if len(word) > _LONGEST_CACHED_WORD else self._cached_search(word)

    def _search(self, word: str) -> tuple[int, ...]:
        find, scores, unknown_id = self._ids.get, self._scores, self._unknown_id
        # For each prefix of the word: its best score, and the start and id of its last piece.
        best = [(0.0, 0, unknown_id)]
        for end in range(1, len(word) + 1):
            choice = (-math.inf, 0, unknown_id)
            for start in range(max(0, end - self._longest_piece), end):
                piece_id = find(word[start:end])
                if (
                    piece_id is not None
                    and (total := best[start][0] + scores[piece_id]) > choice[0]
                ):
                    choice = (total, start, piece_id)
            if piece_id is None and (total := best[-1][0] + self._unknown_score) > choice[0]:
                choice = (total, end - 1, unknown_id)
            best.append(choice)

        backwards: list[int] = []
        end = len(word)
        while end:
            _, end, last_id = best[end]
            # A run of unknown characters is one token.
            if last_id != unknown_id or backwards[-1:] != [unknown_id]:
                backwards.append(last_id)
        return tuple(reversed(backwards))


class TextTokenizer:
    def __init__(self, folder: Path) -> None:
        config = (folder / TOKENIZER).read_text(encoding="utf-8")
        self._pipeline = Tokenizer.from_str(config)
        settings = json.loads(config)
        model = settings["model"]
        self._max_tokens: int = settings["truncation"]["max_length"]
        prompt = folder / PROMPT
        self._prompt = prompt.read_bytes().decode() if prompt.exists() else ""
        self._unigram = None
        # A vocabulary that ends at the unknown token has its pieces in a file of their own.
        if model["type"] == "Unigram" and len(model["vocab"]) - 1 == model["unk_id"]:
            self._unigram = Unigram(folder / UNIGRAM_PIECES)
            added = sorted(self._unigram.added_ids, key=len, reverse=True)
            self._added_token = re.compile(f"({'|'.join(map(re.escape, added))})")
            self._first_id, self._last_id = self._pipeline.encode("").ids

    def token_ids(self, text: str) -> list[int]:
        head = self._prompt + readable_head(text, self._max_tokens)
        if self._unigram is None:
            return list(self._pipeline.encode(head).ids)
        body = islice(self._unigram_ids(head, self._unigram), self._max_tokens - 2)
        return [self._first_id, *body, self._last_id]

    def _unigram_ids(self, text: str, unigram: Unigram) -> Iterator[int]:
        for part in self._added_token.split(text):
            if part in unigram.added_ids:
                yield unigram.added_ids[part]
                continue
            normalized = self._pipeline.normalizer.normalize_str(part)
            for word, _ in self._pipeline.pre_tokenizer.pre_tokenize_str(normalized):
                yield from unigram.split(word)


def save_tokenizer(original: Tokenizer, max_tokens: int, prompt: str, folder: Path) -> None:
    if prompt:
        (folder / PROMPT).write_bytes(prompt.encode())
    original.no_padding()
    original.enable_truncation(max_tokens)
    config = json.loads(original.to_str())
    model, added = config["model"], config["added_tokens"]
    steps = (config["pre_tokenizer"] or {}).get("pretokenizers", [])
    is_plain_unigram = (
        model["type"] == "Unigram"
        and not model["byte_fallback"]
        and config["normalizer"] is not None
        # With this first step, it does not matter whether an added token takes the space beside it.
        and steps[:1] == [{"type": "WhitespaceSplit"}]
        and all(token["id"] < len(model["vocab"]) for token in added)
        and not any(token["normalized"] or token["single_word"] for token in added)
    )
    if is_plain_unigram:
        pieces, scores = zip(*model["vocab"], strict=True)
        np.savez(
            folder / UNIGRAM_PIECES,
            pieces=np.frombuffer("\0".join(pieces).encode(), np.uint8),
            scores=scores,
            unknown_id=model["unk_id"],
            added_ids=[token["id"] for token in added],
        )
        model["vocab"] = model["vocab"][: model["unk_id"] + 1]
    (folder / TOKENIZER).write_text(json.dumps(config), encoding="utf-8")
