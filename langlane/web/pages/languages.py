"""Languages: traffic, lane, audited accuracy and each trial's evidence."""

import math

from fastapi import APIRouter, Response

from langlane.evidence.proposing import standing
from langlane.reports.charts import Axis, Point, ThresholdChart
from langlane.reports.document import Table
from langlane.reports.evidence_text import trial_table
from langlane.reports.wording import duration, named_language, share
from langlane.statistics.standing import audited_accuracy
from langlane.storage.evidence import trials
from langlane.storage.evidence.trial_paths import evidence_path
from langlane.storage.evidence.trials import Trial
from langlane.storage.metrics import traffic
from langlane.web.pages.visitor import Observer

router = APIRouter()

MOST_CHARTS = 36


@router.get("/languages")
def languages(visitor: Observer) -> Response:
    task = visitor.client.settings.task
    policy = visitor.client.deployment.policies.active(task)
    with visitor.server.database.read() as connection:
        ever, today = (
            traffic.traffic(connection, task, window) for window in (None, traffic.DAY_S)
        )
        costs = traffic.costs(connection, task)
        running = sorted(trials.open_trials(connection, task), key=lambda trial: -trial.log_e)
        standings = [standing(connection, trial) for trial in running]
        charts = [
            _chart(trial, evidence_path(connection, trial)) for trial in running[:MOST_CHARTS]
        ]
    accuracy = audited_accuracy(standings)
    rows = [
        [
            named_language(code),
            lane := policy.lane_for(code),
            f"{count:,}",
            f"{today.get(code, 0):,}",
            share(accuracy.get(code)),
            duration(costs.get((code, lane))),
        ]
        for code, count in sorted(ever.items(), key=lambda item: -item[1])
    ]
    header = ["language", "lane", "messages", "last day", "audited accuracy", "compute"]
    note = "Accuracy needs blind labels on some messages where the lanes agree."
    return visitor.see(
        "languages.html",
        table=Table("Traffic", header, rows, 2, note),
        trials=trial_table(standings),
        charts=charts,
    )


def _chart(trial: Trial, line: list[Point]) -> ThresholdChart:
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
