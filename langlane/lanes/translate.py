"""The translate lane: the language's translator writes English, which an English encoder labels."""

from langlane.lanes.definition import Capacity, LaneDefinition, ModelSpec, QueueDefinition
from langlane.languages import ENGLISH
from langlane.messages import Queue
from langlane.policies.policy import Policy


class TranslateLane(LaneDefinition):
    queues = (
        QueueDefinition(
            name=Queue.TRANSLATE,
            stage="langlane.workers.stages.translate:TranslateStage",
            capacity=Capacity(messages=128, characters=24_000),
            loads_on_demand=True,
            # A mixed batch would load one translator after another for a few rows each.
            keeps_languages_apart=True,
        ),
        QueueDefinition(
            name=Queue.ENGLISH,
            stage="langlane.workers.stages.classify:ClassifyStage",
            capacity=Capacity(messages=512, characters=128_000),
            encoder=lambda policy: policy.english_encoder,
            bulk_threads=2,
        ),
    )

    def path(self, language: str) -> tuple[QueueDefinition, ...]:
        return self.queues[1:] if language == ENGLISH else self.queues

    def is_discoverable(self, language: str) -> bool:
        return language != ENGLISH

    def can_run(self, policy: Policy, language: str) -> bool:
        return language == ENGLISH or language in policy.translators

    def models(self, policy: Policy, language: str) -> list[ModelSpec | None]:
        return [policy.english_encoder, policy.translators.get(language)]

    def adopted(self, policy: Policy, winner: Policy, language: str) -> dict[str, object]:
        if language not in winner.translators:
            return {}
        return {"translators": policy.translators | {language: winner.translators[language]}}
