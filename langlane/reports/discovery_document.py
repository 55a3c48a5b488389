"""What the report of a discovery says."""

import math
from collections import defaultdict
from collections.abc import Sequence

from langlane.messages import Lane
from langlane.reports import score_sections
from langlane.reports.charts import Axis, Interval, IntervalChart, ThresholdChart
from langlane.reports.document import Document, Section, Table
from langlane.reports.figures import DiscoveryReport, DiscoveryTrial, PowerCurve
from langlane.reports.wording import counted, listed, named_language, p_value, points, yes_no

_DISCOVERED = "discovered"
_NULL_FIX_CHANCE = 0.5


def discovery_document(report: DiscoveryReport, brief: bool = False) -> Document:
    """A brief one gives the other routers' figures on all rows, and not by tier or language."""
    own = {"direct": report.direct, _DISCOVERED: report.test}
    routers = {_DISCOVERED: report.test, **report.comparisons}
    if all(router.policy != report.direct.policy for router in report.comparisons.values()):
        routers = own | routers
    trials = sorted(report.trials, key=lambda trial: -trial.final_log_e)
    return Document(
        f"Discovery on {report.setup.dataset}",
        _conclusion(report),
        [*_findings(report), *score_sections.caveats(report.setup, routers)],
        [
            *([_evidence(report, trials)] if trials else []),
            _gain(report),
            score_sections.overall_section("Routers on the test rows", routers, _DISCOVERED),
            *([_stability(report, trials)] if trials else []),
            *([power_section(report.power)] if report.power else []),
            *score_sections.tier_sections(own if brief else routers),
            *score_sections.language_sections(own if brief else routers),
            score_sections.setup_section(report.setup, routers),
        ],
    )


def power_section(curves: Sequence[PowerCurve]) -> Section:
    chances = sorted({chance for curve in curves for chance in curve.crossing_probability})
    header = [
        f"{chance:.2f}{' (null)' if chance == _NULL_FIX_CHANCE else ''}" for chance in chances
    ]
    rows = []
    for curve in curves:
        known = curve.crossing_probability
        cells = [f"{known[chance]:.2%}" if chance in known else "-" for chance in chances]
        rows.append([f"{curve.threshold:,g}", f"{curve.pairs:,}", *cells])
    table = Table(
        "Chance of crossing, by the chance that a pair is a fix",
        ["threshold", "pairs", *header],
        rows,
        numbers_from=0,
        note="A pair is a row that just one lane got right. At 0.50 the lanes are equally good, "
        "so that column is the rate of false crossings in one trial. The figures are exact.",
    )
    return Section("Null rate and power", [table])


def _moved(report: DiscoveryReport) -> dict[Lane, list[str]]:
    languages: dict[Lane, list[str]] = defaultdict(list)
    for code, lane in sorted(report.lanes.items()):
        if lane is not Lane.DIRECT:
            languages[lane].append(code)
    return languages


def _conclusion(report: DiscoveryReport) -> str:
    moves = [
        f"{len(codes)} of {counted(len(report.lanes), 'language')} to the {lane} lane: "
        f"{listed(codes)}"
        for lane, codes in _moved(report).items()
    ]
    if not moves:
        return "Keep every language on the direct lane: no trial reached the threshold."
    return f"Send {'; and '.join(moves)}."


def _findings(report: DiscoveryReport) -> list[str]:
    gain, test, direct = report.gain, report.test.overall, report.direct.overall
    held_out = f"On {counted(test.n, 'held-out row')}, accuracy"
    if _moved(report):
        result = [
            f"{held_out} goes from {direct.accuracy:.4f} to {test.accuracy:.4f}: "
            f"{points(gain.accuracy)} points (95% interval {points(gain.low)} to "
            f"{points(gain.high)}).",
            f"Macro-F1 goes from {direct.macro_f1:.4f} to {test.macro_f1:.4f}, with "
            f"{test.translated_share:.1%} of messages translated.",
        ]
    else:
        result = [
            f"{held_out} is {test.accuracy:.4f} and Macro-F1 is {test.macro_f1:.4f}.",
            "A small gain can go unseen on few rows: see the null rate and power.",
        ]
    if report.orderings:
        result.append(
            f"Other orderings of the rows select the same lanes in {report.orderings_agreeing} "
            f"of {report.orderings}."
        )
    return [
        *result,
        f"Discovery used {counted(report.discovery_labels, 'labelled row')}, and froze policy "
        f"{report.policy} before the test rows were read.",
    ]


