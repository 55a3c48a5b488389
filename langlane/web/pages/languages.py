"""Languages: traffic, lane, audited accuracy and each trial's evidence."""

from fastapi import APIRouter, Response

from langlane.reports.document import Table
from langlane.reports.evidence_text import hold_sentences, trial_table
from langlane.reports.wording import duration, named_language, share
from langlane.statistics.standing import audited_accuracy
from langlane.web.pages.visitor import Observer

router = APIRouter()

MOST_CHARTS = 36


@router.get("/languages")
def languages(visitor: Observer) -> Response:
    client, overview = visitor.client, visitor.client.overview
    policy, costs = client.serving_policy(), overview.costs()
    ever, today = overview.traffic(), overview.traffic(last_day=True)
    standings = sorted(client.lifecycle().trials(), key=lambda trial: -trial.log_e)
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
        holds=hold_sentences(client.settings.task, client.status().audits),
        charts=overview.trial_charts(MOST_CHARTS),
    )
