"""The learned lane: the task's own model, over n-grams and the direct encoder's vectors."""

from langlane.lanes.definition import Capacity, LaneDefinition, ModelSpec, QueueDefinition
from langlane.messages import Queue
from langlane.policies.policy import Policy


class LearnedLane(LaneDefinition):
    queues = (
        QueueDefinition(
            name=Queue.LEARNED,
            stage="langlane.workers.stages.learned:LearnedStage",
            capacity=Capacity(messages=1024, characters=128_000),
            encoder=lambda policy: policy.direct_encoder,
            bulk_threads=2,
        ),
    )
    learns_from_labels = True

    def can_run(self, policy: Policy, language: str) -> bool:
        return language in policy.learned

    def models(self, policy: Policy, language: str) -> list[ModelSpec | None]:
        return [policy.learned.get(language)]

    def adopted(self, policy: Policy, winner: Policy, language: str) -> dict[str, object]:
        return {"learned": policy.learned | {language: winner.learned[language]}}
