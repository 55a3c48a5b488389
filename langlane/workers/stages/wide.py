"""Labels a batch with the wide encoder, or else sends it direct."""

from collections.abc import Sequence

from langlane.deployment import Deployment
from langlane.errors import ModelUnavailableError
from langlane.messages import Queue
from langlane.storage.queue.claims import Job, Outcome
from langlane.workers.stages.classify import ClassifyStage
from langlane.workers.stages.fallback import Fallback


class WideStage(ClassifyStage):
    def __init__(self, deployment: Deployment, queue: Queue) -> None:
        super().__init__(deployment, queue)
        self._fallback = Fallback()

    def give_up(self, job: Job, cause: str) -> Outcome:
        return self._fallback.outcome(job, cause)

    def without_model(
        self, jobs: Sequence[Job], error: ModelUnavailableError
    ) -> dict[int, Outcome]:
        return {job.id: self.give_up(job, str(error)) for job in jobs}
