"""Made-up reports of any size."""

import math
import random

from langlane.messages import Lane
from langlane.reports.figures import (
    Crossing,
    DiscoveryReport,
    DiscoveryTrial,
    Gain,
    PolicyScores,
    PowerCurve,
    ReplayReport,
    Scores,
    Setup,
)

LANGUAGES = ["en", "fr", "de", "es", "zh", "ar", "tr", "ja", "pl", "nl", "bn", "te", "am", "af"]
HELPED = ["bn", "te", "am"]
THRESHOLD = 280
POWER = [
    PowerCurve(threshold=280, pairs=500, crossing_probability={0.5: 0.0025, 0.6: 0.79, 0.7: 1}),
    PowerCurve(threshold=20, pairs=500, crossing_probability={0.5: 0.035, 0.6: 0.94}),
]


def scores(codes, translated, repeats=1):
    share = sum(code in translated for code in codes) / len(codes)
    fixed = sum(70 if code in HELPED else 10 for code in codes if code in translated)
    regressed = sum(20 for code in codes if code in translated)
    n = 204 * len(codes)
    change = (fixed - regressed) / n
    spread = {"macro_f1_sd": 0.0012, "accuracy_sd": 0.0034, "mean_latency_sd_s": 0.0056}
    return Scores(
        n=n,
        macro_f1=0.65 + change,
        accuracy=0.66 + change,
        delta_macro_f1=change,
        delta_accuracy=change,
        fixed=fixed,
        regressed=regressed,
        mcnemar_p=1e-9 if fixed else 1,
        translated_share=share,
        untrusted=0,
        flagged_share=0.3,
        unflagged_accuracy=0.8 + change,
        mean_latency_s=0.004 + 0.3 * share,
        cached_latency_s=0.004,
        effective_latency_s={uses: 0.004 + 0.3 * share / uses for uses in (1, 10, 100)},
        queue_wait_s=12.5,
        **(spread if repeats > 1 else {}),
    )


def setup(codes, tiered=True, repeats=1):
    return Setup(
        dataset="tickets.csv",
        credit=None,
        label_count=7,
        deployment="embedded",
        encoder_runtime="onnxruntime",
        translators=dict.fromkeys(codes[1:], "opus-mt"),
        tiers={"high": codes[:5], "low": codes[5:]} if tiered else {},
        regrouped_tiers={"upper": codes[:10], "lower": codes[10:]} if tiered else {},
        repeats=repeats,
        rejected=[],
    )


def policy(codes, translated, run, timed):
    def by_group(groups):
        return {name: scores(group, translated, run.repeats) for name, group in groups.items()}

    return PolicyScores(
        policy=f"{len(translated):012x}",
        lanes={code: Lane.TRANSLATE if code in translated else Lane.DIRECT for code in codes},
        overall=scores(codes, translated, run.repeats),
        tiers=by_group(run.tiers),
        regrouped_tiers=by_group(run.regrouped_tiers),
        languages=by_group({code: [code] for code in codes}),
        translation_timed=timed or not translated,
    )


def replay(codes=LANGUAGES, timed=True, **options):
    run = setup(codes, **options)
    sweep = {"R0": [], "R1": codes[10:], "R2": codes[5:], "R3": codes}
    sweep |= {"multilingual-only": [], "translation-only": codes}
    policies = {name: policy(codes, moved, run, timed) for name, moved in sweep.items()}
    return ReplayReport(setup=run, policies=policies)


def trial(code, helped):
    chance = random.Random(code)
    fixes = regressions = 0
    path, crossing = [], None
    for row in range(4, 801, 4):
        fixed = chance.random() < (0.85 if helped else 0.35)
        fixes, regressions = fixes + fixed, regressions + (not fixed)
        path.append((row, fixes * math.log(1.2) + regressions * math.log(0.8)))
        if crossing is None and path[-1][1] >= math.log(THRESHOLD):
            crossing = Crossing(rows=row, fixes=fixes, regressions=regressions)
    return DiscoveryTrial(
        language=code,
        challenger=Lane.TRANSLATE,
        rows=800,
        fixes=fixes,
        regressions=regressions,
        final_log_e=path[-1][1],
        crossing=crossing,
        path=path,
        orderings_crossed=50 * helped,
        median_crossing_rows=170.5 if helped else None,
        crosses_per_language_threshold=helped,
        paired_test_p=1e-9 if helped else 0.99,
        paired_test_passes=helped,
    )


def gain(group):
    change = group.delta_accuracy
    return Gain(accuracy=change, low=0.8 * change, high=1.2 * change)


def discovery(codes=LANGUAGES, helped=HELPED, timed=True, **options):
    run = setup(codes, **options)
    test = policy(codes, helped, run, timed)
    others = {"translation-only": codes, "fixed tiers": codes[10:], "paired test": helped}
    return DiscoveryReport(
        setup=run,
        seed=1,
        alpha=0.05,
        threshold=THRESHOLD,
        per_language_threshold=20,
        discovery_labels=800 * len(codes),
        policy=test.policy,
        lanes=test.lanes,
        trials=[trial(code, code in helped) for code in codes if code != "en"],
        orderings=50,
        orderings_agreeing=49,
        test=test,
        direct=policy(codes, [], run, timed),
        comparisons={name: policy(codes, moved, run, timed) for name, moved in others.items()},
        bootstrap_samples=2000,
        gain=gain(test.overall),
        gain_by_language={code: gain(group) for code, group in test.languages.items()},
        power=POWER,
    )
