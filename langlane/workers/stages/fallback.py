"""What becomes of a message whose lane cannot serve it."""

import logging

from langlane.messages import Lane, Queue, storable
from langlane.storage.queue.claims import Failed, Job, Move, Outcome

log = logging.getLogger(__name__)


class Fallback:
    """Sends it direct, marked, and logs each cause once. A shadow run is dropped."""

    def __init__(self) -> None:
        self._reported: set[tuple[str, str]] = set()

    def outcome(self, job: Job, cause: str) -> Outcome:
        effect = "Skipping shadow runs of %s" if job.is_shadow else "Sending %s direct, as fallback"
        if (effect, cause) not in self._reported:
            self._reported.add((effect, cause))
            log.warning("%s. %s", effect % job.route.language, cause)
        if job.is_shadow:
            return Failed(cause)
        return Move(
            Queue.DIRECT, job.route._replace(lane=Lane.DIRECT, fallback_reason=storable(cause))
        )
