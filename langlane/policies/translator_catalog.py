"""What is known about published translators without downloading them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from langlane.errors import InputError
from langlane.languages import ENGLISH, parse_language
from langlane.policies import translator_languages as tables
from langlane.policies.models import ModelRef

# Stands for the dedicated Helsinki-NLP/opus-mt-<xx>-en of each language that has one.
OPUS_MT = "opus-mt"
STARTING_TRANSLATORS = (OPUS_MT, "facebook/m2m100_418M", "Helsinki-NLP/opus-mt-mul-en")
PAPER_TRANSLATORS = (OPUS_MT, "facebook/nllb-200-distilled-600M")


@dataclass(frozen=True)
class Licence:
    name: str
    commercial_use: bool


@dataclass(frozen=True)
class _Published:
    tags: str
    licence: Licence
    download_size_mb: int
    revision: str = "main"


_APACHE = Licence("Apache-2.0", commercial_use=True)
_MIT = Licence("MIT", commercial_use=True)
_NON_COMMERCIAL = Licence("CC-BY-NC-4.0", commercial_use=False)
# Each OPUS-MT model card names one of the two.
_OPUS_LICENCE = Licence("Apache-2.0 or CC-BY-4.0", commercial_use=True)
_OPUS_SIZE_MB = 300
_OPUS_NAME = re.compile(r"Helsinki-NLP/opus-mt-([a-z]{2,3})-en")
_FLAN_T5 = " ".join(tables.FLAN_T5)

_PUBLISHED = {
    "Helsinki-NLP/opus-mt-mul-en": _Published(tables.OPUS_MT_MULTILINGUAL, _APACHE, 310),
    "facebook/m2m100_418M": _Published(tables.M2M100, _MIT, 1_940),
    "facebook/m2m100_1.2B": _Published(tables.M2M100, _MIT, 4_960),
    "facebook/nllb-200-distilled-600M": _Published(tables.NLLB, _NON_COMMERCIAL, 2_480),
    "facebook/nllb-200-distilled-1.3B": _Published(tables.NLLB, _NON_COMMERCIAL, 5_500),
    "facebook/nllb-200-1.3B": _Published(tables.NLLB, _NON_COMMERCIAL, 5_500),
    "facebook/nllb-200-3.3B": _Published(tables.NLLB, _NON_COMMERCIAL, 17_600),
    "google/madlad400-3b-mt": _Published(tables.MADLAD, _APACHE, 11_800),
    "google/madlad400-7b-mt": _Published(tables.MADLAD, _APACHE, 33_200),
    "google/madlad400-7b-mt-bt": _Published(tables.MADLAD, _APACHE, 33_200),
    "google/madlad400-10b-mt": _Published(tables.MADLAD, _APACHE, 42_900),
    "google/flan-t5-small": _Published(
        _FLAN_T5, _APACHE, 310, "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
    ),
    "google/flan-t5-base": _Published(
        _FLAN_T5, _APACHE, 990, "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
    ),
    "google/flan-t5-large": _Published(_FLAN_T5, _APACHE, 3_130),
    "google/flan-t5-xl": _Published(_FLAN_T5, _APACHE, 11_400),
    "google/flan-t5-xxl": _Published(_FLAN_T5, _APACHE, 45_000),
}

# M2M100's tag for Northern Sotho is no ISO code.
_RESPELLED = {"ns": "nso"}
# Where NLLB has several varieties or scripts of a language, the one that most people write.
_USUAL_VARIETIES = frozenset(
    {"ace_Latn", "aka_Latn", "bjn_Latn", "kas_Arab", "knc_Latn", "pes_Arab", "taq_Latn", "zho_Hans"}
)


def known_coverage(entry: str) -> dict[str, ModelRef] | None:
    """The model that `entry` gives each language, or None for an entry that is not known."""
    if entry == OPUS_MT:
        tags = tags_by_language(tables.OPUS_MT_DEDICATED.split())
        return {
            language: ModelRef(model=f"Helsinki-NLP/opus-mt-{tag}-en")
            for language, tag in tags.items()
        }
    published = _look_up(entry)
    if published is None:
        return None
    ref = ModelRef(model=entry, revision=published.revision)
    return dict.fromkeys(tags_by_language(published.tags.split()), ref)


def stand_in_for(model: str) -> tuple[str, str] | None:
    """For an OPUS-MT name that is not known: its language, and a known model that covers it."""
    name = _OPUS_NAME.fullmatch(model)
    language = _language_of(name[1]) if name else None
    for entry in STARTING_TRANSLATORS:
        coverage = known_coverage(entry) or {}
        if language in coverage:
            return language, coverage[language].model
    return None


def licence_of(model: str) -> Licence | None:
    published = _look_up(model)
    return published.licence if published else None


def download_size_mb(model: str) -> int | None:
    """Roughly what the model's weights and tokenizer take."""
    published = _look_up(model)
    return published.download_size_mb if published else None


def tags_by_language(tags: Iterable[str]) -> dict[str, str]:
    """A model's own tag for each language that it can translate from."""
    found: dict[str, str] = {}
    for tag in sorted(tags, key=lambda tag: tag not in _USUAL_VARIETIES):
        language = _language_of(tag)
        if language is not None and language != ENGLISH:
            found.setdefault(language, tag)
    return found


def _language_of(tag: str) -> str | None:
    try:
        return parse_language(_RESPELLED.get(tag, tag))
    except InputError:
        return None


def _look_up(model: str) -> _Published | None:
    if model in _PUBLISHED:
        return _PUBLISHED[model]
    name = _OPUS_NAME.fullmatch(model)
    # Only the hub can tell another name, such as the group roa, from one that was never published.
    if name and name[1] in tables.OPUS_MT_DEDICATED.split():
        return _Published(name[1], _OPUS_LICENCE, _OPUS_SIZE_MB)
    return None
