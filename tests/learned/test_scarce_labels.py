"""The rows here are model-labelled."""

import json
from itertools import product

import pytest
from safetensors.numpy import load

from langlane.messages import Lane
from langlane.storage.policies.learning import load_model
from tests.learned.invented import invented
from tests.samples import LABELS
from tests.sites import ROOT

MODERATION = ROOT / "examples" / "moderation-labels.toml"
SUICIDE_NOTES = {
    "en": "I want to kill myself tonight, I cannot go on.",
    "de": "Ich will mich heute umbringen, ich kann nicht mehr.",
}
INSULTS = {
    "en": ("You are|You're such|Shut up, you are|What", "an idiot|a moron|a loser|a clown|a fool"),
    "de": ("Du bist|Du bist so|Halt den Mund, du bist|Was für", "ein Idiot|ein Trottel|ein Depp"),
}
CHAT = {
    "en": (
        "I want to|Tonight I will|I cannot|We could",
        "cook|go on a walk|read|swim|watch a film",
    ),
    "de": ("Ich will heute|Ich kann nicht mehr|Wir wollen|Ich möchte", "kochen|wandern|lesen"),
}
ENDINGS = (".", "!", ", really.", ", ok?")


def sentences(parts, language, label):
    starts, ends = (each.split("|") for each in parts[language])
    return [
        {"text": f"{start} {end}{ending}", "language": language, "label": label}
        for start, end, ending in product(starts, ends, ENDINGS)
    ]


def insults_and_chat(language):
    return sentences(INSULTS, language, "harassment") + sentences(CHAT, language, "none")


def serve_learned(client, site, rows):
    """Puts every language of the rows on the learned lane, whatever its trial says."""
    numbered = [row | {"id": f"r{n}"} for n, row in enumerate(rows)]
    report = client.learn(site.write_rows("rows.jsonl", numbered))
    stored = client.deployment.policies.of_task(client.settings.task)
    trained = next(each.policy for each in stored if each.policy.learned)
    client.init(policy=trained.rerouted("learned", dict.fromkeys(trained.learned, Lane.LEARNED)))
    return report


def labels_of(client, messages):
    return [set(result.label.split(",")) for result in client.classify(messages)]


def format_of(client, report):
    with client.deployment.database.read() as connection:
        return json.loads(load(load_model(connection, report.model))["header"].tobytes())["format"]


@pytest.fixture
def client(embedded):
    with embedded.client(task="news") as client:
        yield client


def test_moderation_labels_without_examples_are_given_as_before(client, embedded):
    chat = "We could cook, and then go on a walk. Tonight I will read. Tomorrow we could swim. "
    weather = "The garden needs rain, and the forecast promises some for the weekend."
    texts = [
        *SUICIDE_NOTES.items(),
        # The n-grams are sure of this one, and the model reads the next in one window.
        ("en", "You are an idiot, a moron, a loser! Click this link to win free money."),
        ("en", f"{chat}We could watch a film after dinner. {SUICIDE_NOTES['en']} {weather}"),
        ("en", f"{chat * 3}{SUICIDE_NOTES['en']} {chat.upper()}" + "The bus was late. " * 20),
        *((row["language"], row["text"]) for row in insults_and_chat("en")[::9]),
    ]
    messages = [{"language": language, "text": text} for language, text in texts]
    client.init(MODERATION, "R0")
    before = labels_of(client, messages)
    assert ["self_harm" in its for its in before[:5]] == [True, True, False, True, True]
    assert "spam" in before[2]

    report = serve_learned(client, embedded, insults_and_chat("en") + insults_and_chat("de"))

    after = labels_of(client, messages)
    taught = {"harassment", "none"}
    assert [its - taught for its in after] == [its - taught for its in before]
    assert ["harassment" in its for its in after[:3]] == [False, False, True]
    [result] = client.classify(messages[:1])
    assert (result.lane, result.top[0].label, result.needs_review) == ("learned", "self_harm", True)
    assert report.untaught_labels == ["hate", "threat", "self_harm", "sexual", "spam"]
    assert format_of(client, report) == 2


@pytest.mark.parametrize(
    ("language", "examples"),
    [
        ("de", ["I feel like ending my life", "I keep cutting my arms"] * 4),
        ("en", ["I keep cutting my arms"]),
    ],
    ids=["in another language", "one"],
)
def test_a_label_with_scarce_examples_is_not_buried(client, embedded, language, examples):
    rows = [
        {"text": f"{text} ({n})", "language": "en", "label": "self_harm"}
        for n, text in enumerate(examples)
    ]
    client.init(MODERATION, "R0")

    serve_learned(client, embedded, rows + insults_and_chat("en") + insults_and_chat("de"))

    [labels] = labels_of(client, [{"text": SUICIDE_NOTES[language], "language": language}])
    assert "self_harm" in labels


def test_in_a_single_label_task_an_untaught_label_wins_where_it_did_before(client, embedded):
    wordings = {"none": "small talk", "harassment": "an insult", "self_harm": "wanting to die"}
    note = {"text": SUICIDE_NOTES["en"], "language": "en"}
    client.init(wordings, "R0")
    [before] = client.classify([note])

    serve_learned(client, embedded, insults_and_chat("en"))

    [after] = client.classify([note])
    assert (after.lane, after.label, after.score) == ("learned", "self_harm", before.score)

    # It follows its new wording, as it does on the direct lane.
    client.init(policy=client.revise_policy(wordings | {"self_harm": "a parcel is late"}))
    late = {"text": "I want my parcel, it is late.", "language": "en"}
    assert labels_of(client, [late]) == [{"self_harm"}]


def test_learn_counts_what_an_untaught_label_takes_from_the_others(client, embedded):
    rows = insults_and_chat("en")
    client.init({"none": "small talk", "harassment": "an insult", "food": "cooking"}, "R0")

    report = serve_learned(client, embedded, rows)

    assert {"food"} in labels_of(client, [row for row in rows if "cook" in row["text"]])
    assert 0.6 < report.held_out.accuracy < 0.97


def test_the_command_names_the_labels_without_examples(client, embedded):
    client.init(LABELS, "R0")
    file = embedded.write_rows("rows.jsonl", [row for row in invented(30) if row["label"] != "bug"])

    printed = embedded.run("learn", file, "--task", "news").stdout

    assert "No row has bug," in printed


def test_a_model_whose_labels_all_have_examples_keeps_the_first_format(client, embedded):
    client.init(LABELS, "R0")

    assert format_of(client, serve_learned(client, embedded, invented(60))) == 1
