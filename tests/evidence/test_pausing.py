import pytest

from langlane.evidence import auditing, holding
from langlane.storage.evidence import review
from tests import stand_ins
from tests.evidence.traffic import TRUTH, messages, send
from tests.samples import LABELS

PILE = holding.PAUSING_PILE


@pytest.fixture
def client(site, monkeypatch):
    """Its budget covers every message."""
    stand_ins.install(monkeypatch.setattr)
    with site.client(audit_budget=1) as client:
        client.init(LABELS, "R0")
        yield client


def is_audited(client, language="te"):
    """Sends some more messages to find out."""

    def compared():
        trials = client.lifecycle().trials()
        return sum(trial.to_review for trial in trials if trial.language == language)

    before = compared()
    send(client, "rrr", language, complete=False)
    return compared() > before


def paused(client):
    return [(its.language, its.waiting, its.to_answer) for its in client.status().audits.paused]


def test_audits_pause_at_a_pile_and_go_on_with_its_answers(client, site):
    send(client, "r" * (PILE + 2) + "t" * 30, complete=False)
    send(client, "r" * (PILE - 1) + "t" * 30, "fr", complete=False)
    items = client.audits(3, ["te"])

    assert paused(client) == [("te", PILE + 2, 3)]
    printed = site.run("status", stand_ins=True).stdout
    assert f"in te are paused until 3 of {PILE + 2} waiting disagreements are answered" in printed
    assert (is_audited(client), is_audited(client, "fr")) == (False, True)

    client.feedback({item.id: TRUTH for item in items[:2]}, audit=True)
    assert not is_audited(client)
    client.feedback({items[2].id: TRUTH}, audit=True)
    assert [language for language, *_ in paused(client)] == ["fr"]
    assert is_audited(client)


def test_one_trials_pile_does_not_pause_its_languages_other_trial(client, site):
    with site.client(audit_budget=1, challengers="wide,translate") as both:
        send(both, "r" * PILE, complete=False)
        send(both, "r" * 5, complete=False)

    trials = {trial.challenger: trial for trial in client.lifecycle().trials()}
    assert (trials["translate"].to_review, trials["wide"].rows) == (PILE, PILE + 5)


def test_an_explicit_rate_never_pauses(client, site):
    send(client, "r" * PILE, complete=False)

    with site.client(audit_rate=1) as explicit:
        assert is_audited(explicit)
    assert paused(client) == []


def test_a_complete_source_that_lags_pauses_nothing_until_it_falls_silent(client, monkeypatch):
    send(client, "t", "fr")
    send(client, "r" * PILE, complete=False)
    assert is_audited(client)

    monkeypatch.setattr(review, "REVIEW_WINDOW_S", 0)
    assert not is_audited(client)


@pytest.mark.parametrize("end", ["skipped", "erased", "erased once asked", "closed"])
def test_what_can_get_no_answer_does_not_keep_audits_paused(client, end):
    ids = send(client, "r" * PILE, complete=False)
    if end != "erased":
        ids = [item.id for item in client.audits(PILE)]
    assert not is_audited(client)

    if end == "skipped":
        client.feedback(dict.fromkeys(ids, "?"), audit=True)
    elif end == "closed":
        client.init({name: f"{text}." for name, text in LABELS.items()}, "R0")
    else:
        client.erase(ids)

    assert is_audited(client)


def test_nobody_is_asked_to_answer_for_a_trial_that_has_made_its_case(client):
    send(client, "f" * (PILE + 15), complete=False)
    assert paused(client)

    client.feedback({item.id: TRUTH for item in client.audits(15)}, audit=True)
    client.lifecycle().catch_up()

    assert (client.audits(), paused(client), is_audited(client)) == ([], [], False)


@pytest.mark.parametrize("held_at_first", [True, False])
def test_a_long_call_that_was_partly_held_back_is_left_out_whole(
    client, monkeypatch, held_at_first
):
    send(client, "t" * PILE, complete=False)
    answers = [held_at_first]

    def changing_after_a_batch(connection, task, running):
        is_held = answers.pop() if answers else not held_at_first
        return {trial.id: PILE for trial in running if is_held}

    with monkeypatch.context() as patch:
        patch.setattr(auditing, "HOLDS_MEMORY_S", 0)
        patch.setattr(holding, "_full_piles", changing_after_a_batch)
        client.enqueue(messages("t" * 3000))
        client.work(drain=True)
    send(client, "t" * 5, complete=False)

    assert [trial.rows for trial in client.lifecycle().trials()] == [PILE + 5]
