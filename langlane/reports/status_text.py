"""The queues as a table, for the terminal and the dashboard alike."""

from langlane.reports.document import Table
from langlane.reports.wording import duration
from langlane.storage.metrics.status import DeploymentStatus


def queue_table(status: DeploymentStatus) -> Table:
    return Table(
        "Queues",
        [
            "queue",
            "workers",
            "depth",
            "shadow",
            "oldest",
            "wait p50",
            "wait p95",
            "wait p99",
            "compute",
        ],
        [
            [
                name,
                *(f"{count:,}" for count in (queue.workers, queue.depth, queue.shadow_depth)),
                duration(queue.oldest_age_s if queue.depth else None),
                *map(duration, (queue.wait_p50_s, queue.wait_p95_s, queue.wait_p99_s)),
                duration(queue.compute_mean_s),
            ]
            for name, queue in status.queues.items()
        ],
    )
