"""Proposals and trials as tables, for the terminal and the dashboard alike."""

import math
from collections.abc import Sequence

from langlane.next_steps import command
from langlane.policies.diff import differences
from langlane.policies.policy import Policy
from langlane.reports.document import Table
from langlane.reports.wording import counted, duration, listed, named_language, points, share
from langlane.statistics.case import Case
from langlane.statistics.holds import AuditHolds, MissingChallenger
from langlane.statistics.standing import Standing

_SHOWN_LANGUAGES = 30
_SHOWN_CHALLENGERS = 4
_UNKNOWN = "unknown"


def diff_table(old: Policy, new: Policy) -> Table:
    return Table("What changes", ["what", "from", "to"], differences(old, new), numbers_from=3)


def case_tables(task: str, case: Case) -> list[Table]:
    return [_evidence(case), _disparity(task, case)] if case.changes else []


def trial_table(standings: Sequence[Standing]) -> Table:
    header = ["lang.", "challenge", "pairs", "fixes", "regr.", "missing"]
    return Table(
        "Open trials",
        [*header, "ln E", "needs", "to review", "labels to go"],
        [
            [
                trial.language + (" (alarm)" if trial.alarmed_at else ""),
                f"{trial.serving} → {trial.challenger}",
                *(f"{n:,}" for n in (trial.rows, trial.fixes, trial.regressions, trial.missing)),
                f"{trial.log_e:z.2f}",
                f"{math.log(trial.threshold):.2f}",
                f"{trial.to_review:,}",
                _labels_to_go(trial),
            ]
            for trial in standings
        ],
        numbers_from=2,
        note="Only disagreements need a label. A missing label counts as a regression until it "
        "comes. Labels to go is an estimate, if the trial goes on as it has.",
    )


def hold_sentences(task: str, holds: AuditHolds) -> list[str]:
    """A few, however many languages are held back."""
    sentences = []
    if paused := holds.paused:
        names = list(dict.fromkeys(f"{each.challenger} in {each.language}" for each in paused))
        needed = sum(each.to_answer for each in paused)
        sentences.append(
            f"Audits of {listed(names)} are paused until {needed:,} of "
            f"{sum(each.waiting for each in paused):,} waiting disagreements "
            f"{'is' if needed == 1 else 'are'} answered. "
            f"{'Each trial goes on by itself. ' if len(paused) > 1 else ''}"
            f"See `{command(task, 'audits')}`."
        )
    sentences += map(_missing_sentence, holds.missing[:_SHOWN_CHALLENGERS])
    if rest := holds.missing[_SHOWN_CHALLENGERS:]:
        languages = {code for each in rest for code in each.languages}
        sentences.append(
            f"Models are also missing for {counted(len(languages), 'language')}. "
            f"`{command(task, 'status --json')}` has each size and command."
        )
    if holds.unserved_queues:
        sentences.append(f"Audits wait for a worker of: {listed(holds.unserved_queues)}.")
    return sentences


def _missing_sentence(missing: MissingChallenger) -> str:
    size = "" if missing.download_mb is None else f" ({missing.download_mb:,} MB)"
    return (
        f"The {missing.challenger} lane is not tried in {listed(missing.languages)}, since that "
        f"needs a download{size}. To try it, run `{missing.command}` where its workers run."
    )


def _labels_to_go(trial: Standing) -> str:
    if trial.crossed:
        return "crossed"
    if trial.labels_needed is None:
        return "not gaining" if trial.fixes + trial.regressions else _UNKNOWN
    return f"about {trial.labels_needed:,}"


def _evidence(case: Case) -> Table:
    rows = [
        [
            trial.language,
            trial.challenger,
            f"{trial.rows:,}",
            f"{trial.fixes:,} / {trial.regressions + trial.missing:,}",
            f"{trial.log_e:z.1f}",
            f"{points(estimate.gain)} ({points(estimate.low)} to {points(estimate.high)})",
            points(change.gain_with_repeats),
            _added_compute(change.added_compute_s),
        ]
        for change in case.changes
        if (estimate := (trial := change.trial).estimate) is not None
    ]
    header = ["lang.", "to", "pairs", "fixes / regr.", "ln E", "gain (95%)", "with repeats"]
    return Table(
        "Evidence",
        [*header, "compute"],
        rows,
        numbers_from=2,
        note="Gains are in points of accuracy, and the interval holds whenever one looks. Over all "
        f"traffic, the gain is {_UNKNOWN if case.gain is None else points(case.gain)}, and the "
        f"added compute for a message is {_added_compute(case.added_compute_s)}.",
    )


def _added_compute(seconds: float | None) -> str:
    return _UNKNOWN if seconds is None else f"{seconds * 1000:+z,.1f} ms"


def _compute(seconds: float | None) -> str:
    return _UNKNOWN if seconds is None else duration(seconds)


def _disparity(task: str, case: Case) -> Table:
    rows = [
        [
            named_language(outlook.language),
            f"{outlook.traffic_share:.1%}",
            *map(share, outlook.accuracy),
            points(outlook.gain),
            *map(_compute, outlook.compute_s),
        ]
        for place, outlook in enumerate(case.languages)
        if place < _SHOWN_LANGUAGES or outlook.gain
    ]
    gaps = [
        "best minus worst",
        "",
        *map(share, case.accuracy_gap),
        "",
        *map(_compute, case.compute_gap_s),
    ]
    return Table(
        "Languages, before and after",
        ["language", "traffic", "accuracy", "after", "gain", "compute", "after"],
        [*rows, gaps],
        note="Accuracy needs blind labels on some messages where the lanes agree: see "
        f"`{command(task, 'audits --agreements')}`. Compute is a message's latency without its "
        "time in queues. It is unknown until the lane has run on live messages of the language.",
    )