def _evidence(report: DiscoveryReport, trials: Sequence[DiscoveryTrial]) -> Section:
    rows = [
        [
            named_language(trial.language),
            trial.challenger,
            f"{trial.rows:,}",
            f"{trial.fixes:,}",
            f"{trial.regressions:,}",
            f"{trial.final_log_e:z.2f}",
            f"{trial.crossing.rows:,}" if trial.crossing else "-",
            f"{trial.crossing.fixes:,} / {trial.crossing.regressions:,}" if trial.crossing else "-",
        ]
        for trial in trials
    ]
    header = ["language", "challenger", "rows", "fixes", "regressions", "ln E", "crossed at"]
    table = Table(
        "Trials",
        [*header, "by then"],
        rows,
        numbers_from=2,
        note="Fixes, regressions and ln E are over all discovery rows. The last two columns give "
        "the row at which E first reached the threshold, and the fixes / regressions by then.",
    )
    return Section(
        "Evidence",
        [table],
        note="Each trial tests a challenger against the direct lane in one language. Fixes raise "
        "its evidence E, and regressions lower it. It crosses when E reaches "
        f"{report.threshold:,g} (ln E = {math.log(report.threshold):.2f}), which keeps the chance "
        f"of any false crossing within {100 * report.alpha:g}%. Rows are ordered by seed "
        f"{report.seed}.",
        charts=[_evidence_path(trial, report.threshold) for trial in trials],
        chart_note="The dashed line is the threshold, and the dot is the first crossing. Each "
        "chart has its own scale.",
    )


def _evidence_path(trial: DiscoveryTrial, threshold: float) -> ThresholdChart:
    line = [(0, 0.0), *trial.path, (trial.rows, trial.final_log_e)]
    level = math.log(threshold)
    crossing = None
    outcome = "did not cross"
    if trial.crossing:
        crossing = (trial.crossing.rows, dict(line).get(trial.crossing.rows, level))
        outcome = f"crossed at row {trial.crossing.rows:,}"
    return ThresholdChart(
        named_language(trial.language),
        f"{trial.challenger}: {outcome}",
        Axis.covering("rows", [0, trial.rows]),
        Axis.covering("ln E", [level, *(log_e for _, log_e in line)]),
        line,
        level,
        crossing,
    )


def _gain(report: DiscoveryReport) -> Section:
    by_gain = sorted(report.gain_by_language.items(), key=lambda item: -item[1].accuracy)
    groups = [("All languages", "", report.gain)]
    groups += [
        (named_language(code), report.lanes.get(code, Lane.DIRECT), g) for code, g in by_gain
    ]
    # A language that stays direct gains nothing by definition.
    groups = [(name, lane, gain) for name, lane, gain in groups if lane is not Lane.DIRECT]
    intervals = [
        Interval(name, 100 * g.accuracy, 100 * g.low, 100 * g.high) for name, _, g in groups
    ]
    ends = [end for interval in intervals for end in (interval.low, interval.high, interval.value)]
    chart = IntervalChart(
        "Gain by language", Axis.covering("points of accuracy", [0, *ends]), intervals
    )
    table = Table(
        "Gain in points of accuracy",
        ["language", "lane", "gain", "low", "high"],
        [[name, lane, *map(points, (g.accuracy, g.low, g.high))] for name, lane, g in groups],
        numbers_from=2,
    )
    return Section(
        "Held-out gain",
        [table],
        note="Accuracy over the direct lane on the test rows, with 95% intervals from "
        f"{report.bootstrap_samples:,} paired bootstrap samples within language. Languages that "
        "stay direct gain nothing, and count only in the total.",
        charts=[chart] if _moved(report) else [],
    )


def _stability(report: DiscoveryReport, trials: Sequence[DiscoveryTrial]) -> Section:
    thresholds = [f"E ≥ {t:,g}" for t in (report.threshold, report.per_language_threshold)]
    rows = [
        [
            named_language(trial.language),
            trial.challenger,
            yes_no(trial.crossing is not None),
            yes_no(trial.crosses_per_language_threshold),
            f"{trial.orderings_crossed} of {report.orderings}",
            "-" if trial.median_crossing_rows is None else f"{trial.median_crossing_rows:,.0f}",
            p_value(trial.paired_test_p),
            yes_no(trial.paired_test_passes),
        ]
        for trial in trials
    ]
    table = Table(
        "Each trial under other rules",
        ["language", "challenger", *thresholds, "orderings", "median row", "paired p", "passes"],
        rows,
        numbers_from=2,
        note=f"The threshold of {report.per_language_threshold:,g} guards each language alone, not "
        "all of them together. Orderings counts the other orderings in which the trial crosses, "
        "and the median row is where it does. The exact one-sided paired test reads all discovery "
        f"rows once, and passes at p ≤ 1/{report.threshold:,g}.",
    )
    return Section("Stability", [table])
