"""The sections that compare policies, which both reports have."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from string import ascii_uppercase

from langlane.reports.charts import Axis, Mark, Point, ScatterChart
from langlane.reports.document import Section, Table
from langlane.reports.figures import Calibration, PolicyScores, Scores, Setup
from langlane.reports.wording import counted, milliseconds, named_language, p_value, points

Policies = Mapping[str, PolicyScores]

_MAX_SYMBOL_CHARACTERS = 2
_QUALITY_NOTE = (
    "Changes are in percentage points against the direct lane on the same rows. Fixed rows are "
    "those that only the policy got right, and regressed rows those that only the direct lane got "
    "right. p is from McNemar's exact test, two-sided."
)
_COST_NOTE = (
    "Latency is computing time per message: cold with no translation cached, cached with all of "
    "them, and ×N when each is used N times. Queue wait is not part of it: a replay enqueues all "
    "rows at once, so the wait measures its backlog. Untrusted translations were empty or looping, "
    "and their rows got the direct label."
)
_UNTIMED = (
    "Translation time is unknown, because the translations were imported. Where a policy "
    "translates, only its cached latency is known."
)


@dataclass(frozen=True)
class _Row:
    names: Sequence[str]
    scores: Scores
    policy: PolicyScores

    @property
    def timed(self) -> bool:
        return self.policy.translation_timed or not self.scores.translated_share


def _all_timed(policies: Policies) -> bool:
    return all(row.timed for row in _overall_rows(policies))


def _names_by_policy(policies: Policies) -> list[list[str]]:
    """Names in groups that stand for one policy, such as R0 and `multilingual-only`."""
    names = defaultdict(list)
    for name, scores in policies.items():
        names[scores.policy].append(name)
    return list(names.values())


def overall_section(title: str, policies: Policies, stressed: str) -> Section:
    rows = _overall_rows(policies)
    quality, cost, *others = _score_tables(["policy"], rows)
    return Section(
        title,
        [replace(quality, note=_QUALITY_NOTE), replace(cost, note=_COST_NOTE), *others],
        charts=[_quality_against_cost(policies, stressed)],
        chart_note=""
        if _all_timed(policies)
        else "Translation time is unknown, so cost is the share translated.",
    )


def tier_sections(policies: Policies) -> list[Section]:
    return [
        *_grouped_section("By tier", "tier", policies, lambda scores: scores.tiers),
        *_grouped_section("By regrouped tier", "tier", policies, lambda s: s.regrouped_tiers),
    ]


def language_sections(policies: Policies) -> list[Section]:
    return _grouped_section(
        "By language",
        "language",
        policies,
        lambda scores: {named_language(code): group for code, group in scores.languages.items()},
    )


def setup_section(setup: Setup, policies: Policies) -> Section:
    facts = [
        ["data", setup.dataset],
        *([["credit", setup.credit]] if setup.credit else []),
        ["labels to choose from", f"{setup.label_count:,}"],
        ["deployment", setup.deployment],
        ["encoder runtime", setup.encoder_runtime],
        ["runs", f"{setup.repeats:,}"],
    ]
    for kind, tiers in (("tier", setup.tiers), ("regrouped tier", setup.regrouped_tiers)):
        facts += [[f"{kind} {tier}", " ".join(codes)] for tier, codes in tiers.items()]
    translators = _languages_by_value(setup.translators)
    lanes = []
    for names in _names_by_policy(policies):
        policy = policies[names[0]]
        by_lane = "; ".join(f"{lane}: {codes}" for lane, codes in _languages_by_value(policy.lanes))
        lanes.append([", ".join(names), policy.policy, by_lane])
    tables = [
        Table("Run", ["setting", "value"], facts, 2),
        Table("Policies", ["policy", "id", "lanes"], lanes, 3),
        Table("Translators", ["translator", "languages"], translators, 2),
        Table("Rejected rows", ["row and cause"], [[row] for row in setup.rejected], folded=True),
    ]
    return Section("Setup", [table for table in tables if table.rows])


def calibrated(its: Calibration) -> str:
    precision = "" if its.precision is None else f", at a precision of {its.precision:.1%}"
    if its.precision_interval is not None:
        precision += " ({:.1%} to {:.1%})".format(*its.precision_interval)
    return (
        f"Its calibration error is {its.error:.3f}, and {its.coverage:.1%} of its results need no "
        f"review{precision}."
    )


def caveats(setup: Setup, policies: Policies) -> list[str]:
    found = [] if _all_timed(policies) else [_UNTIMED]
    if setup.rejected:
        found.append(f"Left out of every figure: {counted(len(setup.rejected), 'rejected row')}.")
    for name, policy in policies.items():
        if policy.training_labels and policy.calibration is not None:
            found.append(
                f"{name} is not zero-shot: it learned from {policy.training_labels:,} labels. "
                + calibrated(policy.calibration)
            )
    return found + setup.notes


def _languages_by_value(values: Mapping[str, str]) -> list[list[str]]:
    languages = defaultdict(list)
    for code, value in values.items():
        languages[str(value)].append(code)
    return [[value, " ".join(codes)] for value, codes in languages.items()]


def _overall_rows(policies: Policies) -> list[_Row]:
    return [_Row([name], policy.overall, policy) for name, policy in policies.items()]


def _grouped_section(
    title: str,
    kind: str,
    policies: Policies,
    groups_of: Callable[[PolicyScores], Mapping[str, Scores]],
) -> list[Section]:
    """The section, or nothing where there are no such groups."""
    groups = {name: groups_of(policies[name]) for name, *_ in _names_by_policy(policies)}
    group_names = list(dict.fromkeys(group for scores in groups.values() for group in scores))
    if not group_names:
        return []
    summary = Table(
        "Macro-F1",
        [kind, *groups],
        [
            [group, *(f"{s[group].macro_f1:.4f}" if group in s else "-" for s in groups.values())]
            for group in group_names
        ],
    )
    rows = [
        _Row([group, name], scores[group], policies[name])
        for group in group_names
        for name, scores in groups.items()
        if group in scores
    ]
    details = [replace(table, folded=True) for table in _score_tables([kind, "policy"], rows)]
    return [Section(title, [summary, *details])]


def _score_tables(name_columns: Sequence[str], rows: Sequence[_Row]) -> list[Table]:
    columns = {"Quality": _quality, "Cost": _cost, "Review": _review}
    if any(row.scores.macro_f1_sd is not None for row in rows):
        columns["Standard deviation over runs"] = _spread
    tables = []
    for title, cells_of in columns.items():
        cells = [cells_of(row) for row in rows]
        header = list(dict.fromkeys(column for row_cells in cells for column in row_cells))
        body = [
            [*row.names, *(row_cells.get(column, "-") for column in header)]
            for row, row_cells in zip(rows, cells, strict=True)
        ]
        tables.append(Table(title, [*name_columns, *header], body, len(name_columns)))
    return tables


def _quality(row: _Row) -> dict[str, str]:
    scores = row.scores
    return {
        "rows": f"{scores.n:,}",
        "Macro-F1": f"{scores.macro_f1:.4f}",
        "Δ F1": points(scores.delta_macro_f1),
        "accuracy": f"{scores.accuracy:.4f}",
        "Δ acc.": points(scores.delta_accuracy),
        "fixed": f"{scores.fixed:,}",
        "regressed": f"{scores.regressed:,}",
        "p": p_value(scores.mcnemar_p),
    }


def _cost(row: _Row) -> dict[str, str]:
    scores = row.scores
    return {
        "translated": f"{scores.translated_share:.1%}",
        "untrusted": f"{scores.untrusted:,}",
        "cold ms": _with_translation(row, scores.mean_latency_s),
        **{
            f"×{uses} ms": _with_translation(row, latency_s)
            for uses, latency_s in scores.effective_latency_s.items()
            # A translation that is used once is cold.
            if uses > 1
        },
        "cached ms": milliseconds(scores.cached_latency_s),
        "queue s": f"{scores.queue_wait_s:,.1f}",
    }


def _review(row: _Row) -> dict[str, str]:
    scores, rest = row.scores, row.scores.unflagged_accuracy
    return {
        "needs review": f"{scores.flagged_share:.1%}",
        "accuracy of all": f"{scores.accuracy:.4f}",
        "of the rest": "-" if rest is None else f"{rest:.4f}",
    }


def _spread(row: _Row) -> dict[str, str]:
    scores = row.scores
    shares = {"Macro-F1": scores.macro_f1_sd, "accuracy": scores.accuracy_sd}
    cells = {name: f"{sd:.4f}" for name, sd in shares.items() if sd is not None}
    if scores.mean_latency_sd_s is not None:
        # Each translation is timed once, so only the rest of the latency varies between runs.
        cells["cached ms"] = milliseconds(scores.mean_latency_sd_s)
    return cells


def _with_translation(row: _Row, seconds: float) -> str:
    return milliseconds(seconds) if row.timed else "unknown"


def _quality_against_cost(policies: Policies, stressed: str) -> ScatterChart:
    timed = _all_timed(policies)
    # Routers with the same lanes can differ in id, and must not hide one another.
    names_at: dict[Point, list[str]] = defaultdict(list)
    for names in _names_by_policy(policies):
        scores = policies[names[0]].overall
        cost = 1000 * scores.mean_latency_s if timed else 100 * scores.translated_share
        names_at[cost, scores.macro_f1] += names
    letters = cycle(ascii_uppercase)
    marks = []
    for (x, y), names in names_at.items():
        symbol = names[0] if len(names[0]) <= _MAX_SYMBOL_CHARACTERS else next(letters)
        marks.append(Mark(symbol, ", ".join(names), x, y, stressed in names))
    cost_title = "cold latency, ms per message" if timed else "messages translated, %"
    return ScatterChart(
        "Quality against cost",
        Axis.covering(cost_title, [0, *(mark.x for mark in marks)]),
        Axis.covering(
            "Macro-F1", [mark.y + margin for mark in marks for margin in (-0.005, 0.005)]
        ),
        marks,
    )
