"""The dashboard's charts: queues over time, and the evidence of open trials."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from langlane.messages import Lane, Queue
from langlane.reports.charts import Axis, LinesChart, Point, ThresholdChart
from langlane.reports.wording import named_language
from langlane.storage.evidence.trials import Trial
from langlane.storage.metrics.histograms import Histogram, Measure, Span


class Window(NamedTuple):
    span: Span
    steps: int
    unit: str

    def starts(self, now: float) -> range:
        latest = int(now) // self.span * self.span
        return range(latest - self.steps * self.span, latest + 1, self.span)


WINDOWS = {"hour": Window(Span.MINUTE, 60, "minutes"), "days": Window(Span.HOUR, 48, "hours")}


def queue_charts(
    found: Mapping[Measure, Mapping[str, Mapping[int, Histogram]]], window: Window, starts: range
) -> dict[str, list[LinesChart]]:
    def chart(title: str, y: str, lines: Mapping[str, Mapping[int, float]]) -> LinesChart:
        points = {
            name: [((at - starts[-1]) / window.span, value) for at, value in sorted(its.items())]
            for name, its in lines.items()
        }
        values = [value for line in points.values() for _, value in line]
        return LinesChart(
            title,
            Axis.covering(window.unit, [-window.steps, 0]),
            Axis.covering(y, [0, *values]),
            points,
        )

    def percentiles(title: str, its: Mapping[int, Histogram]) -> LinesChart:
        lines = {
            f"p{p}": {at: 1000 * (each.percentile_s(p) or 0) for at, each in its.items()}
            for p in (50, 95, 99)
        }
        return chart(title, "ms", lines)

    def throughput(its: Mapping[int, Histogram]) -> LinesChart:
        counts = {at: its[at].count * 60 / window.span if at in its else 0 for at in starts}
        return chart("Throughput", "messages a minute", {"": counts})

    charts = {
        f"Queue {queue}": [
            throughput(waits),
            percentiles("Wait", waits),
            percentiles("Compute", found[Measure.COMPUTE][queue]),
        ]
        for queue in Queue
        if (waits := found[Measure.WAIT].get(queue))
    }
    return charts | {
        f"Lane {lane}": [
            throughput(latencies),
            percentiles("From enqueueing to the result", latencies),
        ]
        for lane in Lane
        if (latencies := found[Measure.LATENCY].get(lane))
    }


def trial_chart(trial: Trial, line: list[Point]) -> ThresholdChart:
    level, crossing = math.log(trial.threshold), None
    if (counts := trial.crossing_counts) is not None:
        crossing = (counts.rows, float(trial.rule.log_e(*counts.wins_losses_ties)))
        line = sorted([*line, crossing])
    return ThresholdChart(
        named_language(trial.language),
        f"{trial.serving_lane} → {trial.challenger_lane}",
        Axis.covering("pairs", [0, max(line[-1][0], 5)]),
        Axis.covering("ln E", [level, *(log_e for _, log_e in line)]),
        line,
        level,
        crossing,
    )
