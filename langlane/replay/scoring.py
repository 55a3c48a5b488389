"""Scores predictions against true labels, and against the direct lane's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from langlane.datasets.dataset import Dataset
from langlane.lanes.ways import first_queue
from langlane.learning.quality import calibration, macro_f1
from langlane.messages import Lane, Queue, normalised
from langlane.policies.policy import Policy
from langlane.policies.presets import TIERS
from langlane.replay.engine import Engine, TaggedExample
from langlane.reports.figures import Calibration, PolicyScores, Scores, Setup
from langlane.statistics.paired_tests import bootstrap_ratio, mcnemar_p
from langlane.storage.messages.predictions import Prediction

Predictions = Sequence[Prediction]
REUSES = (1, 10, 100)


def is_right(cases: Sequence[TaggedExample], predictions: Predictions) -> NDArray[np.int8]:
    pairs = zip(cases, predictions, strict=True)
    return np.array([case.example.label == guess.label for case, guess in pairs], np.int8)


@dataclass
class Scorer:
    cases: Sequence[TaggedExample]
    direct: Predictions
    regrouping: Mapping[str, str]
    reuses: Sequence[int] = REUSES
    # A user's file may repeat a text. Its copies are one piece of evidence, not many.
    has_repeats: bool = False
    rows: dict[str, list[int]] = field(init=False)

    def __post_init__(self) -> None:
        rows = defaultdict(list)
        for index, case in enumerate(self.cases):
            rows[case.language].append(index)
        self.rows = dict(sorted(rows.items()))

    def independent(self, rows: Sequence[int]) -> list[int]:
        if not self.has_repeats:
            return list(rows)
        texts = {
            (self.cases[row].language, normalised(self.cases[row].example.text)): row
            for row in rows
        }
        return list(texts.values())

    def score(self, policy: Policy, runs: Sequence[Predictions]) -> PolicyScores:
        def of(groups: Mapping[str, Sequence[str]]) -> dict[str, Scores]:
            return {
                name: self._scores(policy, runs, [row for code in codes for row in self.rows[code]])
                for name, codes in groups.items()
            }

        return PolicyScores(
            policy=policy.id,
            lanes={language: policy.lane_for(language) for language in self.rows},
            overall=self._scores(policy, runs, range(len(self.cases))),
            tiers=of(self._tiers({})),
            regrouped_tiers=of(self._regrouped_tiers()),
            languages=of({language: [language] for language in self.rows}),
            translation_timed=all(guess.translate_s is not None for guess in runs[0]),
            training_labels=max(
                (policy.learned[code].labels for code in policy.languages_on(Lane.LEARNED)),
                default=0,
            ),
            calibration=self._calibration(runs[0]),
        )

    def _calibration(self, run: Predictions) -> Calibration | None:
        rows = [row for row, guess in enumerate(run) if guess.probability is not None]
        if not rows:
            return None
        right, sure = (
            is_right(self.cases, run)[rows],
            np.array([not run[row].needs_review for row in rows]),
        )
        found = calibration(right, np.array([run[row].probability for row in rows]), ~sure)
        if sure.any():
            _, sentences = np.unique(
                [self.cases[row].example.id for row in rows], return_inverse=True
            )
            found.precision_interval = bootstrap_ratio(
                np.bincount(sentences, right * sure), np.bincount(sentences, sure)
            )
        return found

    def setup(
        self, engine: Engine, dataset: Dataset, policies: Sequence[Policy], repeats: int = 1
    ) -> Setup:
        settings = engine.deployment.settings
        database = "SQLite" if engine.deployment.database.is_sqlite else "PostgreSQL"
        runtimes = dict.fromkeys(policy.direct_encoder.runtime for policy in policies)
        return Setup(
            dataset=dataset.name,
            credit=dataset.credit,
            label_count=len(dataset.labels),
            deployment=f"Redis and {database}" if settings.broker_url else f"embedded, {database}",
            encoder_runtime=", ".join(runtimes),
            translators={
                language: policy.translators[language].model
                for language in self.rows
                for policy in policies
                if first_queue(policy, language) is Queue.TRANSLATE
            },
            tiers=self._tiers({}),
            regrouped_tiers=self._regrouped_tiers(),
            repeats=repeats,
            rejected=[str(rejection) for rejection in dataset.rejected],
        )

    def _tiers(self, moves: Mapping[str, str]) -> dict[str, list[str]]:
        tier_of = {code: tier for tier, codes in TIERS.items() for code in codes} | dict(moves)
        tiers: dict[str, list[str]] = {tier: [] for tier in tier_of.values()}
        for language in self.rows:
            if language in tier_of:
                tiers[tier_of[language]].append(language)
        return {tier: codes for tier, codes in tiers.items() if codes}

    def _regrouped_tiers(self) -> dict[str, list[str]]:
        regrouped = self._tiers(self.regrouping)
        return regrouped if regrouped != self._tiers({}) else {}

    def _scores(self, policy: Policy, runs: Sequence[Predictions], rows: Sequence[int]) -> Scores:
        cases = [self.cases[row] for row in rows]
        truth = [case.example.label for case in cases]
        direct, *chosen = ([run[row] for row in rows] for run in (self.direct, *runs))
        direct_f1, *f1s = (
            macro_f1(truth, [p.label for p in run], policy.labels) for run in (direct, *chosen)
        )
        direct_right, *rights = (is_right(cases, run) for run in (direct, *chosen))
        accuracies = [float(right.mean()) for right in rights]
        outcomes = rights[0] - direct_right
        fixed, regressed = int((outcomes > 0).sum()), int((outcomes < 0).sum())
        distinct = outcomes[np.isin(rows, self.independent(rows))]
        classify_s = [fmean(p.classify_s for p in run) for run in chosen]
        # Repeats find their translations in the cache, so those are timed once.
        translate_s = fmean(p.translate_s or 0.0 for p in chosen[0])
        flagged = np.array([p.needs_review for p in chosen[0]])
        repeated = len(runs) > 1
        return Scores(
            n=len(rows),
            macro_f1=fmean(f1s),
            accuracy=fmean(accuracies),
            delta_macro_f1=fmean(f1 - direct_f1 for f1 in f1s),
            delta_accuracy=float(outcomes.mean()),
            fixed=fixed,
            regressed=regressed,
            mcnemar_p=mcnemar_p(int((distinct > 0).sum()), int((distinct < 0).sum())),
            translated_share=fmean(p.translated for p in chosen[0]),
            untrusted=sum(p.fallback_reason is not None for p in chosen[0]),
            flagged_share=float(flagged.mean()),
            unflagged_accuracy=None if flagged.all() else float(rights[0][~flagged].mean()),
            mean_latency_s=fmean(classify_s) + translate_s,
            cached_latency_s=fmean(classify_s),
            effective_latency_s={n: fmean(classify_s) + translate_s / n for n in self.reuses},
            queue_wait_s=fmean(p.queue_wait_s for run in chosen for p in run),
            macro_f1_sd=stdev(f1s) if repeated else None,
            accuracy_sd=stdev(accuracies) if repeated else None,
            mean_latency_sd_s=stdev(classify_s) if repeated else None,
        )
