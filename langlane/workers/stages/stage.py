"""The work behind one queue, apart from claiming and settling."""

import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from langlane.deployment import Deployment
from langlane.messages import Queue
from langlane.policies.policy import Policy
from langlane.storage.queue.claims import Failed, Job, Outcome


class SharedClock:
    """Runs at 1/n of real time while n batches take turns on the same model."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._read_at = self._time_s = 0.0

    def change_users(self, step: int) -> float:
        with self._lock:
            now = time.perf_counter()
            if self._users:
                self._time_s += (now - self._read_at) / self._users
            self._read_at, self._users = now, self._users + step
            return self._time_s


class Stopwatch:
    """Adds up a batch's computing time, which leaves out loading models."""

    def __init__(self, clock: SharedClock) -> None:
        self.elapsed_s = 0.0
        self.running_since: float | None = None
        self._clock = clock

    @contextmanager
    def running(self) -> Iterator[None]:
        started, self.running_since = self._clock.change_users(+1), time.monotonic()
        try:
            yield
        finally:
            self.running_since = None
            self.elapsed_s += self._clock.change_users(-1) - started


class Stage(ABC):
    def __init__(self, deployment: Deployment, queue: Queue) -> None:
        self.deployment = deployment
        self.queue = queue
        self.clock = SharedClock()
        # Why jobs are being put off, for a caller that must not wait for ever.
        self.obstacle: Exception | None = None

    @abstractmethod
    def handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]: ...

    def warm_up(self, policy: Policy) -> None:  # noqa: B027
        """Load what the policy needs, or raise the reason why this worker cannot serve it."""

    def give_up(self, job: Job, cause: str) -> Outcome:
        return Failed(cause)

    def by_policy(self, jobs: Sequence[Job]) -> Iterator[tuple[Policy, list[Job]]]:
        groups = defaultdict(list)
        for job in jobs:
            groups[str(job.route.policy_id)].append(job)
        for policy_id, group in groups.items():
            yield self.deployment.policies.get(policy_id), group
