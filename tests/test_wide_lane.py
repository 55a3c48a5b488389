"""The starting policy and the wide lane, on the real models. The tickets are model-written."""

import numpy as np
import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference import loaded_models
from langlane.intake.labels_file import parse_labels
from langlane.messages import Lane
from langlane.policies.models import WIDE_ENCODER, LearnedSpec
from langlane.policies.revision import relabelled, with_lanes
from tests.samples import LABELS, TICKETS

SWAHILI = "Nimesahau nenosiri langu na siwezi kuingia kwenye akaunti yangu."
WIDE_TICKETS = [
    {"id": "sw", "text": SWAHILI, "label": "login"},
    {"id": "te", "text": "నా పార్సెల్ ఇంకా రాలేదు, డెలివరీ చాలా ఆలస్యం అయింది.", "label": "delivery"},
    {"id": "ta", "text": "செயலியைத் திறந்தால் பிழை காட்டி செயலிழக்கிறது.", "label": "bug"},
    {"id": "bn", "text": "আমার কার্ড থেকে দুবার টাকা কাটা হয়েছে, টাকা ফেরত চাই।", "label": "billing"},
]


@pytest.fixture
def local(embedded):
    with embedded.client(retry_delay_s=0) as client:
        yield client


@pytest.fixture
def wide_loads(monkeypatch):
    """The wide encoder cannot be had. This lists the tries."""
    load, tries = loaded_models.load_encoder, []

    def load_small(spec, resources):
        if spec.model != WIDE_ENCODER.model:
            return load(spec, resources)
        tries.append(spec)
        raise ModelUnavailableError("The hub is out of reach.")

    monkeypatch.setattr(loaded_models, "load_encoder", load_small)
    return tries


def test_by_default_each_language_takes_the_lane_whose_encoder_knows_it(site):
    tickets = TICKETS + WIDE_TICKETS
    site.run("init", "--labels", "labels.toml")
    site.run("enqueue", site.write_rows("rows.jsonl", tickets))

    site.run("worker", "all", "--drain")

    found = {
        row["id"]: (row["language"], row["lane"], row["label"]) for row in site.rows("results")
    }
    assert found == {
        ticket["id"]: (
            ticket["id"],
            "wide" if ticket in WIDE_TICKETS else "direct",
            ticket["label"],
        )
        for ticket in tickets
    }


def test_only_what_no_encoder_covers_is_translated_and_the_fixed_lists_have_no_wide_lane(local):
    starting = local.build_policy(LABELS)

    lanes = [starting.lane_for(code) for code in ("de", "yue", "und", "ha", "af", "ps", "ln")]

    assert lanes == [*[Lane.DIRECT] * 3, *[Lane.WIDE] * 2, *[Lane.TRANSLATE] * 2]
    for name in ("R0", "R1", "R2", "R3"):
        assert Lane.WIDE not in local.build_policy(LABELS, name).lanes.values()


def test_activating_the_starting_policy_loads_no_model_that_the_traffic_does_not_need(
    local, wide_loads, monkeypatch
):
    monkeypatch.setattr(loaded_models.TranslatorPool, "get", lambda *_: pytest.fail("Loaded."))
    local.init(LABELS, "R0")

    local.models.check(local.build_policy(policy="starting"))

    assert wide_loads == []


def test_translations_that_the_starting_policy_would_not_use_are_pointed_out(
    local, embedded, caplog
):
    rows = [{"language": "sw", "text": SWAHILI, "translation": "I forgot my password."}]

    local.build_policy(LABELS, translations=embedded.write_rows("english.jsonl", rows))

    assert "sends sw wide" in caplog.text


def test_a_language_that_loses_its_learned_model_goes_back_to_wide(local):
    spec = LearnedSpec(model="any", labels=10)
    policy = with_lanes(local.build_policy(LABELS), dict.fromkeys(["sw", "de"], Lane.LEARNED))
    policy = policy.model_copy(update={"learned": {"sw": spec, "de": spec}})

    changed = relabelled(policy, parse_labels(LABELS | {"praise": "thanks"}), {})

    assert (changed.lane_for("sw"), changed.lane_for("de")) == (Lane.WIDE, Lane.DIRECT)


def test_a_wide_vector_is_bit_identical_in_any_batch(local):
    policy = local.build_policy(LABELS)
    encoder = local.deployment.models.classifier(policy.wide, policy.labels).encoder
    texts = [ticket["text"] for ticket in WIDE_TICKETS] + [f"oda namba {n}" for n in range(70)]

    together = encoder.encode(texts)

    for row in (0, 3, 4, 73):
        np.testing.assert_array_equal(encoder.encode([texts[row]])[0], together[row])


def test_exact_gives_the_labels_and_nearly_the_scores_of_int8(embedded):
    options = (embedded.write_rows("rows.jsonl", WIDE_TICKETS), "--labels", "labels.toml")

    int8, exact = (embedded.rows("classify", *options, *more) for more in ((), ("--exact",)))

    assert [(row["lane"], row["label"]) for row in exact] == [("wide", r["label"]) for r in int8]
    assert [row["score"] for row in exact] == pytest.approx([r["score"] for r in int8], abs=0.02)
    assert exact[0]["policy"] != int8[0]["policy"]


def test_known_languages_and_a_few_doubtful_words_never_ask_for_the_wide_encoder(local, wide_loads):
    doubtful = ["ok", "asap pls", "wifi", "top up", "pin"]

    results = local.classify([*(ticket["text"] for ticket in TICKETS), *doubtful], labels=LABELS)

    assert wide_loads == []
    assert {result.lane for result in results} == {Lane.DIRECT}
    undetermined = [result for result in results if result.language == "und"]
    assert undetermined
    assert all(result.needs_review for result in undetermined)


def test_without_the_wide_encoder_a_message_goes_direct_marked_and_can_be_redone(
    local, wide_loads, embedded
):
    local.init(LABELS)
    local.enqueue([SWAHILI])
    local.work(drain=True)

    [result] = local.results()

    assert (result.lane, result.fallback, result.needs_review) == (Lane.DIRECT, True, True)
    assert "out of reach" in result.fallback_reason
    embedded.run("requeue")
    embedded.run("worker", "all", "--drain")
    [redone] = embedded.rows("results")
    assert (redone["lane"], redone["label"], redone["fallback"]) == ("wide", "login", False)


def test_replay_compares_the_starting_policy_with_r0_and_discover_tries_wide(embedded):
    rows = [
        {
            "text": f"{ticket['text']} {n}",
            "language": ticket["id"],
            "label": ticket["label"],
            "split": "train" if n % 3 else "test",
        }
        for ticket in WIDE_TICKETS[:2] + TICKETS[:1]
        for n in range(30)
    ]
    options = (embedded.write_rows("rows.jsonl", rows), "--labels", "labels.toml")

    replayed = embedded.json("replay", *options, "--policy", "starting", "--policy", "R0")
    discovered = embedded.run("discover", *options, "--lanes", "wide")

    starting, r0 = (replayed["policies"][name] for name in ("starting", "R0"))
    assert {code for code, lane in starting["lanes"].items() if lane == "wide"} == {"sw", "te"}
    assert starting["overall"]["accuracy"] > max(0.95, r0["overall"]["accuracy"])
    assert r0["overall"]["flagged_share"] >= 0.5 > starting["overall"]["flagged_share"]
    assert "wide from the start" in discovered.stdout
