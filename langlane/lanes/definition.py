"""What a lane says of itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from langlane.messages import Queue
from langlane.policies.models import EncoderSpec, LearnedSpec, TranslatorSpec
from langlane.policies.policy import Policy

ModelSpec = EncoderSpec | TranslatorSpec | LearnedSpec


class Capacity(NamedTuple):
    """The most that one batch holds. The more a message costs, the less that is."""

    messages: int
    characters: int


@dataclass(frozen=True)
class QueueDefinition:
    name: Queue
    # The class that handles its batches, by name, since only a worker may pay for importing it.
    stage: str
    capacity: Capacity
    encoder: Callable[[Policy], EncoderSpec] | None = None
    # Its models are large and may never be needed, so the first message fetches and loads them.
    loads_on_demand: bool = False
    # How many batches of a backlog a worker has in hand at once. With two, one keeps the encoder
    # busy while the other reads, tokenizes or stores.
    bulk_threads: int = 1
    keeps_languages_apart: bool = False


class LaneDefinition(ABC):
    queues: ClassVar[tuple[QueueDefinition, ...]]
    # Such a lane's score is a probability, and its trials leave out the texts that it learned.
    learns_from_labels: ClassVar[bool] = False

    def path(self, language: str) -> tuple[QueueDefinition, ...]:
        """The queues that a message passes, in order."""
        return self.queues

    def is_discoverable(self, language: str) -> bool:
        """Whether `discover` tries it against the direct lane."""
        return True

    @abstractmethod
    def can_run(self, policy: Policy, language: str) -> bool: ...

    @abstractmethod
    def models(self, policy: Policy, language: str) -> list[ModelSpec | None]:
        """Besides the direct encoder. None is one that the policy lacks.

        Open trials hold a hash of this list, so its order is fixed.
        """

    def adopted(self, policy: Policy, winner: Policy, language: str) -> dict[str, object]:
        """The fields with which `policy` runs this lane for `language` as `winner` does."""
        return {}
