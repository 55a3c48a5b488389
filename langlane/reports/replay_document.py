"""What the report of a replay says."""

from langlane.messages import Lane
from langlane.reports import score_sections
from langlane.reports.document import Document
from langlane.reports.figures import PolicyScores, ReplayReport, Scores
from langlane.reports.wording import counted, listed, p_value, points


def replay_document(report: ReplayReport) -> Document:
    policies = report.policies
    # Of equally good policies, the one that translates least.
    best_name, best = max(
        policies.items(),
        key=lambda item: (item[1].overall.macro_f1, -item[1].overall.translated_share),
    )
    scores = best.overall
    verdict = "has the highest Macro-F1," if len(policies) > 1 else "has a Macro-F1 of"
    return Document(
        f"Replay of {report.setup.dataset}",
        f"{best_name} {verdict} {scores.macro_f1:.4f}, on {counted(scores.n, 'row')} in "
        f"{counted(len(best.languages), 'language')}.",
        [
            f"Its accuracy is {scores.accuracy:.4f}, and it translates "
            f"{scores.translated_share:.1%} of messages.",
            *_wide_languages(best),
            *_against_direct(scores),
            *score_sections.caveats(report.setup, policies),
        ],
        [
            score_sections.overall_section("All rows", policies, best_name),
            *score_sections.tier_sections(policies),
            *score_sections.language_sections(policies),
            score_sections.setup_section(report.setup, policies),
        ],
    )


def _wide_languages(policy: PolicyScores) -> list[str]:
    codes = [code for code, lane in policy.lanes.items() if lane is Lane.WIDE]
    return [f"It sends {listed(codes)} to the wide lane."] if codes else []


def _against_direct(scores: Scores) -> list[str]:
    if not (scores.fixed or scores.regressed or scores.delta_macro_f1):
        return []
    return [
        f"Against the direct lane: {points(scores.delta_macro_f1)} points of Macro-F1, with "
        f"{scores.fixed:,} fixed and {scores.regressed:,} regressed "
        f"(McNemar's p: {p_value(scores.mcnemar_p)})."
    ]
