"""`replay`, `discover` and `power`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from langlane.cli import options
from langlane.cli.display import note, print_json, progress, report_rejections
from langlane.errors import InputError

if TYPE_CHECKING:
    from langlane.replay.study import Study
    from langlane.reports.figures import DiscoveryReport, ReplayReport

Source = Annotated[
    str, typer.Argument(metavar="sib200|massive|FILE", help="A benchmark, or labelled messages.")
]
Data = Annotated[
    Path | None, typer.Option(help="The benchmark's folder. Default: download it once.")
]
Without = Annotated[str, typer.Option(help="All languages but these.")]
SplitColumn = Annotated[str | None, typer.Option(help="The column that says train, dev or test.")]
Html = Annotated[Path | None, typer.Option(help="Also write the report as one HTML page.")]


def replay(
    source: Source,
    data: Data = None,
    labels: options.Labels = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(help="starting, R0 to R3, a file or an id. Repeat it. Default: R0 to R3."),
    ] = None,
    languages: options.Languages = "",
    without: Without = "",
    exact: options.Exact = False,
    translator: options.Translators = None,
    translations: options.Translations = None,
    repeats: Annotated[int, typer.Option(min=1, help="Runs, for standard deviations.")] = 1,
    reuses: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Show latency at so many uses of a translation. Repeat it."),
    ] = None,
    regroup: Annotated[
        str, typer.Option(help="Also report tiers with moves: ar=high,ja=high.")
    ] = "",
    as_json: options.Json = False,
    html: Html = None,
    text_column: options.TextColumns = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    label_column: options.LabelColumn = None,
    split_column: SplitColumn = None,
    task: options.Task = None,
) -> None:
    """Send labelled messages through the queues, and report what each policy does."""
    from langlane.datasets import DatasetRequest
    from langlane.intake.message_file import Columns
    from langlane.replay.scoring import REUSES
    from langlane.replay.study import Study, StudyRequest
    from langlane.replay.sweep import BASELINES, SweepOptions, sweep

    _check_page(html)
    columns = Columns(tuple(text_column or ()), id_column, language_column, label_column)
    rows = DatasetRequest(source, data, labels, options.listed(languages), columns, split_column)
    named = [name for name in policy or () if name.lower() not in BASELINES]
    request = StudyRequest(
        rows, options.listed(without), exact, translator or (), translations, named
    )
    wanted = SweepOptions(policy or (), repeats, reuses or REUSES, _moves(regroup))
    with options.open_client(task) as client:
        study = Study(client, request, progress)
        _show(study, sweep(study, wanted), as_json, html)


def discover(
    source: Source,
    data: Data = None,
    labels: options.Labels = None,
    lanes: Annotated[
        str, typer.Option(help="The lanes that challenge direct: wide, translate, learned.")
    ] = "translate",
    languages: options.Languages = "",
    without: Without = "",
    exact: options.Exact = False,
    translator: options.Translators = None,
    translations: options.Translations = None,
    alpha: Annotated[
        float, typer.Option(min=1e-9, max=0.5, help="The chance of any false route.")
    ] = 0.05,
    seed: Annotated[
        int, typer.Option(help="Sets the order of rows, and a file's split.")
    ] = 20260817,
    orderings: Annotated[int, typer.Option(min=0, help="Other orders to try.")] = 50,
    test_share: Annotated[
        float, typer.Option(min=0.01, max=0.99, help="Held out of a file that has no split.")
    ] = 0.3,
    as_json: options.Json = False,
    html: Html = None,
    text_column: options.TextColumns = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    label_column: options.LabelColumn = None,
    split_column: SplitColumn = None,
    task: options.Task = None,
) -> None:
    """Find the languages that another lane serves better, freeze that policy, and test it."""
    from langlane.datasets import DatasetRequest
    from langlane.intake.message_file import Columns
    from langlane.messages import parse_challengers
    from langlane.replay import discovery
    from langlane.replay.study import Study, StudyRequest

    _check_page(html)
    columns = Columns(tuple(text_column or ()), id_column, language_column, label_column)
    rows = DatasetRequest(
        source, data, labels, options.listed(languages), columns, split_column, test_share, seed
    )
    request = StudyRequest(rows, options.listed(without), exact, translator or (), translations)
    wanted = discovery.DiscoveryOptions(
        parse_challengers(options.listed(lanes)), seed, alpha, orderings
    )
    with options.open_client(task) as client:
        study = Study(client, request, progress)
        _show(study, discovery.discover(study, wanted), as_json, html)


def power(
    threshold: Annotated[
        list[float] | None, typer.Option(min=1, help="Repeat it. Default: 280 and 20.")
    ] = None,
    pairs: Annotated[
        int, typer.Option(min=1, max=5000, help="Messages on which just one lane is right.")
    ] = 500,
    as_json: options.Json = False,
) -> None:
    """Show the exact chance that a trial crosses its threshold, by chance and on merit."""
    from langlane.replay.discovery import power_curve
    from langlane.reports.text import print_power

    curves = [power_curve(level, pairs) for level in threshold or (280, 20)]
    if as_json:
        print_json([curve.model_dump(mode="json") for curve in curves])
    else:
        print_power(curves)


def _moves(written: str) -> dict[str, str]:
    from langlane.languages import parse_language
    from langlane.policies.presets import TIERS

    moves = options.assigned(written, "--regroup")
    if unknown := [tier for tier in moves.values() if tier.lower() not in TIERS]:
        raise InputError(f"--regroup: {unknown[0]!r} is no tier. The tiers are {', '.join(TIERS)}.")
    return {parse_language(language) or "und": tier.lower() for language, tier in moves.items()}


def _check_page(html: Path | None) -> None:
    if html is not None and (html.is_dir() or not html.absolute().parent.is_dir()):
        raise InputError(f"Cannot write {html}: it is a folder, or its folder does not exist.")


def _show(
    study: Study, report: ReplayReport | DiscoveryReport, as_json: bool, html: Path | None
) -> None:
    from langlane.reports.figures import ReplayReport
    from langlane.reports.page import render_page
    from langlane.reports.text import print_discovery, print_replay

    if study.dataset.column_note:
        note(study.dataset.column_note)
    if html is not None:
        html.write_text(render_page(report), encoding="utf-8")
    if as_json:
        print_json(report.model_dump(mode="json"))
    elif isinstance(report, ReplayReport):
        print_replay(report)
    else:
        print_discovery(report)
    report_rejections(report.setup.rejected)
