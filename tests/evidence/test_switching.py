"""A change of policy does what its maker saw, or nothing."""

import json
import threading

import pytest
from sqlalchemy import select, update

from langlane.client.lifecycle import Lifecycle
from langlane.errors import ConfigError
from langlane.storage.metrics import traffic
from langlane.storage.schema.evidence_tables import proposals
from tests import stand_ins
from tests.evidence.traffic import TRUTH, messages, send
from tests.samples import LABELS


def serve(client, **change):
    lifecycle = client.lifecycle("ada")
    return lifecycle.activate(lifecycle.freeze(client.revise_policy(**change)))


def frozen_proposal(client, outcomes="f" * 20):
    ids = send(client, outcomes)
    return client.lifecycle().freeze(), ids


def test_a_state_does_not_come_back_with_its_policy(audited):
    lifecycle, first = audited.lifecycle("bo"), serve(audited, lanes={"te": "translate"})
    seen = lifecycle.state()
    second = serve(audited, renames={"bug": "crash"})
    audited.lifecycle("ada").activate(first)

    for change in (lifecycle.rollback, lifecycle.activate):
        with pytest.raises(ConfigError, match=f"Nothing was changed.* ada activated .*{first.id}"):
            change(expect=seen)
    with pytest.raises(ConfigError, match="Nothing was changed"):
        lifecycle.rollback(expect=second.id)

    assert audited.active_policy() == first
    assert lifecycle.rollback(expect=first.id[:6]) == second


def test_of_two_who_saw_one_state_only_one_changes_it(audited, monkeypatch):
    lifecycle, refusals = audited.lifecycle(), []
    rivals = [lifecycle.freeze(audited.revise_policy(renames={"bug": name})) for name in "xy"]
    seen, both_have_looked = lifecycle.state(), threading.Barrier(2, timeout=60)
    monkeypatch.setattr(Lifecycle, "_check_models", lambda *_: both_have_looked.wait())

    def activate(policy):
        try:
            lifecycle.activate(policy, expect=seen)
        except ConfigError as error:
            refusals.append(error)

    threads = [threading.Thread(target=activate, args=[policy]) for policy in rivals]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)

    assert len(refusals) == 1
    assert lifecycle.rollback(check=False).name == "R0"
    assert [entry.action for entry in lifecycle.log()].count("activate") == 2


def test_a_frozen_proposal_does_not_undo_a_later_change_unless_forced(audited):
    lifecycle = audited.lifecycle()
    lifecycle.propose(audited.revise_policy(lanes={"te": "translate"}))
    frozen = lifecycle.freeze()
    later = serve(audited, renames={"bug": "crash"})

    for take in (lifecycle.activate, lambda policy: audited.init(policy=policy.id)):
        with pytest.raises(ConfigError, match=f"would undo what policy {later.id}"):
            take(frozen)

    assert audited.active_policy() == later
    assert lifecycle.activate(frozen, force=True) == frozen
    assert "although it was made from" in lifecycle.log()[-1].note


def test_a_frozen_proposal_follows_its_evidence_and_is_refused_once_that_reverses(audited):
    lifecycle, (frozen, _) = audited.lifecycle(), frozen_proposal(audited)
    send(audited, "r" * 5)
    [change] = lifecycle.proposal().case.changes
    assert (change.trial.regressions, change.trial.estimate.gain) == (5, pytest.approx(0.6))

    # No monitor sees these before the activation.
    audited.feedback(dict.fromkeys(audited.enqueue(messages("r" * 55)).ids, TRUTH), complete=True)
    audited.work(["router", "direct", "translate", "english"], drain=True)

    with pytest.raises(ConfigError, match=r"the gain in te has turned to -50\.00 points"):
        lifecycle.activate()
    assert lifecycle.activate(force=True) == frozen


def test_a_relabel_stops_a_frozen_proposal_only_if_its_trial_no_longer_crosses(audited):
    lifecycle, (frozen, ids) = audited.lifecycle(), frozen_proposal(audited)

    audited.feedback(dict.fromkeys(ids, "billing"), complete=True)
    with pytest.raises(ConfigError, match="the trial of te no longer crosses"):
        lifecycle.activate()

    audited.feedback(dict.fromkeys(ids[1:], TRUTH), complete=True)
    assert lifecycle.activate() == frozen


