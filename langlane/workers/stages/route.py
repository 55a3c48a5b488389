"""Routes a batch."""

from collections.abc import Sequence

from langlane.deployment import Deployment
from langlane.evidence.auditing import Auditor
from langlane.messages import Queue
from langlane.policies.policy import Policy
from langlane.router.detection import detect_languages
from langlane.router.routing import route
from langlane.storage.queue.claims import Job, Outcome
from langlane.workers.stages.stage import Stage, Stopwatch


class RouteStage(Stage):
    def __init__(self, deployment: Deployment, queue: Queue) -> None:
        super().__init__(deployment, queue)
        self._auditor = Auditor(deployment.database, deployment.policies, deployment.settings)

    def warm_up(self, policy: Policy) -> None:
        detect_languages(["Load the detector."], policy.detection, self.deployment.settings.cache)

    def handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        with stopwatch.running():
            return route(
                jobs, self.deployment.policies, self._auditor, self.deployment.settings.cache
            )
