"""Real mail through the queues. The messages are model-written and model-labelled."""

import json
from pathlib import Path

import numpy as np
import pytest

from langlane.inference.translators.trust import is_cut_short
from langlane.inference.verdicts import classify_windows, verdicts
from langlane.lanes.ways import way_id
from langlane.learning.teaching import LearningOptions, Teacher
from langlane.messages import UNCHANGED, UNTRUSTED, Lane
from langlane.policies.diff import differences
from langlane.policies.labels import Label
from langlane.policies.models import Detection
from langlane.router.detection import detect_languages
from langlane.storage.policies.learning import LabelledRow
from langlane.text.windows import Windows
from tests import stand_ins
from tests.samples import GERMAN, LABELS

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
]
CHAT = {
    "en": "We spent {} days at the seaside with our neighbours and their children. ",
    "de": "Wir waren {} Tage mit unseren Nachbarn und ihren Kindern am Meer. ",
    "zh": "我们和邻居一家在海边度过了{}天，天气非常好。",
}
REQUESTS = {
    "en": ("You charged my card twice and I want a refund. ", "billing"),
    "de": (GERMAN + " ", "login"),
    "zh": ("我的包裹还没有送到，可能丢了。", "delivery"),
}


def long_ticket(language, request, place, sentences=16):
    chat = [CHAT[language].format(days) for days in range(2, 2 + sentences)]
    return "".join([*chat[:place], request, *chat[place:]])


@pytest.fixture
def client(embedded):
    with embedded.client(retry_delay_s=0) as client:
        yield client


@pytest.fixture
def free_models(monkeypatch):
    stand_ins.install(monkeypatch.setattr)


def test_awkward_messages_get_their_results(client):
    cases = CASES + [
        {"text": long_ticket(code, request, place), "expect_language": code, "expect_label": label}
        for code, (request, label) in REQUESTS.items()
        for place in (0, 9, 16)
    ]

    results = client.classify([case["text"] for case in cases], LABELS, "R0")

    for case, result in zip(cases, results, strict=True):
        expected = {key[7:]: value for key, value in case.items() if key.startswith("expect_")}
        assert {key: getattr(result, key) for key in expected} == expected, case["text"]
        assert result.needs_review == (result.language == "und")


def test_the_english_and_learned_lanes_find_a_late_request(client):
    request, label = REQUESTS["en"]
    message = {"text": long_ticket("en", request, 16), "language": "en"}
    [english] = client.classify([message], LABELS, "R3")

    policy = client.init(LABELS, "R0")
    rows = [
        LabelledRow(key=f"{name}{n}", language="en", text=text, label=name)
        for name, wording in LABELS.items()
        for n, text in enumerate(
            [*wording.split(", "), f"<p>{wording}</p>", long_ticket("en", f"{wording}. ", 8, 8)]
        )
    ]
    teacher = Teacher(client.deployment, policy, rows, LearningOptions())
    assert len(teacher.predict(teacher.fit(range(1, len(rows))), [0, len(rows) - 1])) == 2
    trained = teacher.publish(client.settings.task, ["en"]).rerouted(
        "learned", {"en": Lane.LEARNED}
    )
    client.init(policy=trained)
    [learned] = client.classify([message])

    assert [(each.lane, each.label) for each in (english, learned)] == [
        (Lane.TRANSLATE, label),
        (Lane.LEARNED, label),
    ]


@pytest.mark.usefixtures("free_models")
def test_the_translator_gets_the_message_proper_and_never_a_text_without_words(client):
    texts = ["<p>Hallo,</p><p>zuerst bug zwei</p><p>Viele Grüße<br>Ann</p>", "😡 4471"]

    mail, emoji = client.classify([{"text": t, "language": "de"} for t in texts], LABELS, "R3")

    assert (mail.translation, mail.label, mail.needs_review) == ("bug zwei", "bug", False)
    assert (emoji.language, emoji.lane, emoji.needs_review) == ("und", Lane.DIRECT, True)


@pytest.mark.usefixtures("free_models")
@pytest.mark.parametrize(("base", "sentences"), [("R0", 30), ("R3", 8)])
def test_a_message_that_is_not_all_read_is_marked(client, embedded, base, sentences):
    embedded.write("policy.toml", f'base = "{base}"\n[preparation]\nmax_windows = 3\n')
    messages = [{"text": long_ticket("de", "", 0, n), "language": "de"} for n in (2, sentences)]

    results = client.classify(messages, LABELS, "policy.toml")

    assert [result.needs_review for result in results] == [False, True]


@pytest.mark.usefixtures("free_models")
@pytest.mark.parametrize("english", ["Yes.", "I have the " + "of the " * 9])
def test_a_broken_translation_is_not_trusted(client, embedded, english):
    embedded.write("english.tsv", f"language\ttext\ttranslation\nde\t{GERMAN}\t{english}\n")

    [result] = client.classify([GERMAN], LABELS, "R3", translations="english.tsv")

    assert (result.lane, result.fallback_reason) == (Lane.DIRECT, UNTRUSTED)


@pytest.mark.usefixtures("free_models")
def test_a_translation_that_equals_its_source_falls_back(client, embedded, monkeypatch):
    embedded.write("english.tsv", "language\ttext\ttranslation\nde\tRechnung\trechnung.\n")
    monkeypatch.setattr(stand_ins.SecondWordTranslator, "to_english", lambda _, texts, code: texts)
    message = {"text": "Rechnung", "language": "de"}

    results = client.classify([message], LABELS, "R3") + client.classify(
        [message], LABELS, "R3", translations="english.tsv"
    )

    assert [(each.lane, each.fallback_reason) for each in results] == [(Lane.DIRECT, UNCHANGED)] * 2


def test_a_short_answer_to_a_short_text_is_trusted():
    assert not is_cut_short("Herzlichen Dank dafür", "Thanks")
    assert is_cut_short("Danke", "...")


def test_preparation_is_part_of_the_policy(client, embedded):
    embedded.write("off.toml", 'base = "R0"\npreparation = false\n')
    on, off = (client.build_policy(LABELS, name) for name in ("R0", "off.toml"))

    assert way_id(on, "de") != way_id(off, "de")
    assert not on.can_adopt(off)
    assert differences(on, off) == [("preparation enabled", "True", "False")]


def test_romanised_text_is_left_to_the_direct_encoder():
    texts = ["mera parcel abhi tak nahi aaya", "ana mesh 3aref a3mel login", "ya ne mogu voyti"]
    assert detect_languages(texts, Detection()) == ["und"] * 3


def test_a_long_ticket_gets_the_labels_of_all_its_windows():
    labels = [Label(name=name, text=name, threshold=0.5) for name in ("a", "b", "c")]
    scores = np.array([[0.1, 0.2, 0.3], [0.1, 0.9, 0.0], [0.6, 0.1, 0.0]], np.float32)

    [verdict] = classify_windows(
        [Windows([("x",), ("y",), ("z",)])],
        labels,
        lambda texts, owners: verdicts(scores, labels, np.full(3, 0.5), 0.4, 3),
    )

    assert verdict == ("a,b", 0.9, [("b", 0.9), ("a", 0.6), ("c", 0.3)], False, False)
