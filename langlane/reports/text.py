"""The reports of `replay` and `discover` on a terminal."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from langlane.next_steps import QUOTED_COMMAND
from langlane.reports.discovery_document import discovery_document, power_section
from langlane.reports.document import Document, Section, Table
from langlane.reports.evidence_text import trial_table
from langlane.reports.figures import DiscoveryReport, LearningReport, PowerCurve, ReplayReport
from langlane.reports.replay_document import replay_document
from langlane.reports.score_sections import calibrated
from langlane.reports.terminal import print_table, printable
from langlane.reports.wording import listed

_WIDTH = 100
_UNBREAKABLE = "\N{NO-BREAK SPACE}"


def print_replay(report: ReplayReport) -> None:
    _print_document(replay_document(report))


def print_discovery(report: DiscoveryReport) -> None:
    _print_document(discovery_document(report, brief=True))


def print_learning(report: LearningReport) -> None:
    print(f"The new model learned from {report.labels:,} labels.\n")
    if report.untaught_labels:
        untaught = listed(report.untaught_labels)
        print(
            _wrapped(f"No row has {untaught}, so the label texts still decide there."), end="\n\n"
        )
    if (held := report.held_out) is not None:
        print(
            _wrapped(
                f"A model trained on {held.trained_on:,} of them was scored on {held.rows:,} rows "
                f"kept aside. Its accuracy is {held.accuracy:.4f} and its Macro-F1 "
                f"{held.macro_f1:.4f}, against {held.serving_accuracy:.4f} and "
                f"{held.serving_macro_f1:.4f} for the active policy. "
                f"{calibrated(held.calibration)}"
            )
        )
    if report.trials:
        note = (
            "Each row was predicted before its label was learned. This is evidence about the way "
            "of learning, not about the final model."
        )
        print_tables(
            [replace(trial_table(report.trials), title="Trials on these labels", note=note)]
        )
    if report.live_trials:
        print(f"\nNot proven yet, and now tried on live messages: {', '.join(report.live_trials)}")
    print()


def print_power(curves: Sequence[PowerCurve]) -> None:
    _print_section(power_section(curves))


def _print_document(document: Document) -> None:
    _print_heading(document.title)
    print(f"\n{_wrapped(document.conclusion)}\n")
    for finding in document.findings:
        print(_wrapped(f"- {finding}", indent="  "))
    for section in document.sections:
        print("\n")
        _print_section(section)


def _print_section(section: Section) -> None:
    _print_heading(section.title)
    if section.note:
        print(f"\n{_wrapped(section.note)}")
    print_tables(section.tables)


def print_tables(tables: Sequence[Table]) -> None:
    for table in tables:
        print(f"\n{table.title}:")
        print_table(table.header, table.rows, numbers_from=table.numbers_from, piped_width=_WIDTH)
        if table.note:
            print(f"\n{_wrapped(table.note)}")


def _print_heading(title: str) -> None:
    print(_wrapped(title))
    print("=" * min(len(title), _WIDTH))


def _wrapped(text: str, indent: str = "") -> str:
    width = min(_WIDTH, shutil.get_terminal_size((_WIDTH, 0)).columns)
    # Half a command would run too, and on another task.
    glued = QUOTED_COMMAND.sub(lambda quoted: quoted[0].replace(" ", _UNBREAKABLE), printable(text))
    wrapped = textwrap.fill(
        glued, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapped.replace(_UNBREAKABLE, " ")
