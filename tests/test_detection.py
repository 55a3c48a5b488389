from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from langlane.intake.labels_file import read_labels
from langlane.intake.message_file import MessageFile
from langlane.policies.models import Detection
from langlane.router.detection import detect_languages
from langlane.router.ngram_model import load_ngram_model

EXAMPLES = Path(__file__).parents[1] / "examples"
MESSAGES = [row.message for row in MessageFile(EXAMPLES / "tickets.csv")]
TICKETS = [message.text for message in MESSAGES]
LANGUAGES = (
    "en de fr es sw ja pt de bn zh fr ar es te it de nl en fr tr "
    "pl es ko de sw ru fr hi en es bn de pt zh fr te de ja es it"
)
ANY = Detection()


def test_every_example_ticket_gets_its_language():
    assert detect_languages(TICKETS, ANY) == LANGUAGES.split()


def test_example_tickets_use_the_example_labels():
    names = {label.name for label in read_labels(EXAMPLES / "support-labels.toml")}
    assert {message.label for message in MESSAGES} == names


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("MY PARCEL STILL HAS NOT ARRIVED", "en"),
        ("DRINGEND: MEIN PAKET IST NICHT ANGEKOMMEN, danke", "de"),
        ("Ｉ　ｆｏｒｇｏｔ　ｍｙ　ｐａｓｓｗｏｒｄ", "en"),
        ("我的包裹还没到", "zh"),
        ("發票有問題", "zh"),
        ("ログインできない", "ja"),
        ("non ricordo la password", "it"),
        ("Hindi ko po mabuksan ang aking account", "fil"),
        ("Ég gleymdi lykilorðinu mínu", "is"),
        ("Заборавио сам лозинку и не могу да се пријавим", "sr"),
        ("Ainda não chegou https://example.com/account/login/password-reset?error=signin", "pt"),
        ('<div style="font-family: the default"><span>Quiero un reembolso</span></div>', "es"),
        ("The app crashes\0 with an error \ud83d", "en"),
    ],
)
def test_awkward_text_gets_its_language(text, code):
    assert detect_languages([text], ANY) == [code]


@pytest.mark.parametrize("settings", [ANY, Detection(languages=("de",), min_confidence=0)])
def test_text_with_no_letters_is_undetermined(settings):
    texts = ["😡😡😡", "#4471 - 12/03 ???", "", " ", "https://example.com/help"]
    assert set(detect_languages(texts, settings)) == {"und"}


def test_doubtful_text_is_undetermined_unless_any_guess_will_do():
    assert detect_languages(["asdfgh"], ANY) == ["und"]
    assert detect_languages(["asdfgh"], Detection(min_confidence=0)) != ["und"]


def test_expected_languages_settle_doubt_but_are_not_forced_on_other_text():
    texts = ["merci", "Не могу войти в аккаунт, пароль не подходит"]
    assert detect_languages(texts, ANY) == ["und", "ru"]
    assert detect_languages(texts, Detection(languages=("de", "fr", "yi"))) == ["fr", "und"]


def test_a_variety_keeps_its_own_code_where_it_is_expected():
    cantonese = ["我唔記得咗個密碼，而家入唔到去，你哋可唔可以幫我"]
    assert detect_languages(cantonese, ANY) == ["zh"]
    assert detect_languages(cantonese, Detection(languages=("yue", "zh"))) == ["yue"]


def test_only_the_opening_of_a_huge_text_is_read():
    text = "Mein Paket ist noch nicht angekommen. " * 30 + "Where is my parcel? " * 50_000
    assert detect_languages([text], ANY) == ["de"]


def test_an_answer_depends_on_neither_batch_nor_thread():
    texts = [ticket[:length] for ticket in TICKETS for length in range(0, 24, 2)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: detect_languages([text], ANY)[0], texts))
    assert detect_languages(texts, ANY) == alone


def test_scores_match_py3langid():
    reference = LanguageIdentifier.from_model_file(MODEL_FILE)
    encoded = [ticket.encode() for ticket in TICKETS]
    expected = [reference._raw_score(text) / np.sqrt(len(text) + 1) for text in encoded]
    # Weights are near 10, and are rounded by at most 1/32.
    np.testing.assert_allclose(load_ngram_model(None).scores(TICKETS), expected, rtol=0.004)


def test_the_cache_gives_the_same_scores_and_mends_itself(tmp_path):
    expected = load_ngram_model(None).scores(TICKETS)
    assert np.array_equal(load_ngram_model(tmp_path).scores(TICKETS), expected)
    [costs] = tmp_path.glob("*/costs.npy")
    costs.write_bytes(costs.read_bytes()[:1000])

    assert np.array_equal(load_ngram_model(tmp_path).scores(TICKETS), expected)
    assert costs.stat().st_size > 1000


def test_a_cache_that_cannot_be_written_does_not_stop_detection(tmp_path):
    (tmp_path / "file").touch()
    assert detect_languages(TICKETS[:2], ANY, tmp_path / "file") == ["en", "de"]


def test_a_wary_task_names_no_language_that_needs_a_download_on_a_few_doubtful_words():
    doubtful, clear = "nani meya wa nairobi", "Nimesahau nenosiri langu na siwezi kuingia leo."

    [guess] = detect_languages([doubtful], Detection())
    found = detect_languages([doubtful, clear], Detection(is_wary=True))

    assert guess != "und"
    assert found == ["und", "sw"]
