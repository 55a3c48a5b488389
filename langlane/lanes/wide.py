"""The wide lane: as the direct one, with a larger encoder that knows twice as many languages."""

from langlane.lanes.definition import Capacity, LaneDefinition, ModelSpec, QueueDefinition
from langlane.messages import Queue
from langlane.policies.policy import Policy


class WideLane(LaneDefinition):
    queues = (
        QueueDefinition(
            name=Queue.WIDE,
            stage="langlane.workers.stages.wide:WideStage",
            capacity=Capacity(messages=512, characters=48_000),
            encoder=lambda policy: policy.wide,
            loads_on_demand=True,
            bulk_threads=2,
        ),
    )

    def can_run(self, policy: Policy, language: str) -> bool:
        return True

    def models(self, policy: Policy, language: str) -> list[ModelSpec | None]:
        return [policy.wide]

    def adopted(self, policy: Policy, winner: Policy, language: str) -> dict[str, object]:
        return {"wide_encoder": winner.wide}
