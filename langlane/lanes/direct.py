"""The direct lane: a small multilingual encoder compares the message with the labels' texts."""

from langlane.lanes.definition import Capacity, LaneDefinition, ModelSpec, QueueDefinition
from langlane.messages import Queue
from langlane.policies.policy import Policy


class DirectLane(LaneDefinition):
    queues = (
        QueueDefinition(
            name=Queue.DIRECT,
            stage="langlane.workers.stages.classify:ClassifyStage",
            capacity=Capacity(messages=512, characters=128_000),
            encoder=lambda policy: policy.direct_encoder,
            bulk_threads=2,
        ),
    )

    def can_run(self, policy: Policy, language: str) -> bool:
        return True

    def models(self, policy: Policy, language: str) -> list[ModelSpec | None]:
        return []
