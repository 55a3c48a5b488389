import threading

import pytest
from sqlalchemy import func, select

from langlane.errors import ConfigError
from langlane.evidence import counting
from langlane.storage.evidence import review
from langlane.storage.evidence.pairs import read_kinds
from langlane.storage.evidence.trials import Trial
from langlane.storage.metrics import traffic
from langlane.storage.schema.evidence_tables import pairs, shadow_runs
from tests.evidence.traffic import TRUTH, messages, random_outcomes, send
from tests.samples import LABELS
from tests.stand_ins import SecondWordTranslator


def trial_of(client, language="te"):
    return next(trial for trial in client.lifecycle().trials() if trial.language == language)


def answer(client, items):
    client.feedback({item.id: TRUTH for item in items}, audit=True)
    client.lifecycle().catch_up()


def test_a_complete_source_leads_to_a_proposal_that_a_person_activates(audited):
    send(audited, "f" * 30 + "r" * 2 + "t" * 18)
    send(audited, "f" * 5 + "r" * 10 + "t" * 35, "fr")
    lifecycle = audited.lifecycle("ada")
    case = lifecycle.proposal().case

    [change] = case.changes
    assert (change.trial.language, change.trial.threshold) == ("te", 80)
    assert 0 < change.trial.estimate.low < change.trial.estimate.gain == pytest.approx(0.56)
    assert case.accuracy_gap == pytest.approx((0.9 - 0.4, 0.96 - 0.9))
    assert {result.lane for result in audited.results()} == {"direct"}
    assert audited.active_policy().name == "R0"

    lifecycle.freeze()
    assert lifecycle.activate().languages_on("translate") == ["te"]
    assert [r.lane for r in audited.results(send(audited, "f"))] == ["translate"]
    assert (trial_of(audited).challenger, trial_of(audited).threshold) == ("direct", 240)
    assert trial_of(audited, "fr").rows == 50
    assert lifecycle.rollback().name == "R0"
    assert [(entry.actor, entry.action) for entry in lifecycle.log()[2:]] == [
        ("monitor", "propose"),
        ("ada", "freeze"),
        ("ada", "activate"),
        ("ada", "rollback"),
    ]


def test_corrections_are_never_evidence_and_replace_no_blind_label(audited):
    ids = send(audited, "f" * 40, complete=False)
    audited.feedback(dict.fromkeys(ids, TRUTH))
    audited.work(drain=True)
    assert (trial_of(audited).rows, audited.lifecycle().proposal()) == (0, None)

    audited.feedback(dict.fromkeys(ids, TRUTH), complete=True)
    audited.feedback(dict.fromkeys(ids, "bug"))
    audited.work(drain=True)
    assert trial_of(audited).fixes == 40


def test_reviewers_get_distinct_disagreements_which_count_against_until_labelled(audited):
    send(audited, "f" * 30 + "t" * 30, complete=False)

    first, second = (audited.audits(6, by=name) for name in ("ada", "bo"))
    answer(audited, second)

    assert all(item.text.startswith("bug") for item in first + second)
    assert len({item.id for item in first + second}) == 12
    assert {item.id for item in audited.audits(6, by="ada")} == {item.id for item in first}
    trial = trial_of(audited)
    assert (trial.fixes, trial.missing, trial.to_review, trial.crossed) == (6, 6, 18, False)
    answer(audited, first)
    assert trial_of(audited).crossed
    assert audited.lifecycle().proposal().case.changes[0].trial.estimate.serving_accuracy is None
    assert audited.audits() == []
    assert {item.text[:5] for item in audited.audits(5, agreements=True)} == {"login"}


def test_gaps_in_a_complete_source_count_against_until_filled(audited):
    gap = send(audited, "f" * 20, complete=False)
    send(audited, "f" * 20)
    send(audited, "f" * 20, complete=False)
    trial = trial_of(audited)
    assert (trial.rows, trial.missing, trial.crossed) == (40, 20, False)

    audited.feedback(dict.fromkeys(gap, TRUTH), complete=True)
    audited.work(drain=True)
    assert (trial_of(audited).rows, trial_of(audited).crossed) == (40, True)


