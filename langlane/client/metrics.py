"""Prometheus metrics. They are read from SQL, so any one server reports for every worker process.

The only labels are tasks, queues, lanes and states, none of which a message can add to.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from langlane.deployment import Deployment
from langlane.messages import Lane, Queue
from langlane.storage.delivery.webhooks import Webhooks
from langlane.storage.evidence import proposals, trials
from langlane.storage.evidence.proposals import State
from langlane.storage.metrics.health import stalled_queues
from langlane.storage.metrics.histograms import (
    BUCKETS_PER_DOUBLING,
    Histogram,
    Measure,
    Span,
    histograms,
)
from langlane.storage.metrics.status import count_messages, read_status

# Powers of two, from 1 ms to about an hour.
_BOUNDS = range(-10, 13)
_QUEUE_GAUGES = {
    "depth": ("queue_depth", "Messages on the queue."),
    "shadow_depth": ("queue_shadow_depth", "Shadow runs on the queue."),
    "oldest_age_s": ("queue_oldest_age_seconds", "How long its oldest message has been on it."),
    "workers": ("queue_workers", "Living worker processes."),
}
_HISTOGRAMS = (
    (Measure.WAIT, "queue_wait_seconds", "A message's wait on a queue.", Queue),
    (Measure.COMPUTE, "queue_compute_seconds", "A message's share of its batch's time.", Queue),
    (Measure.LATENCY, "lane_latency_seconds", "From enqueueing to the stored result.", Lane),
)


def render_metrics(deployment: Deployment) -> bytes:
    return generate_latest(_SqlCollector(deployment))


@dataclass
class _SqlCollector(Collector):
    deployment: Deployment

    def collect(self) -> Iterator[Metric]:
        database = self.deployment.database
        queues = read_status(database, self.deployment.settings.task).queues
        for field, (name, meaning) in _QUEUE_GAUGES.items():
            yield _gauge(
                name,
                meaning,
                "queue",
                {(queue,): getattr(its, field) for queue, its in queues.items()},
            )
        if (broker := self.deployment.broker) is not None:
            yield _gauge("redis_up", "1 while the broker answers.", "", {(): broker.answers()})
        tasks = self.deployment.policies.active_by_task()
        hooks = {task: Webhooks(database, task).states(listed=0) for task in tasks}
        owed = {
            (task, state): sum(getattr(each, state) for each in its)
            for task, its in hooks.items()
            for state in ("waiting", "given_up")
        }
        yield _gauge(
            "webhook_deliveries", "Deliveries that no receiver has taken.", "task state", owed
        )
        with database.read() as connection:
            stalled = stalled_queues(connection)
            yield _gauge(
                "queue_stalled",
                "1 while work waits and none is done.",
                "queue",
                {(queue,): queue in stalled for queue in Queue},
            )
            counts = {
                (task, state): count
                for task in tasks
                for state, count in count_messages(connection, task)
            }
            yield _gauge(
                "messages",
                "Stored live messages. Fallbacks are among the done.",
                "task state",
                counts,
            )
            latest = {task: proposals.latest(connection, task) for task in tasks}
            is_open = {
                (task,): its is not None and its.state is State.OPEN for task, its in latest.items()
            }
            yield _gauge("proposal_open", "1 while a proposal awaits a decision.", "task", is_open)
            alarms = {
                (task,): sum(bool(each.alarmed_at) for each in trials.open_trials(connection, task))
                for task in tasks
            }
            yield _gauge(
                "drift_alarms", "Open trials that have raised a drift alarm.", "task", alarms
            )
            for measure, name, meaning, subjects in _HISTOGRAMS:
                found = histograms(connection, measure, Span.ALL_TIME)
                family = HistogramMetricFamily(
                    f"langlane_{name}", meaning, labels=[subjects.__name__.lower()]
                )
                for subject in subjects:
                    family.add_metric(
                        [subject], _cumulative(found[subject]), found[subject].seconds
                    )
                yield family


def _gauge(name: str, meaning: str, labels: str, values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"langlane_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _cumulative(histogram: Histogram) -> list[tuple[str, float]]:
    def up_to(power: int) -> int:
        return sum(
            count
            for bucket, (count, _) in histogram.buckets.items()
            if bucket <= power * BUCKETS_PER_DOUBLING
        )

    return [*((str(2.0**power), up_to(power)) for power in _BOUNDS), ("+Inf", histogram.count)]