def test_a_frozen_proposal_whose_trial_was_closed_is_refused(audited):
    lifecycle, (frozen, _) = audited.lifecycle(), frozen_proposal(audited)
    serve(audited, renames={"bug": "crash"})
    lifecycle.rollback()

    with pytest.raises(ConfigError, match="the trial of te was closed"):
        lifecycle.activate(frozen)


def test_init_does_not_serve_a_withdrawn_proposal(audited):
    ids = send(audited, "f" * 20)
    proposed = audited.lifecycle().proposal().policy
    audited.feedback(dict.fromkeys(ids, "bug"), complete=True)

    with pytest.raises(ConfigError, match="stale: a label that it rested on was changed"):
        audited.init(policy=proposed)


def test_a_proposal_that_has_served_can_be_returned_to(audited):
    lifecycle, (frozen, _) = audited.lifecycle(), frozen_proposal(audited)
    lifecycle.activate()
    lifecycle.rollback()
    assert lifecycle.activate() == frozen

    serve(audited, renames={"bug": "crash"})
    assert lifecycle.activate(frozen) == frozen


def test_the_command_line_shows_a_frozen_proposal_and_what_speaks_against_it(embedded, monkeypatch):
    def policy(*words, expect=0):
        return embedded.run("policy", *words, stand_ins=True, expect=expect)

    stand_ins.install(monkeypatch.setattr)
    with embedded.client(audit_rate=1) as client:
        base = client.init(LABELS, "R0")
        frozen, _ = frozen_proposal(client)
        assert "20 / 0" in policy("propose").stdout
        send(client, "r" * 60)

    shown = policy("show", frozen.id).stdout
    assert "20 / 60" in shown
    assert "- the gain in te has turned" in shown
    assert "--force" in policy("activate", expect=2).stderr
    assert (
        "Nothing was changed"
        in policy("activate", "--force", "--expect", "0" * 16, expect=2).stderr
    )
    taken = policy("activate", "--force", "--expect", base.id)
    assert "lane of te: direct → translate" in taken.stderr
    [state] = [row["state"] for row in json.loads(policy("list", "--json").stdout) if row["active"]]
    assert base.id in policy("rollback", "--expect", state).stdout


def test_a_stored_proposal_shows_only_the_compute_that_was_measured(audited, monkeypatch):
    send(audited, "f" * 20)
    measured = audited.lifecycle().proposal().case
    before_s, after_s = measured.languages[0].compute_s
    assert measured.added_compute_s == pytest.approx(after_s - before_s)

    # As the first release stored a measurement minus a constant.
    with audited.deployment.database.write() as connection:
        case = connection.scalar(select(proposals.c.case))
        case["added_compute_s"] = case["changes"][0]["added_compute_s"] = -0.0115
        connection.execute(update(proposals).values(case=case, state="frozen"))
    monkeypatch.setattr(traffic, "costs", lambda *_: {("te", "direct"): 0.0145})

    case = audited.lifecycle().proposal().case
    assert (case.added_compute_s, case.changes[0].added_compute_s) == (None, None)


def test_a_persons_proposal_claims_no_gain_and_no_compute(audited):
    audited.lifecycle().propose(audited.revise_policy(lanes={"te": "translate"}))

    case = audited.lifecycle().proposal().case
    assert (case.gain, case.added_compute_s) == (None, None)


def test_a_price_applies_to_measured_compute_from_a_trials_first_pair(audited, site):
    with site.client(audit_rate=1, margin=0.02, compute_price=0.5) as thrifty:
        lifecycle = thrifty.lifecycle()
        thrifty.enqueue(messages("t" * 20))
        thrifty.work(["router"], drain=True)
        assert [trial.delta for trial in lifecycle.trials()] == [0.02]

        thrifty.work(["direct", "translate", "english"], drain=True)
        with thrifty.deployment.database.read() as connection:
            costs = traffic.costs(connection, thrifty.settings.task)
        lifecycle.catch_up()
        send(thrifty, "t" * 20)

        [trial] = lifecycle.trials()
    extra_s = costs["te", "translate"] - costs["te", "direct"]
    assert (trial.rows, trial.delta) == (40, pytest.approx(0.02 + 0.5 * extra_s, abs=1e-12))
