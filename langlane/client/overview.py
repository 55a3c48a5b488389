"""What the dashboard and the health check read."""

from collections.abc import Mapping
from typing import NamedTuple

from langlane.deployment import Deployment
from langlane.errors import NotFoundError
from langlane.messages import Queue, storable
from langlane.reports.charts import LinesChart, ThresholdChart
from langlane.reports.live_charts import WINDOWS, queue_charts, trial_chart
from langlane.statistics.case import Costs
from langlane.storage.evidence import trials
from langlane.storage.evidence.trial_paths import evidence_path
from langlane.storage.messages.search import Found, Rows, Search, history, recent_trouble, search
from langlane.storage.metrics import traffic
from langlane.storage.metrics.health import stalled_queues
from langlane.storage.metrics.histograms import Measure, over_time
from langlane.storage.queue import workers
from langlane.storage.queue.batches import database_time

REDIS_IS_DOWN = "Redis does not answer. Work goes on, since workers also find it in the database."


class Health(NamedTuple):
    stalled: list[Queue]
    # None in the embedded deployment.
    redis_answers: bool | None

    @property
    def warning(self) -> str | None:
        return REDIS_IS_DOWN if self.redis_answers is False else None


class Overview:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._read = deployment.database.read
        self._task = deployment.settings.task

    def health(self) -> Health:
        with self._read() as connection:
            stalled = stalled_queues(connection)
        broker = self._deployment.broker
        return Health(stalled=stalled, redis_answers=broker.answers() if broker else None)

    def workers(self) -> Mapping[str, list[str]]:
        """Each living process's queues."""
        with self._read() as connection:
            return workers.by_name(connection)

    def traffic(self, *, last_day: bool = False) -> dict[str, int]:
        """Messages by language."""
        with self._read() as connection:
            return traffic.traffic(connection, self._task, traffic.DAY_S if last_day else None)

    def costs(self) -> Costs:
        with self._read() as connection:
            return traffic.costs(connection, self._task)

    def recent_trouble(self) -> Rows:
        with self._read() as connection:
            return recent_trouble(connection, self._task)

    def search(self, wanted: Search) -> Found:
        with self._read() as connection:
            return search(connection, self._task, wanted)

    def history(self, id_: str) -> Rows:
        """The message with each of its results, the latest first."""
        with self._read() as connection:
            if rows := history(connection, self._task, storable(id_)):
                return rows
        raise NotFoundError("No message has that id.")

    def queue_charts(self, window_name: str) -> dict[str, list[LinesChart]]:
        window = WINDOWS[window_name]
        with self._read() as connection:
            starts = window.starts(database_time(connection))
            found = {
                measure: over_time(connection, measure, window.span, starts[0])
                for measure in (Measure.WAIT, Measure.COMPUTE, Measure.LATENCY)
            }
        return queue_charts(found, window, starts)

    def trial_charts(self, most: int) -> list[ThresholdChart]:
        """The open trials with the most evidence."""
        with self._read() as connection:
            running = sorted(trials.open_trials(connection, self._task), key=lambda t: -t.log_e)
            return [trial_chart(each, evidence_path(connection, each)) for each in running[:most]]
