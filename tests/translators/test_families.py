"""Each family against transformers, and what every translator promises."""

import random
from pathlib import Path

import pytest
import torch
import transformers

from langlane.errors import ModelUnavailableError
from langlane.inference.model_store import fetch
from tests.translators import tiny_models
from tests.translators.tiny_models import LOOPS, PHRASES, RAMBLES, SAYS_NOTHING, load_translator

FAMILIES = ["marian", "m2m100", "nllb"]
TICKETS = [
    "Ich habe mein Passwort vergessen.",
    "Wo ist mein Paket?",
    "Hilfe",
    "Meine Kreditkarte wurde zweimal belastet.",
    "Die App stürzt beim Start ab.",
    "Ich kann mich seit gestern nicht mehr in mein Konto einloggen.",
    "Bitte senden Sie mir die Rechnung für den letzten Monat noch einmal zu.",
    "Der Drucker, den ich vor zwei Wochen bei Ihnen gekauft habe, funktioniert nicht mehr.",
    "Können Sie meine Adresse ändern?",
    "Das Geld ist noch nicht auf meinem Konto angekommen, obwohl ich schon lange warte.",
    "Ich möchte mit einem Mitarbeiter sprechen.",
    "Die Schuhe sind zu klein und ich möchte sie zurückgeben.",
]


@pytest.fixture(scope="module")
def tiny(tiny_specs, scratch_resources):
    return {name: load_translator(spec, scratch_resources) for name, spec in tiny_specs.items()}


@pytest.fixture(autouse=True)
def _one_torch_thread():
    with tiny_models.one_torch_thread():
        yield


class Spy:
    """Stands between a translator and CTranslate2, and notes what goes in and comes out."""

    def __init__(self, translator, monkeypatch):
        self.rows = []
        self.scores = {}
        self._model = translator._model
        monkeypatch.setattr(translator, "_model", self)

    def translate_batch(self, sources, prefixes, **options):
        futures = self._model.translate_batch(sources, prefixes, return_scores=True, **options)
        for source, future in zip(sources, futures, strict=True):
            if set(source) != {"</s>"}:
                self.rows.append((source, future.result().hypotheses[0]))
                self.scores[tuple(source)] = future.result().scores
        return futures


def generate(model, tokenizer, text, first_token):
    """The source tokens, output tokens and text that transformers gives."""
    encoded = tokenizer(text, return_tensors="pt")
    with torch.no_grad():
        ids = model.generate(
            **encoded, forced_bos_token_id=first_token, num_beams=1, max_length=100
        )[0].tolist()
    source = tokenizer.convert_ids_to_tokens(encoded["input_ids"][0].tolist())
    output = tokenizer.convert_ids_to_tokens(ids[1:-1])
    return source, output, tokenizer.decode(ids, skip_special_tokens=True)


def unseen_sentences(count):
    words = [word.strip(".?") for _, text, _ in PHRASES[:6] for word in text.split()]
    chance = random.Random(0)
    return [" ".join(chance.sample(words, chance.randint(2, 6))) for _ in range(count)]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("language", ["de", "sw"])
def test_tokens_match_transformers(family, language, tiny, tiny_specs, monkeypatch):
    folder = Path(tiny_specs[family].model)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = tiny_models.load_tokenizer(folder)
    first_token = tiny_models.set_languages(tokenizer, language)
    texts = unseen_sentences(16)
    expected = [generate(model, tokenizer, text, first_token) for text in texts]
    spy = Spy(tiny[family], monkeypatch)

    english = tiny[family].to_english(texts, language)

    assert sorted(spy.rows) == sorted((source, output) for source, output, _ in expected)
    trusted = [(ours, row[2]) for ours, row in zip(english, expected, strict=True) if ours]
    assert [ours for ours, _ in trusted] == [" ".join(theirs.split()) for _, theirs in trusted]
    assert len(set(trusted)) >= 3


