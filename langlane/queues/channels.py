"""Each queue has two channels, so that a small call never waits for a backlog's batch."""

from typing import NamedTuple

from langlane.messages import Queue
from langlane.storage.queue.batches import Priority


class Channel(NamedTuple):
    queue: Queue
    is_bulk: bool

    @classmethod
    def of(cls, queue: Queue, priority: Priority) -> Channel:
        return cls(queue, is_bulk=priority > Priority.INTERACTIVE)

    @property
    def name(self) -> str:
        """Of its Celery queue."""
        return f"{self.queue}.bulk" if self.is_bulk else self.queue.value

    @property
    def priorities(self) -> list[Priority]:
        return [each for each in Priority if Channel.of(self.queue, each) == self]


def channels_of(queue: Queue) -> tuple[Channel, Channel]:
    return Channel(queue, is_bulk=False), Channel(queue, is_bulk=True)


CHANNELS = {channel.name: channel for queue in Queue for channel in channels_of(queue)}
