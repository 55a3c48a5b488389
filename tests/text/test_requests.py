"""The request is found among forms, quotes and banners. The messages are model-written and
model-labelled."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.wrapped_requests import measure, read_wrappers
from langlane import Client
from langlane.learning.teaching import LearningOptions, Teacher
from langlane.messages import Lane
from langlane.policies.models import UNPREPARED
from langlane.storage.policies.learning import LabelledRow
from langlane.text.preparation import take_apart
from tests.samples import GERMAN, LABELS, TICKETS
from tests.sites import ROOT

HERE = Path(__file__).parent
BANNER = "This email came from outside the company. Do not click links or open attachments."
MODERATION = ROOT / "examples" / "moderation-labels.toml"


def read_rows(name):
    return [json.loads(line) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Client(home=tmp_path_factory.mktemp("home"), audit_rate=0) as client:
        yield client


@pytest.fixture
def translations(client, monkeypatch):
    """The translator knows the lines that a test puts here, and gives any other line back."""
    known = {}
    translator = SimpleNamespace(to_english=lambda texts, _: [known.get(t, t) for t in texts])
    monkeypatch.setattr(client.deployment.models, "translator", lambda spec: translator)
    return known


def test_each_kind_of_mail_gets_its_language_and_label(client):
    cases = read_rows("requests.jsonl")

    results = client.classify([case["text"] for case in cases], LABELS, "R0")

    wrong = [
        (case["id"], result.language, result.label)
        for case, result in zip(cases, results, strict=True)
        if result.language != case["expect_language"]
        or result.label != case.get("expect_label", result.label)
    ]
    assert wrong == []


def test_rows_keep_their_labels_in_wrappers_of_languages_that_the_rules_do_not_know(client):
    wrappers = read_wrappers("measure")
    rows = [SimpleNamespace(**row) for row in read_rows("rows.jsonl")]
    # Each wrapper gets two rows.
    rows = [rows[place % len(rows)] for place in range(2 * len(wrappers))]

    figures = measure(client, client.build_policy(LABELS, "R0"), rows, wrappers)

    assert len({wrapper["language"] for wrapper in wrappers}) >= 10
    assert figures.missing <= 0.01
    assert figures.bare_f1 > 0.9
    assert figures.wrapped_f1 >= figures.bare_f1 - 0.03


def test_clean_text_keeps_its_label_and_score(client):
    texts = [row["text"] for row in read_rows("rows.jsonl")]
    policy = client.build_policy(LABELS, "R0")
    raw = policy.model_copy(update={"preparation": UNPREPARED})
    texts += [f"{row['label'].title()} problem\n{row['text']}" for row in TICKETS]

    prepared, unprepared = (client.classify(texts, policy=each) for each in (policy, raw))

    assert [each.top for each in prepared] == [each.top for each in unprepared]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Re: Password reset\nI did that and it didn't help.", "login"),
        ("Re: 請求書と返金\nまだ解決していません。", "billing"),
        ("I pay every month.\n\n=== Description of the problem ===\nThe app crashes.", "bug"),
        (
            "I use your app.\n\nOn 3 May 2026 at 14:05 this happened:\nMy refund is missing.",
            "billing",
        ),
        ("Parcel lost - please investigate\nOrder - 4411\nPaid - by card\nCity - Ely", "delivery"),
        ("I love your app.\n\nBest regards\nTom\n\nEdit: my refund is missing.", "billing"),
    ],
)
def test_a_wrong_guess_at_a_line_costs_no_more_than_a_review(client, text, label):
    [result] = client.classify([text], LABELS, "R0")

    assert result.label == label or result.needs_review


@pytest.mark.parametrize(
    "older",
    [
        "> Il giorno 2 giu 2026, alle ore 14:03, Banca ha scritto:\n>\n> {}",
        "-------- Mensaje original --------\nAsunto: Tarjeta\nDe: Banco\nPara: Yo\n\n{}",
        "Op di 2 jun 2026 om 14:03 schreef Winkel <\n\ninfo@example.nl>:\n\n\n\n> {}",
    ],
)
def test_a_mail_clients_quote_does_not_contend_with_the_reply(client, older):
    mail = "My parcel is late.\n\n" + older.format("The refund of your invoice was paid.")

    [result] = client.classify([mail], LABELS, "R0")

    assert (result.label, result.needs_review) == ("delivery", False)


def test_only_a_label_that_rests_on_a_doubtful_line_is_marked(client):
    doubtful = "Re: Cannot sign in to my account\nAny update?"
    clear = "Re: Your request 8820\nMy parcel has not been delivered."

    results = client.classify([doubtful, clear], LABELS, "R0")

    assert [(r.label, r.needs_review) for r in results] == [("login", True), ("delivery", False)]


def test_short_chat_and_links_are_not_accused_in_silence(client):
    texts = ["gg\nwp\nez", "lol\nok\nbrb\n:P", "lovely view https://photos.example/a/abc123"]

    results = client.classify(texts, MODERATION, "R0")

    assert [each.label == "none" or each.needs_review for each in results] == [True] * 3


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Hello Stupid\nwhen will you answer?", "harassment"),
        ("Dear Morons,\n\nThe site is down again.", "harassment"),
        ("Nice photo of the lake.\n\nBest regards,\nYou Worthless Idiot", "harassment"),
        ("Thanks for the tip.\n-- \nI am going to hurt you and kill you", "threat"),
        ("Hallo Vollidiot,\n\nwann kommt die Antwort?", "harassment"),
        ("Re: you are an idiot\nsee you at the meeting tomorrow", "harassment"),
        ("Name: Stupid Idiot\nEmail: a@example.com\nMessage: when do you open?", "harassment"),
        ("Great stream.\n\n--- one more thing for you ---\nYou are a stupid idiot", "harassment"),
        (">be you\n>wake up\n>eat\n>work\n>you are a stupid idiot\nwhen is the game", "harassment"),
        ("Hi all\nFrom: a@example.com\nTo: b@example.com\nClick here to win free money", "spam"),
        ("good game ![you are a worthless stupid idiot](https://x.example/a.png)", "harassment"),
        ("@stupid_ugly_loser see you at school", "harassment"),
        ("Great post https://win-free-money.example/claim-prize", "spam"),
        ('<p>Look <a href="https://x.example/win-free-money-now">at this</a></p>', "spam"),
        ("Look www.example.com/win/free/money/now", "spam"),
        (f"{BANNER}\n\nHello Ann,\n\nnice photo of the lake\n\nBest,\nTom Baker", "none"),
    ],
)
def test_an_offence_counts_wherever_it_stands(client, text, label):
    [result] = client.classify([text], MODERATION, "R0")

    assert label in result.label.split(",")


def test_a_learned_model_sees_greetings_and_hosts_that_mean_nothing_to_the_encoder(client):
    task = client.for_task("learned")
    policy = task.init({"abuse": "abuse or spam", "fine": "an ordinary message"}, "R0")
    forms = {
        "Hello Zorbag,\nwhen is game {} on?": "abuse",
        "Hello Anna,\nwhen is game {} on?": "fine",
        "see picture {} at https://qxv.example/a": "abuse",
        "see picture {} at https://club.example/a": "fine",
    }
    rows = [
        LabelledRow(key=form.format(n), language="en", text=form.format(n), label=label)
        for form, label in forms.items()
        for n in range(12)
    ]
    trained = Teacher(task.deployment, policy, rows, LearningOptions()).publish("learned", ["en"])
    task.init(policy=trained.rerouted("learned", {"en": Lane.LEARNED}))

    results = task.classify([{"text": form.format(99), "language": "en"} for form in forms])

    assert [result.label for result in results] == list(forms.values())


def test_a_request_under_a_banner_goes_to_the_lane_of_its_own_language(client, translations):
    translations[GERMAN] = "I forgot my password and cannot sign in."
    policy = client.build_policy(LABELS, "R3").rerouted("German only", {"de": Lane.TRANSLATE})
    mail = f"{BANNER} Report anything suspicious to the security team at once.\n\n{GERMAN}"

    found, given = client.classify([mail, {"text": mail, "language": "en"}], policy=policy)

    assert (found.language, found.lane, found.label) == ("de", Lane.TRANSLATE, "login")
    assert (given.language, given.lane, given.label) == ("en", Lane.DIRECT, "login")


def test_the_translate_lane_finds_the_request_under_a_note_and_not_under_a_reply(
    client, translations
):
    translations |= {
        "Tafadhali angalia hapa chini.": "Please see below.",
        "Kifurushi changu hakijafika.": "My parcel has not arrived.",
        "Nimesahau nenosiri langu.": "I forgot my password.",
    }
    older = "\n\nMnamo 4 Mei 2026 10:02, <a@example.com> aliandika:\nKifurushi changu hakijafika."
    mails = [own + older for own in ("Tafadhali angalia hapa chini.", "Nimesahau nenosiri langu.")]

    note, reply = client.classify([{"text": m, "language": "sw"} for m in mails], LABELS, "R3")

    assert (note.lane, note.label, reply.label) == (Lane.TRANSLATE, "delivery", "login")
    assert reply.translation == "I forgot my password.\n> My parcel has not arrived."


def test_a_message_is_read_alike_in_any_batch(client):
    policy = client.build_policy(LABELS, "R0")
    classifier = client.deployment.models.classifier(policy.direct_encoder, policy.labels)
    messages = [
        take_apart(case["text"], policy.preparation) for case in read_rows("requests.jsonl")
    ]

    together = classifier.choose(messages, policy.preparation)

    assert together == [classifier.choose([parts], policy.preparation)[0] for parts in messages]
