"""A run: messages that go through the queues under one policy, apart from live traffic."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from langlane.deployment import Deployment
from langlane.errors import ServerError
from langlane.messages import Queue
from langlane.policies.policy import Policy
from langlane.progress import ProgressListener
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.runs import forget_unfinished
from langlane.storage.queue import workers
from langlane.storage.queue.jobs import JobStore
from langlane.workers.runtime.pool import WorkerPool

POLL_S = 0.05
PROGRESS_S = 0.5


class Runner:
    """Makes sure that some worker serves each queue while runs are under way.

    Embedded, the workers run here and touch only this client's runs. On Redis the deployment's own
    workers do the work, and this process stands in for any role that has none.
    """

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._runs: list[str] = []
        self._lock = threading.Lock()
        self._embedded_pool: WorkerPool | None = None

    @contextmanager
    def serving(self, scopes: Collection[Scope]) -> Iterator[WorkerPool]:
        """If the block is interrupted, the runs' unfinished messages are withdrawn."""
        with ExitStack() as stack:
            if self._deployment.broker is None:
                pool = self._own_pool()
            else:
                pool = stack.enter_context(WorkerPool(self._deployment, self._unserved()))
            for scope in scopes:
                self._runs.append(scope.run)
                stack.callback(self._runs.remove, scope.run)
            try:
                yield pool
            except BaseException:
                with suppress(ServerError):
                    for scope in scopes:
                        forget_unfinished(self._deployment.database, scope)
                raise

    def check_models(self, pool: WorkerPool, policy: Policy) -> None:
        """Fail before anything is enqueued where the direct encoder cannot be had."""
        if Queue.DIRECT in pool.queues:
            self._deployment.models.classifier(policy.direct_encoder, policy.labels)

    def wait(
        self,
        pool: WorkerPool,
        scopes: Collection[Scope],
        total: int,
        on_progress: ProgressListener | None,
    ) -> None:
        jobs = JobStore(self._deployment.database, 0, [scope.run for scope in scopes])
        next_report = time.monotonic() + PROGRESS_S
        while jobs.any_on(list(Queue)):
            pool.raise_if_stuck()
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + PROGRESS_S
                if on_progress is not None:
                    on_progress(total - jobs.count(), total)
                if self._deployment.broker is not None:
                    for queue in self._unserved():
                        pool.add(queue)
            pool.progressed.wait(POLL_S)
            pool.progressed.clear()

    def close(self) -> None:
        if self._embedded_pool is not None:
            self._embedded_pool.stop(finish_batches=False)
            self._embedded_pool = None

    def _own_pool(self) -> WorkerPool:
        with self._lock:
            if self._embedded_pool is None:
                self._embedded_pool = WorkerPool(self._deployment, Queue, self._runs).start()
            return self._embedded_pool

    def _unserved(self) -> list[Queue]:
        living = workers.living(self._deployment.database)
        return [queue for queue in Queue if queue not in living]
