"""Labels a batch with the task's own models."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from langlane.messages import Verdict
from langlane.policies.policy import Policy
from langlane.storage.queue.claims import Job
from langlane.text.parts import Request
from langlane.workers.stages.classify import ClassifyStage
from langlane.workers.stages.stage import Stopwatch

if TYPE_CHECKING:
    from langlane.inference.classifier import ZeroShotClassifier


class LearnedStage(ClassifyStage):
    is_for_learned_lane = True

    def warm_up(self, policy: Policy) -> None:
        super().warm_up(policy)
        for model in policy.served_learned_models:
            self.deployment.models.learned(model)

    def label(
        self,
        policy: Policy,
        requests: Sequence[tuple[Job, Request]],
        classifier: ZeroShotClassifier,
        stopwatch: Stopwatch,
    ) -> dict[int, Verdict]:
        # SciPy loads only in a worker that serves this lane.
        from langlane.inference.learned.lane import LearnedClassifier

        by_spec = defaultdict(list)
        for job, request in requests:
            by_spec[policy.learned[str(job.route.language)]].append((job, request))
        found: dict[int, Verdict] = {}
        for spec, alike in by_spec.items():
            jobs, its_requests = zip(*alike, strict=True)
            model = self.deployment.models.learned(spec.model)
            lane = LearnedClassifier(model, spec, policy, classifier)
            with stopwatch.running():
                languages = [str(job.route.language) for job in jobs]
                verdicts = lane.classify(its_requests, languages)
            found.update(zip((job.id for job in jobs), verdicts, strict=True))
        return found