def test_an_old_stretch_that_nobody_was_asked_about_is_dropped_whole(audited, monkeypatch):
    send(audited, "f", complete=False)
    send(audited, "r" * 20 + "t" * 20, complete=False)
    monkeypatch.setattr(review, "REVIEW_WINDOW_S", 0)

    answer(audited, audited.audits())

    assert (trial_of(audited).rows, trial_of(audited).to_review) == (1, 0)


def test_a_relabel_recounts_the_trial_and_makes_its_proposal_stale(audited):
    early = send(audited, "f" * 12)
    send(audited, random_outcomes(600, 0.1, 0.1, seed=2))
    before = trial_of(audited)
    assert before.crossed

    audited.feedback(dict.fromkeys(early, "bug"), complete=True)
    with pytest.raises(ConfigError, match="stale: a label that it rested on was changed"):
        audited.lifecycle().freeze()
    audited.work(drain=True)

    after = trial_of(audited)
    assert (after.fixes, after.regressions) == (before.fixes - 12, before.regressions + 12)
    assert (after.crossed, audited.lifecycle().proposal().state) == (False, "stale")


def test_a_text_counts_once_and_a_gain_that_repeats_undo_is_withheld(audited):
    repeated = [
        {"id": f"r{n}", "text": "login bug " + "aA"[n % 2], "language": "te"} for n in range(50)
    ]
    audited.feedback(dict.fromkeys(audited.enqueue(repeated).ids, TRUTH), complete=True)
    send(audited, "f" * 30)

    trial = trial_of(audited)
    assert (trial.regressions, trial.crossed, audited.lifecycle().proposal()) == (1, True, None)


def test_a_file_sorted_by_outcome_is_not_taken_in_its_order(audited):
    send(audited, "f" * 1030 + "r" * 2000)

    with audited.deployment.database.read() as connection:
        _, kinds = read_kinds(connection, trial_of(audited).id, 0, 300)
    assert 60 < (kinds == 3).sum() < 140


def test_repeats_crashes_and_a_second_monitor_change_no_e_value(audited, site, monkeypatch):
    rows = messages(random_outcomes(900, 0.3, 0.1))
    labels = {row["id"]: TRUTH for row in rows}
    for _ in range(2):
        audited.enqueue(rows)
        audited.feedback(labels, complete=True)
    audited.work(["router", "direct", "translate", "english"], drain=True)
    monkeypatch.setattr(counting, "COMPARED_AT_ONCE", 100)
    real_save = Trial.save

    def save_then_die(trial, connection):
        real_save(trial, connection)
        if trial.compared == 300:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trial, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        audited.lifecycle().catch_up()
    assert trial_of(audited).rows == 200
    monkeypatch.setattr(Trial, "save", real_save)
    with site.client() as other:
        rival = threading.Thread(target=other.lifecycle().catch_up)
        rival.start()
        audited.lifecycle().catch_up()
        rival.join()

    trial, texts = trial_of(audited), [row["text"] for row in rows]
    assert (trial.rows, trial.fixes) == (900, sum(text.startswith("bug") for text in texts))
    assert [entry.action for entry in audited.lifecycle().log()].count("propose") == 1


def test_a_translator_that_turns_bad_raises_the_alarm_and_the_way_back(audited):
    lifecycle = audited.lifecycle()
    lifecycle.activate(lifecycle.freeze(audited.revise_policy(lanes={"Telugu": "translate"})))
    send(audited, random_outcomes(1000, 0.4, 0.05))
    assert not trial_of(audited).alarmed_at

    send(audited, random_outcomes(120, 0.05, 0.5))
    assert [entry.action for entry in lifecycle.log()][-1] == "alarm"
    assert audited.active_policy().lane_for("te") == "translate"
    send(audited, random_outcomes(120, 0.05, 0.5))

    assert lifecycle.freeze().lane_for("te") == "direct"


