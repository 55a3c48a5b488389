"""`discover`: gather evidence, freeze a policy at the first crossings, and only then test it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from langlane.datasets.dataset import SEED, Split, rank
from langlane.errors import InputError
from langlane.lanes.table import LANES
from langlane.languages import ENGLISH, UNDETERMINED
from langlane.learning.prequential import predict_ahead
from langlane.learning.teaching import LearningOptions, Teacher
from langlane.messages import Lane, normalised
from langlane.policies.policy import Evidence, Policy
from langlane.policies.presets import TIERS, Preset
from langlane.replay.engine import TaggedExample, by_language
from langlane.replay.scoring import Scorer, is_right
from langlane.replay.study import Study
from langlane.replay.trials import Pair, PairedRun, Rules
from langlane.reports.figures import DiscoveryReport, DiscoveryTrial, Gain, PowerCurve
from langlane.statistics.evalue import crossing_probability, log_e
from langlane.statistics.paired_tests import bootstrap_gain
from langlane.storage.policies.learning import LabelledRow

BOOTSTRAP_SAMPLES = 2000
POWER_PAIRS = 500
FIX_PROBABILITIES = (0.5, 0.55, 0.6, 0.65, 0.7)


@dataclass(frozen=True)
class DiscoveryOptions:
    challengers: Sequence[Lane] = (Lane.TRANSLATE,)
    seed: int = SEED
    alpha: float = 0.05
    orderings: int = 50


def power_curve(threshold: float, pairs: int = POWER_PAIRS) -> PowerCurve:
    chances = {q: crossing_probability(threshold, q, pairs) for q in FIX_PROBABILITIES}
    return PowerCurve(threshold=threshold, pairs=pairs, crossing_probability=chances)


def discover(study: Study, options: DiscoveryOptions) -> DiscoveryReport:
    # The papers' translators for their benchmarks, and ones that a company may use for its own.
    direct = study.policy("R3" if study.dataset.is_benchmark else "starting").rerouted("direct", {})
    cases = study.cases([Split.DISCOVERY], direct)
    distinct = {
        code: _independent(its, study, options.seed) for code, its in by_language(cases).items()
    }
    groups = _eligible(distinct, options)
    threshold = round(len(options.challengers) * len(groups) / options.alpha, 9)
    rules = Rules(options.seed, options.alpha, threshold, options.orderings)
    ready, runs = _paired_runs(study, direct, groups, rules, options.challengers)
    # Where two challengers cross, the later one here wins.
    runs.sort(key=lambda run: (run.language, run.mean_gain))
    trials = [run.trial() for run in runs]

    lanes = _selected(trials, lambda trial: trial.crossing is not None)
    winners = [trial for trial in trials if lanes.get(trial.language) is trial.challenger]
    evidence = tuple(_evidence(trial, study, threshold) for trial in winners)
    policy = ready.rerouted("discovered", lanes, evidence)
    study.engine.deployment.policies.save(study.engine.deployment.settings.task, policy)

    test = study.cases([Split.TEST], policy)
    repeated = _repeated_across(cases, test)
    tested = {case.language for case in test}
    foreign = tested.intersection(direct.translators)
    routers = {
        "paired test": _selected(trials, lambda trial: trial.paired_test_passes),
        f"threshold {1 / options.alpha:g}": _selected(
            trials, lambda trial: trial.crosses_per_language_threshold
        ),
    }
    if Lane.TRANSLATE in options.challengers:
        low = foreign.intersection(TIERS["low"])
        fixed = {"translation only": foreign, "fixed tiers": low}
        routers = {
            name: dict.fromkeys(its, Lane.TRANSLATE) for name, its in fixed.items()
        } | routers
    if Lane.WIDE in options.challengers:
        starting = Preset.STARTING.lanes(translatable=())
        wide = [code for code in sorted(tested) if starting.get(code) is Lane.WIDE]
        routers = {"wide from the start": dict.fromkeys(wide, Lane.WIDE)} | routers
    others = {name: ready.rerouted(name, its_lanes) for name, its_lanes in routers.items()}
    study.engine.require_models([(other, test) for other in others.values()])
    scorer = Scorer(
        test, study.engine.predict(direct, test), {}, has_repeats=not study.dataset.is_benchmark
    )
    chosen = study.engine.predict(policy, test)
    outcomes = is_right(test, chosen) - is_right(test, scorer.direct)

    def gain(languages: Iterable[str]) -> Gain:
        strata = [outcomes[scorer.independent(scorer.rows[language])] for language in languages]
        mean, low, high = bootstrap_gain(strata, BOOTSTRAP_SAMPLES, options.seed)
        return Gain(accuracy=mean, low=low, high=high)

    setup = scorer.setup(study.engine, study.dataset, [policy, *others.values()])
    if Lane.LEARNED in options.challengers:
        setup.notes.append(
            "The learned lane's trials predict each row before learning it, so they judge the way "
            "of learning. The test rows judge the final model. Other orderings reuse those "
            "predictions."
        )
    if repeated:
        setup.notes.append(f"{repeated:,} of the test rows repeat a text of the discovery rows.")
    if untried := sorted(tested - {ENGLISH, UNDETERMINED, *groups}):
        setup.notes.append(f"Not tried, for want of discovery rows: {', '.join(untried)}.")
    if len(scorer.independent(range(len(test)))) < len(test):
        setup.notes.append("The gain, its interval and p count each distinct test text once.")
    return DiscoveryReport(
        setup=setup,
        repeated_across_splits=repeated,
        seed=options.seed,
        alpha=options.alpha,
        threshold=threshold,
        per_language_threshold=1 / options.alpha,
        discovery_labels=sum(map(len, groups.values())),
        policy=policy.id,
        lanes={code: policy.lane_for(code) for code in sorted({*by_language(cases), *scorer.rows})},
        trials=trials,
        orderings=options.orderings,
        orderings_agreeing=sum(
            {run.language: run.challenger for run in runs if run.other_crossings[ordering]} == lanes
            for ordering in range(options.orderings)
        ),
        test=scorer.score(policy, [chosen]),
        direct=scorer.score(direct, [scorer.direct]),
        comparisons={
            name: scorer.score(other, [study.engine.predict(other, test)])
            for name, other in others.items()
        },
        bootstrap_samples=BOOTSTRAP_SAMPLES,
        gain=gain(scorer.rows),
        gain_by_language={language: gain([language]) for language in scorer.rows},
        power=[power_curve(level) for level in dict.fromkeys((threshold, 1 / options.alpha))],
    )


def _eligible(
    groups: dict[str, list[TaggedExample]], options: DiscoveryOptions
) -> dict[str, list[TaggedExample]]:
    """A language with too few rows to cross, were each a fix, would only raise the threshold."""
    eligible = {
        language: cases
        for language, cases in groups.items()
        if language != UNDETERMINED
        and any(LANES[lane].is_discoverable(language) for lane in options.challengers)
        and log_e(len(cases), 0) >= -math.log(options.alpha)
    }
    if not eligible:
        raise InputError(
            "No language has enough discovery rows to show that another lane helps. Even a clear "
            "case needs a few dozen, and English is never translated."
        )
    return eligible


def _paired_runs(
    study: Study,
    direct: Policy,
    groups: dict[str, list[TaggedExample]],
    rules: Rules,
    challengers: Sequence[Lane],
) -> tuple[Policy, list[PairedRun]]:
    """Shadow-run the lanes, and pair each language's outcomes in seeded order.

    The policy that is returned is `direct`, with the learned lane's model if it was tried.
    """
    engine, ready = study.engine, direct
    cases = [case for group in groups.values() for case in group]
    challenged: dict[Lane, dict[int, str | None]] = {}
    for lane in challengers:
        if LANES[lane].learns_from_labels:
            rows = [LabelledRow(e.id, language, e.text, e.label) for e, language, _ in cases]
            with engine.display("Encoding") as on_progress:
                teacher = Teacher(engine.deployment, direct, rows, LearningOptions(), on_progress)
            challenged[lane] = dict(predict_ahead(teacher, rules.seed))
            ready = teacher.publish(engine.client.settings.task, groups)
        else:
            moves = dict.fromkeys(filter(LANES[lane].is_discoverable, groups), lane)
            moved = direct.rerouted(lane.value, moves)
            engine.require_models([(moved, cases)])
            challenged[lane] = {
                row: guess.label
                for row, guess in enumerate(engine.predict(moved, cases))
                if cases[row].language in moves and guess.fallback_reason is None
            }
    scored = sorted(set().union(*challenged.values()))
    direct_guesses = dict(
        zip(scored, engine.predict(direct, [cases[row] for row in scored]), strict=True)
    )
    pairs: dict[tuple[str, Lane], list[Pair]] = defaultdict(list)
    for lane, labels in challenged.items():
        for row, label in labels.items():
            example, language, _ = cases[row]
            pairs[language, lane].append(
                Pair(
                    example_id=example.id,
                    direct_right=direct_guesses[row].label == example.label,
                    challenger_right=label == example.label,
                )
            )
    return ready, [
        PairedRun(code, lane, its_pairs, rules) for (code, lane), its_pairs in pairs.items()
    ]


def _independent(cases: Sequence[TaggedExample], study: Study, seed: int) -> list[TaggedExample]:
    """In seeded order. A text that a user's file repeats is one piece of evidence, not many."""
    ordered = sorted(cases, key=lambda case: rank(seed, case.example.id))
    if study.dataset.is_benchmark:
        return ordered
    first: dict[str, TaggedExample] = {}
    for case in ordered:
        first.setdefault(normalised(case.example.text), case)
    return list(first.values())


def _repeated_across(discovery: Sequence[TaggedExample], test: Sequence[TaggedExample]) -> int:
    ids = {case.example.id for case in discovery}
    if shared := [case.example.id for case in test if case.example.id in ids]:
        raise InputError(f"The id {shared[0]!r} is in both discovery and test. Keep it in one.")
    texts = {(case.language, normalised(case.example.text)) for case in discovery}
    return sum((case.language, normalised(case.example.text)) in texts for case in test)


def _selected(
    trials: Sequence[DiscoveryTrial], passes: Callable[[DiscoveryTrial], bool]
) -> dict[str, Lane]:
    return {trial.language: trial.challenger for trial in trials if passes(trial)}


def _evidence(trial: DiscoveryTrial, study: Study, threshold: float) -> Evidence:
    assert trial.crossing is not None
    return Evidence(
        language=trial.language,
        lane=trial.challenger,
        against=Lane.DIRECT,
        source=f"discovery on {study.dataset.name}",
        **trial.crossing.model_dump(),
        log_e=round(float(log_e(trial.crossing.fixes, trial.crossing.regressions)), 4),
        threshold=threshold,
    )
