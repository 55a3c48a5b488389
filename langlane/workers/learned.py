"""The learned lane's consumer."""

from collections import defaultdict
from collections.abc import Sequence

from langlane.messages import Lane, Verdict
from langlane.policies.models import LearnedSpec
from langlane.policies.policy import Policy
from langlane.storage.claims import Job
from langlane.text.preparation import prepare
from langlane.workers.classify import ClassifyStage
from langlane.workers.stage import Stopwatch


class LearnedStage(ClassifyStage):
    def warm_up(self, policy: Policy) -> None:
        for language in policy.languages_on(Lane.LEARNED):
            self._classifier(policy)
            self.deployment.models.learned(policy.learned[language].model)

    def label(
        self, policy: Policy, jobs: Sequence[Job], stopwatch: Stopwatch
    ) -> dict[int, Verdict]:
        by_spec = defaultdict(list)
        for job in jobs:
            by_spec[policy.learned[str(job.route.language)]].append(job)
        found: dict[int, Verdict] = {}
        for spec, alike in by_spec.items():
            verdicts = self._verdicts(policy, spec, alike, stopwatch)
            found.update(zip((job.id for job in alike), verdicts, strict=True))
        return found

    def _verdicts(
        self, policy: Policy, spec: LearnedSpec, jobs: Sequence[Job], stopwatch: Stopwatch
    ) -> list[Verdict]:
        # SciPy loads only in a worker that serves this lane.
        from langlane.inference.learned.lane import LearnedClassifier

        encoder = self.deployment.models.encoder(policy.direct_encoder)
        model = self.deployment.models.learned(spec.model)
        classifier = LearnedClassifier(model, spec, policy, self._classifier(policy))
        with stopwatch.running():
            prepared = [prepare(job.text, policy.preparation) for job in jobs]
            return classifier.classify(prepared, [str(job.route.language) for job in jobs], encoder)