def test_t5_tokens_match_transformers(flan_fp32, user_resources, monkeypatch):
    folder = fetch(flan_fp32, user_resources.cache_dir)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    texts = TICKETS[:5]
    expected = [
        generate(model, tokenizer, f"translate German to English: {text}", None) for text in texts
    ]
    translator = load_translator(flan_fp32, user_resources)
    spy = Spy(translator, monkeypatch)

    assert translator.to_english(texts, "de") == [text for _, _, text in expected]
    assert sorted(spy.rows) == sorted((source, output) for source, output, _ in expected)


def test_int8_translates_and_ignores_its_batch(flan_int8, user_resources, monkeypatch):
    translator = load_translator(flan_int8, user_resources)
    spy = Spy(translator, monkeypatch)

    together = translator.to_english(TICKETS, "de")
    scores_together = dict(spy.scores)

    assert "password" in together[0].lower()
    assert together == [translator.to_english([text], "de")[0] for text in TICKETS]
    # Scores show a difference in rounding long before it changes a word.
    assert spy.scores == scores_together


@pytest.mark.parametrize("family", ["m2m100", "nllb"])
def test_source_language_reaches_the_model(family, tiny):
    assert tiny[family].to_english(["Gift"], "de") == ["Poison"]
    assert tiny[family].to_english(["Gift"], "sv") == ["Married"]


def test_nllb_is_told_which_chinese_script_it_reads(tiny, monkeypatch):
    spy = Spy(tiny["nllb"], monkeypatch)

    for text in ("我的包裹在哪里？", "我忘記了密碼。", "你好"):
        tiny["nllb"].to_english([text], "zh")

    assert [source[0] for source, _ in spy.rows] == ["zho_Hans", "zho_Hant", "zho_Hans"]


def test_language_without_a_tag_is_refused(tiny):
    with pytest.raises(ModelUnavailableError, match="does not translate 'te'"):
        tiny["m2m100"].to_english(["నమస్కారం"], "te")


@pytest.mark.parametrize("family", FAMILIES)
def test_paragraph_is_translated_sentence_by_sentence(family, tiny):
    text = "Wo ist mein Paket? Die App stürzt ab.\n#4711 😡\nhttps://example.com/a\nGift"

    assert tiny[family].to_english([text, "12345"], "de") == [
        "Where is my parcel? The app crashes. #4711 😡 https://example.com/a Poison",
        "12345",
    ]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("bad", [LOOPS, SAYS_NOTHING, RAMBLES, f"Wo ist mein Paket? {LOOPS}", " "])
def test_failed_output_is_none_and_spares_its_neighbours(family, bad, tiny):
    # The neighbour's longer cap lets a rambling output finish, which must not make it trusted.
    texts = [bad, "Wo ist mein Paket?"]

    assert tiny[family].to_english(texts, "de") == [None, "Where is my parcel?"]
    assert tiny[family].to_english([bad], "de") == [None]


def test_capitals_are_translated_like_ordinary_text(flan_int8, user_resources):
    translator = load_translator(flan_int8, user_resources)

    assert "forgot" in translator.to_english([TICKETS[0].upper()], "de")[0]


def test_equal_sentences_are_translated_once(tiny, monkeypatch):
    spy = Spy(tiny["marian"], monkeypatch)

    english = tiny["marian"].to_english(["Gift\nGift", "Gift"], "de")

    assert english == ["Poison Poison", "Poison"]
    assert len(spy.rows) == 1


def test_all_of_an_overlong_sentence_reaches_the_model(tiny, monkeypatch):
    text = " ".join(unseen_sentences(150))
    spy = Spy(tiny["marian"], monkeypatch)

    tiny["marian"].to_english([text], "de")

    words = [word for source, _ in spy.rows for word in "".join(source[:-1]).split("▁") if word]
    assert sorted(words) == sorted(text.split())


def test_beam_size_is_honoured(tiny_specs, scratch_resources):
    greedy = tiny_specs["nllb"]
    beam = greedy.model_copy(update={"beam_size": 4})
    texts = ["Wo ist mein Paket?", *unseen_sentences(40)]

    outputs = [
        load_translator(spec, scratch_resources).to_english(texts, "de") for spec in (greedy, beam)
    ]

    assert outputs[1][0] == "Where is my parcel?"
    assert outputs[0] != outputs[1]


def test_no_texts_give_no_translations(tiny):
    assert tiny["marian"].to_english([], "de") == []
