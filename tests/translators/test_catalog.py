import pytest

from langlane.languages import parse_language
from langlane.policies import translator_languages as tables
from langlane.policies.translator_catalog import (
    OPUS_MT,
    PAPER_TRANSLATORS,
    STARTING_TRANSLATORS,
    download_size_mb,
    known_coverage,
    licence_of,
    tags_by_language,
)

ENTRIES = [
    *STARTING_TRANSLATORS,
    "facebook/nllb-200-distilled-600M",
    "google/madlad400-3b-mt",
    "google/flan-t5-base",
]


def test_papers_languages_get_the_papers_models():
    opus, nllb = map(known_coverage, PAPER_TRANSLATORS)

    for language in ("af", "ar", "bn", "de", "es", "fr", "ja", "nl", "pl", "tr", "zh"):
        assert opus[language].model == f"Helsinki-NLP/opus-mt-{language}-en"
    assert {"am", "pt", "ro", "sw", "te"} <= nllb.keys() - opus.keys()


@pytest.mark.parametrize("entry", ENTRIES)
def test_coverage_uses_the_routers_codes_and_never_english(entry):
    coverage = known_coverage(entry)

    assert "en" not in coverage
    assert [parse_language(code) for code in coverage] == list(coverage)
    assert all(download_size_mb(ref.model) for ref in coverage.values())


def test_starting_models_may_be_used_by_a_company_and_nllb_may_not():
    refs = [ref for entry in STARTING_TRANSLATORS for ref in known_coverage(entry).values()]

    assert all(licence_of(ref.model).commercial_use for ref in refs)
    assert not licence_of("facebook/nllb-200-distilled-600M").commercial_use


def test_models_keep_their_own_spelling():
    nllb, m2m100 = (tags_by_language(tags.split()) for tags in (tables.NLLB, tables.M2M100))

    assert known_coverage(OPUS_MT)["fil"].model == "Helsinki-NLP/opus-mt-tl-en"
    assert list(known_coverage("Helsinki-NLP/opus-mt-tl-en")) == ["fil"]
    assert (m2m100["fil"], m2m100["nso"]) == ("tl", "ns")
    assert [nllb[code] for code in ("ar", "fa", "no", "zh", "kr")] == [
        "arb_Arab",
        "pes_Arab",
        "nob_Latn",
        "zho_Hans",
        "knc_Latn",
    ]


@pytest.mark.parametrize(
    "entry",
    ["my/model", *(f"Helsinki-NLP/opus-mt-{pair}" for pair in ("en-de", "roa-en", "sw-en"))],
)
def test_unknown_entries_are_none(entry):
    assert (known_coverage(entry), licence_of(entry), download_size_mb(entry)) == (None, None, None)


def test_tables_match_the_tokenizers_in_transformers():
    from transformers.models.m2m_100 import tokenization_m2m_100
    from transformers.models.nllb import tokenization_nllb

    assert set(tables.NLLB.split()) == set(tokenization_nllb.FAIRSEQ_LANGUAGE_CODES)
    assert set(tables.M2M100.split()) == set(tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"])
