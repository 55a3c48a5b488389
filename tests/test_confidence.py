"""Which zero-shot results are flagged, and how many labels a result lists."""

import pytest

from tests.samples import LABELS

CLEAR, TORN = "My parcel has not been delivered.", "What a lovely sunset."
TWINS = {"late": "my parcel is late", "delayed": "my parcel is delayed", "login": "cannot sign in"}


@pytest.fixture
def local(embedded):
    with embedded.client() as client:
        yield client


def flags(results):
    return [result.needs_review for result in results]


@pytest.mark.parametrize("top", [None, 1])
def test_a_near_tie_is_flagged_and_a_clear_case_is_not(local, top):
    assert flags(local.classify([CLEAR, TORN], labels=LABELS, top=top)) == [False, True]


def test_labels_that_mean_much_the_same_do_not_flag_a_message_that_repeats_one(local):
    [result] = local.classify([TWINS["late"]], labels=TWINS)

    assert (result.label, result.needs_review) == ("late", False)


def test_a_policy_can_turn_near_ties_off(local, embedded):
    policy = embedded.write("policy.toml", "near_tie = 0")

    assert flags(local.classify([CLEAR, TORN], labels=LABELS, policy=policy)) == [False, False]


def test_a_language_that_its_lane_does_not_know_is_flagged_however_clear(local):
    messages = [{"text": CLEAR, "language": code} for code in ("en", "sw", "nn")]

    assert flags(local.classify(messages, labels=LABELS, policy="R0")) == [False, True, False]


@pytest.mark.parametrize(("top", "count"), [("all", 4), ("1", 1), ("9", 4)])
def test_top_lists_as_many_labels_as_asked_best_first(embedded, top, count):
    long = f"{TORN} We were out all day. {CLEAR} " + "Then we had a long dinner with friends. " * 9
    rows = embedded.write_rows("rows.jsonl", [{"text": CLEAR}, {"text": long}])

    results = embedded.rows("classify", rows, "--labels", "labels.toml", "--top", top)

    for result in results:
        scores = [entry["score"] for entry in result["top"]]
        assert len(scores) == count
        assert scores == sorted(scores, reverse=True)
        assert result["top"][0]["label"] == result["label"] == "delivery"


@pytest.mark.parametrize("top", ["0", "many"])
def test_a_wrong_top_is_refused(embedded, top):
    rows = embedded.write_rows("rows.jsonl", [{"text": CLEAR}])

    done = embedded.run("classify", rows, "--labels", "labels.toml", "--top", top, expect=2)

    assert "top" in done.stderr
