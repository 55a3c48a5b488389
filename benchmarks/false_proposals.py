"""Simulates deployments in which no challenger is better, and counts those that get a proposal.

Each has 14 languages, half of them declared, and three trials for each, one after another. Labels
come late or never, and regressions are the likelier to go unlabelled. After each label, the
monitor's own rule looks at every prefix that the label changed.
"""

import argparse

import numpy as np

from langlane.statistics import budget
from langlane.statistics.paired_tests import mcnemar_p
from langlane.statistics.progress import OUTCOMES, Kind, Rule

ALPHA = 0.05
LANGUAGES = [f"language {n}" for n in range(14)]
TRIALS = 3
MOST_DELAY = 8
SKIPPED = {Kind.FIX: 0.005, Kind.REGRESSION: 0.05}


def simulate(deployments, messages, fix_chance=0.5, delta=0.0, seed=0):
    """By method, the share of deployments that ever got a proposal."""
    random = np.random.default_rng(seed)
    accounts = budget.open_accounts(ALPHA, LANGUAGES[:7])
    sizes = range(messages + 1)
    p_values = np.array([[mcnemar_p(w, n) if w > n else 1.0 for n in sizes] for w in sizes])
    proposed, lowest_p = np.zeros(deployments, bool), np.ones(deployments)
    for language in LANGUAGES * TRIALS:
        rule = Rule(budget.next_threshold(accounts, language), delta)
        chances = (0.6 * fix_chance + delta / 2, 0.6 * (1 - fix_chance) - delta / 2, 0.4)
        kinds = random.choice((*SKIPPED, Kind.AGREED), (deployments, messages), p=chances)
        labelled_at = np.arange(messages) + random.uniform(0, MOST_DELAY, kinds.shape)
        for kind, chance in SKIPPED.items():
            labelled_at[(kinds == kind) & (random.random(kinds.shape) < chance)] = np.inf
        proposed |= _ever_crosses(rule, kinds, labelled_at)
        order = np.argsort(labelled_at, axis=1)
        arrived = np.take_along_axis(np.where(np.isfinite(labelled_at), kinds, -1), order, axis=1)
        counts = [np.cumsum(arrived == kind, axis=1) for kind in SKIPPED]
        lowest_p = np.minimum(lowest_p, p_values[*counts].min(axis=1))
    return {
        "monitor": proposed.mean(),
        "repeated McNemar at alpha": (lowest_p <= ALPHA).mean(),
        "repeated McNemar at alpha / 14": (lowest_p <= ALPHA / len(LANGUAGES)).mean(),
    }


def _ever_crosses(rule, kinds, labelled_at):
    streams, length = kinds.shape
    known = np.where(kinds == Kind.AGREED, Kind.AGREED, Kind.AWAITED)
    # No label is more than MOST_DELAY steps out of order, so earlier pairs are final.
    order = np.argsort(np.where(np.isfinite(labelled_at), labelled_at, np.arange(length)), axis=1)
    rows, crossed, before = np.arange(streams), np.zeros(streams, bool), np.zeros((3, streams), int)
    for step, labelled in enumerate(order.T):
        comes = np.isfinite(labelled_at[rows, labelled])
        known[rows[comes], labelled[comes]] = kinds[rows[comes], labelled[comes]]
        start = max(0, step - MOST_DELAY)
        if start:
            before += [OUTCOMES[known[:, start - 1]] == outcome for outcome in (1, -1, 0)]
        crossed |= rule.crosses(OUTCOMES[known[:, start : step + MOST_DELAY]], before).any(axis=1)
    return crossed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deployments", type=int, default=2000)
    parser.add_argument("--messages", type=int, default=500, help="in each trial")
    parser.add_argument("--margin", type=float, default=0.0, help="and the challenger's true gain")
    options = parser.parse_args()
    for method, rate in simulate(
        options.deployments, options.messages, delta=options.margin
    ).items():
        print(f"{method:32}{rate:7.2%}")


if __name__ == "__main__":
    main()