def test_a_cheaper_lane_that_is_no_worse_wins_at_a_price(audited, site, monkeypatch):
    measured = {("te", "direct"): 0.003, ("te", "translate"): 0.05}
    monkeypatch.setattr(traffic, "costs", lambda connection, task: measured)
    lifecycle = audited.lifecycle()
    lifecycle.activate(lifecycle.freeze(audited.revise_policy(lanes={"te": "translate"})))

    with site.client(audit_rate=1, compute_price=1) as thrifty:
        send(thrifty, "t" * 300, complete=False)

    assert trial_of(audited).delta == pytest.approx(-0.047)
    assert lifecycle.freeze().lane_for("te") == "direct"


def test_by_default_a_rare_language_is_audited_more_and_a_long_call_evenly(audited, site):
    with site.client() as client:
        client.enqueue(messages("t" * 40, "te") + messages("t" * 8000, "fr") + messages("t", "sw"))
        client.work(drain=True)

    assert trial_of(audited).rows == 40
    assert 150 < trial_of(audited, "fr").rows < 500
    assert len(audited.lifecycle().trials()) == 2
    assert audited.status().messages.done == 8041
    with audited.deployment.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(shadow_runs)) < 900
        assert (
            connection.scalar(
                select(func.max(pairs.c.draw)).filter_by(trial_id=trial_of(audited, "fr").id)
            )
            < 0.06
        )


def test_bad_feedback_is_named_by_row_and_the_rest_is_kept(audited):
    first, second = send(audited, "ff", complete=False)

    receipt = audited.feedback(
        [("nobody", TRUTH), (first, "LOGIN"), (second, "parcel"), {"label": TRUTH}]
    )

    assert receipt.recorded == 1
    assert [str(each).split(":")[:2] for each in receipt.rejected] == [
        ["row 1", " id"],
        ["row 3", " label"],
        ["row 4", " id"],
    ]
    assert "not handed out" in audited.feedback({second: TRUTH}, audit=True).rejected[0].cause


def test_new_labels_close_trials_and_leave_old_results_their_meaning(audited):
    [old] = send(audited, "t", complete=False)
    labels = {
        "sign-in" if name == TRUTH else name: text for name, text in LABELS.items() if name != "bug"
    }
    lifecycle = audited.lifecycle()

    lifecycle.propose(audited.revise_policy(labels))
    assert lifecycle.activate(lifecycle.freeze()).renamed == {"login": "sign-in"}

    assert lifecycle.trials() == []
    assert [result.label for result in audited.results([old, *send(audited, "t")])] == [
        "login",
        "sign-in",
    ]
    assert audited.feedback({old: "bug"}).recorded == 1


def test_repeats_after_a_proposal_keep_it_from_being_frozen(audited):
    send(audited, "f" * 30)
    rows = [{"id": f"r{n}", "text": "login bug again", "language": "te"} for n in range(100)]
    audited.feedback(dict.fromkeys(audited.enqueue(rows).ids, TRUTH), complete=True)
    audited.work(drain=True)

    with pytest.raises(ConfigError, match="negative once repeated texts"):
        audited.lifecycle().freeze()
    send(audited, "f" * 3, complete=False)
    assert len(audited.audits()) == 3


def test_a_correction_leaves_an_audit_open_and_a_question_mark_closes_it(audited):
    send(audited, "ff", complete=False)
    first, second = audited.audits()

    audited.feedback({first.id: TRUTH})
    audited.feedback({second.id: "?"}, audit=True)

    assert audited.audits() == [first]


def test_untrusted_translations_are_ties(audited, monkeypatch):
    send(audited, "f" * 5)
    monkeypatch.setattr(
        SecondWordTranslator, "to_english", lambda _, texts, __: [None] * len(texts)
    )
    send(audited, "f" * 15)

    assert trial_of(audited).estimate.gain == 0.25
