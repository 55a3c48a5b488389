"""Each queue is two on the broker, so that a small call never waits for a backlog's batch."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from langlane.messages import Queue
from langlane.storage.queue.batches import Arrival, Priority

if TYPE_CHECKING:
    from langlane.queues.broker import Broker


class Channel(NamedTuple):
    queue: Queue
    is_bulk: bool

    @classmethod
    def of(cls, queue: Queue, priority: Priority) -> "Channel":
        return cls(queue, priority > Priority.INTERACTIVE)

    @property
    def name(self) -> str:
        return f"{self.queue}.bulk" if self.is_bulk else self.queue.value

    @property
    def priorities(self) -> list[Priority]:
        return [each for each in Priority if Channel.of(self.queue, each) == self]


def wake(broker: "Broker | None", arrivals: Iterable[Arrival]) -> None:
    by_channel = defaultdict(list)
    for batch_id, queue, priority in arrivals:
        by_channel[Channel.of(queue, priority)].append(batch_id)
    for channel, batch_ids in by_channel.items():
        if broker is not None:
            broker.publish(channel.name, batch_ids)
