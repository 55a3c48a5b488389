import math

import numpy as np
import pytest

from benchmarks.false_proposals import simulate
from langlane.statistics import budget
from langlane.statistics.evalue import BETS, log_e, log_e_over_margin
from langlane.statistics.progress import OUTCOMES, Counts, Kind, Progress, Rule, advance
from langlane.statistics.sampling import audit_rates
from langlane.statistics.standing import estimate, labels_needed


def random_kinds(count, seed=0, chances=(0.2, 0.15, 0.65)):
    kinds = (Kind.FIX, Kind.REGRESSION, Kind.AGREED)
    return np.random.default_rng(seed).choice(kinds, count, p=chances).astype(np.int8)


@pytest.mark.parametrize("delta", [-0.05, 0.03])
def test_margin_and_drift_follow_their_recursions_in_any_steps(delta):
    kinds, rule = random_kinds(300), Rule(1e9, delta)
    bets = np.array(BETS) / (1 + abs(delta))
    wealth, drift = np.ones(6), np.zeros(6)
    for outcome in OUTCOMES[kinds]:
        factor = 1 + bets * (outcome - delta)
        wealth, drift = wealth * factor, (drift + 1) * factor

    progress = Progress()
    for part in np.array_split(kinds, 7):
        progress = advance(progress, part, rule).progress

    assert progress.drift == pytest.approx(drift)
    assert log_e_over_margin(*progress.counts.wins_losses_ties, delta) == pytest.approx(
        math.log(wealth.mean())
    )


def test_the_shortcut_misses_no_crossing():
    outcomes = OUTCOMES[random_kinds(3000)]
    exact = log_e(np.cumsum(outcomes > 0), np.cumsum(outcomes < 0)) >= math.log(40)

    assert 0 < exact.sum() < exact.size
    np.testing.assert_array_equal(Rule(40).crosses(outcomes), exact)


def test_all_trials_together_stay_within_alpha():
    accounts = budget.open_accounts(0.05, ["de", "fr"])
    languages = ["de", "fr", *(f"new{n}" for n in range(50))]

    thresholds = [budget.next_threshold(accounts, code) for code in languages for _ in range(200)]

    assert thresholds[:2] == [120, 360]
    assert thresholds[400] == 240
    assert 0.048 < sum(1 / threshold for threshold in thresholds) < 0.05


def test_rare_languages_are_audited_more_within_the_budget():
    traffic = {"en": 90_000, "de": 9_000, "te": 1_000}

    rates = audit_rates(traffic, 0.05)

    assert rates["te"] == 1 > rates["de"] > rates["en"]
    assert sum(rates[code] * count for code, count in traffic.items()) == pytest.approx(5_000)


def test_the_interval_covers_the_gain_when_stopped_at_a_crossing():
    misses = 0
    for seed in range(200):
        kinds = random_kinds(3000, seed)
        stop = advance(Progress(), kinds, Rule(20)).crossing or len(kinds)
        found = estimate(Counts().plus(kinds[: stop + 1]))
        misses += not found.low <= 0.05 <= found.high
    assert misses <= 10
    assert found.high - found.low < 1


def test_labels_needed_extends_the_trial_as_it_has_gone():
    more = labels_needed(Counts(fixes=12, regressions=6), Rule(280))

    assert log_e((18 + more) * 2 / 3, (18 + more) / 3) == pytest.approx(math.log(280), abs=0.2)
    assert labels_needed(Counts(fixes=6, regressions=12), Rule(280)) is None


def test_false_proposals_stay_within_alpha_where_a_repeated_test_does_not():
    rates = simulate(deployments=200, messages=200)

    assert rates["monitor"] <= 0.05 < rates["repeated McNemar at alpha"]
    assert simulate(deployments=20, messages=200, fix_chance=0.9)["monitor"] == 1
