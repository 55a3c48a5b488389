"""`replay`: what each of some policies does to the same labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from langlane.datasets.dataset import Split
from langlane.errors import InputError
from langlane.messages import Lane
from langlane.policies.policy import Policy
from langlane.replay.scoring import REUSES, Scorer
from langlane.replay.study import Study
from langlane.reports.figures import ReplayReport

BASELINES = {"multilingual-only": "R0", "translation-only": "R3"}
PAPERS_SWEEP = ("R0", "R1", "R2", "R3", *BASELINES)


@dataclass(frozen=True)
class SweepOptions:
    policies: Sequence[str] = ()
    repeats: int = 1
    reuses: Sequence[int] = REUSES
    # Languages to move to another tier, for a second grouping of the same rows.
    regrouping: Mapping[str, str] = field(default_factory=dict)


def sweep(study: Study, options: SweepOptions) -> ReplayReport:
    engine, dataset = study.engine, study.dataset
    policies = _policies(study, options.policies or PAPERS_SWEEP)
    # A wary policy only calls more rows `und`, so another's languages can group its rows too.
    least_wary = min(policies.values(), key=lambda policy: policy.detection.is_wary)
    cases = study.cases(dataset.replay_splits, least_wary)
    detects = any(case.example.language is None for case in cases)
    detections = {
        policy.detection.model_copy(update={"is_wary": False}) for policy in policies.values()
    }
    if detects and len(detections) > 1:
        raise InputError(
            "These policies detect languages differently, so their rows cannot be compared by "
            "language. Replay them one at a time, or give each row's language."
        )
    engine.require_models([(policy, cases) for policy in policies.values()])
    regrouping = options.regrouping or dataset.regrouping
    scores = {}
    for name, policy in policies.items():
        direct = engine.predict(policy.rerouted("direct", {}), cases)
        scorer = Scorer(cases, direct, regrouping, options.reuses, not dataset.is_benchmark)
        runs = [engine.predict(policy, cases, repeat) for repeat in range(options.repeats)]
        scores[name] = scorer.score(policy, runs)
    setup = scorer.setup(engine, dataset, list(policies.values()), options.repeats)
    setup.notes += [
        f"{name} was chosen on some of these rows, so its figures are too good."
        for name, policy in policies.items()
        if Split.DISCOVERY in dataset.replay_splits
        and any(evidence.source.endswith(f" {dataset.name}") for evidence in policy.evidence)
    ]
    setup.notes += [
        f"{name} has a learned lane. On rows that it learned from, its figures are too good."
        for name, policy in policies.items()
        if policy.languages_on(Lane.LEARNED)
    ]
    return ReplayReport(policies=scores, setup=setup)


def _policies(study: Study, names: Sequence[str]) -> dict[str, Policy]:
    built: dict[str, Policy] = {}
    policies = {}
    for name in names:
        source = BASELINES.get(name.lower(), name)
        if source not in built:
            built[source] = study.policy(source)
        is_preset = built[source].name.lower() == name.lower() and not Path(name).is_file()
        policies[built[source].name if is_preset else name] = built[source]
    return policies
