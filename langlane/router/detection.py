"""Finds the language of messages that came without one."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from langlane.languages import ENGLISH, UNDETERMINED, parse_language
from langlane.policies.encoder_languages import lacks
from langlane.policies.models import DIRECT_ENCODER, WIDE_ENCODER, Detection
from langlane.router.ngram_model import NgramModel, load_ngram_model
from langlane.text.links import LETTER, without_links
from langlane.text.phrases import phrases

_SCANNED_CHARACTERS = 4000
_SCORED_CHARACTERS = 1000
_TEXTS_PER_PASS = 256

# Tags and addresses are in English whatever the message's language, and a policy may keep them.
_TAG = re.compile(r"</?[a-z][^<>]{0,200}>")
_HAN = re.compile("[\u4e00-\u9fff]")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# Of a text's distinct words, those that must be known as romanised.
_ROMANISED_WORDS = 2
_ROMANISED_SHARE = 0.2

# Log-odds added to a class. They decide only where a few words fit several languages, and keep
# short English from being taken for a rare language and sent to a translator.
_ENGLISH_PRIOR = 0.8
_WIDESPREAD_PRIOR = 0.3
_RARE_PRIOR = -0.8
_UNEXPECTED_PRIOR = -3.0
# Over 50 million speakers, by CLDR's figures.
_WIDESPREAD = "ar bn de es fa fr gu hi id it ja jv kn ko mr pa ps pt ru sw ta te th tl tr ur vi zh"
# Historical, constructed and regional languages that are seldom written to a help desk.
_RARE = (
    "ace an ary arz bcl br crh eo ext fo fy gcf gcr gd grc guw hbo la lb lij ltg oc pcm sa sdh se "
    "uzs vec vo wa wuu yue"
)
# The model takes the standard language for these: most traditional Chinese for Cantonese, say.
# They get the standard language's code, unless the task expects them.
_VARIETIES = {
    "ary": "ar",
    "arz": "ar",
    "grc": "el",
    "hbo": "he",
    "uzs": "uz",
    "wuu": "zh",
    "yue": "zh",
}
# How many times likelier than any language of a lower tier a wary task wants its answer to be.
# This falls with the square of the number of words. No short English request in the training rows
# of Banking77 or CLINC150 reaches it.
_LEAD_OF_ONE_WORD = 200
_SMALLEST_LEAD = 2

_loading = threading.Lock()


def detect_languages(
    texts: Sequence[str], settings: Detection, cache_dir: Path | None = None
) -> list[str]:
    """A code for each text, or `und` where it has no letters, is doubtful or is not expected.

    With a `cache_dir`, the model is unpacked there once, and processes share it.
    """
    if not texts:
        return []
    with _loading:
        detector = _detector(settings, cache_dir)
    return [
        code
        for start in range(0, len(texts), _TEXTS_PER_PASS)
        for code in detector.detect(texts[start : start + _TEXTS_PER_PASS])
    ]


class _Detector:
    def __init__(self, model: NgramModel, settings: Detection) -> None:
        self._model = model
        self._min_confidence = settings.min_confidence
        names: list[str] = model.classes.tolist()
        codes = [_code(name, settings.languages) for name in names]
        priors = [_prior(name) for name in names]
        if expected := settings.languages:
            # Naming the languages says most of what the priors would.
            priors = [
                prior / 2 if code in expected else prior + _UNEXPECTED_PRIOR
                for code, prior in zip(codes, priors, strict=True)
            ]
        # What the model makes of Japanese that has no kana.
        self._like_japanese = ("zh", UNDETERMINED) if not expected or "ja" in expected else ()
        self._priors = np.array(priors, np.float32)
        # Several classes can share a code, such as Serbian's two scripts.
        self._by_code = np.argsort(codes, kind="stable")
        distinct, self._code_starts = np.unique(sorted(codes), return_index=True)
        self._answers = [
            code if not expected or code in expected else UNDETERMINED for code in distinct.tolist()
        ]
        is_wary = settings.is_wary and not expected
        self._tiers = np.array([_tier(code) if is_wary else 0 for code in distinct])

    def detect(self, texts: Sequence[str]) -> list[str]:
        plain = [_as_trained(text) for text in texts]
        scores = self._model.scores(plain)
        has_evidence = scores.any(axis=1)
        scores += self._priors
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds = np.add.reduceat(odds.take(self._by_code, axis=1), self._code_starts, axis=1)
        is_sure = has_evidence & (odds.max(axis=1) >= self._min_confidence * odds.sum(axis=1))
        is_sure &= self._leads_enough(odds, plain)
        found = (
            self._answers[best] if sure else UNDETERMINED
            for best, sure in zip(odds.argmax(axis=1).tolist(), is_sure.tolist(), strict=True)
        )
        return [
            "ja" if code in self._like_japanese and _has_japanese_kanji(text) else code
            for text, code in zip(plain, found, strict=True)
        ]

    def _leads_enough(self, odds: NDArray[np.float32], texts: Sequence[str]) -> NDArray[np.bool_]:
        enough = np.ones(len(texts), np.bool_)
        tiers = self._tiers[odds.argmax(axis=1)]
        for row in np.flatnonzero(tiers).tolist():
            lead = max(_LEAD_OF_ONE_WORD / max(len(texts[row].split()), 1) ** 2, _SMALLEST_LEAD)
            enough[row] = odds[row].max() >= lead * odds[row, self._tiers < tiers[row]].max()
        return enough


@lru_cache(maxsize=64)
def _detector(settings: Detection, cache_dir: Path | None) -> _Detector:
    return _Detector(_model(cache_dir), settings)


_model = cache(load_ngram_model)


def _code(name: str, expected: Sequence[str]) -> str:
    code = parse_language(name) or UNDETERMINED
    return code if code in expected else _VARIETIES.get(code, code)


def _tier(code: str) -> int:
    """0 needs no further download, 1 the wide encoder, and 2 a translator of its own."""
    return 0 if not lacks(DIRECT_ENCODER, code) else 1 + lacks(WIDE_ENCODER, code)


def _prior(name: str) -> float:
    if name == ENGLISH:
        return _ENGLISH_PRIOR
    if name in _WIDESPREAD.split():
        return _WIDESPREAD_PRIOR
    return _RARE_PRIOR if name in _RARE.split() else 0.0


def _as_trained(text: str) -> str:
    """The text's opening in the form that the model knows best. Empty if it cannot tell."""
    opening = text.lstrip()[:_SCANNED_CHARACTERS].encode(errors="ignore").decode()
    # NFKC turns full-width and styled letters into plain ones. Python lowers İ to two characters.
    plain = unicodedata.normalize("NFKC", opening).replace("İ", "i").lower()
    plain = without_links(_TAG.sub(" ", plain) if "<" in plain else plain)
    plain = " ".join(plain.split())[:_SCORED_CHARACTERS]
    # The spaces let the first and last word count as whole words.
    return f" {plain} " if LETTER.search(plain) and not _is_romanised(plain) else ""


def _has_japanese_kanji(plain: str) -> bool:
    """Whether Japan's character set can spell it, and neither of the two Chinese ones can."""
    han = "".join(_HAN.findall(plain))
    spelling = {
        name
        for name in ("shift_jis", "gb2312", "cp950")
        if han == han.encode(name, "ignore").decode(name)
    }
    return spelling == {"shift_jis"}


def _is_romanised(plain: str) -> bool:
    """The model takes Hindi or Arabic in Latin letters for Swahili, say, and no translator reads
    them. Such text is left to the direct encoder."""
    if not plain.isascii():
        return False
    words = set(_ASCII_WORD.findall(plain))
    known = len(words & phrases("romanised"))
    return known >= _ROMANISED_WORDS and known >= _ROMANISED_SHARE * len(words)
