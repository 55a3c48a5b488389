"""`learn`: train the learned lane, run its trials on the same labels, and make a proposal."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from langlane.admission.submission import Source
from langlane.client import Client
from langlane.datasets import DatasetRequest
from langlane.datasets.dataset import SEED, Split
from langlane.datasets.labelled_file import open_labelled_file
from langlane.errors import ConfigError, InputError
from langlane.evidence.auditing import new_rule, open_trial
from langlane.evidence.proposing import case_for
from langlane.languages import UNDETERMINED
from langlane.learning import prequential
from langlane.learning.retraining import MIN_LABELS
from langlane.learning.teaching import (
    MADE_BY_LEARN,
    LearningOptions,
    Teacher,
    last_options,
    usable_rows,
)
from langlane.messages import OWN_FALLBACKS, Lane, normalised
from langlane.policies.policy import Policy
from langlane.replay.engine import Engine, ProgressDisplay
from langlane.replay.scoring import calibration, macro_f1
from langlane.reports.figures import HeldOut, LearningReport
from langlane.statistics.case import Change, added_compute_s
from langlane.statistics.progress import OUTCOMES, Counts, Kind, Progress, advance, kind_of
from langlane.statistics.standing import FILE_TRIAL, Standing
from langlane.storage.evidence import trials
from langlane.storage.evidence.trials import Challenger
from langlane.storage.metrics import traffic
from langlane.storage.policies import learning
from langlane.storage.policies.learning import LabelledRow
from langlane.storage.policies.store import Serving

MIN_ROWS = 10
# With fewer scored rows a trial could hardly cross, and would only spend the error budget.
MIN_SCORED_ROWS = 20

logger = logging.getLogger(__name__)


def learn(
    client: Client,
    file: DatasetRequest | None = None,
    options: LearningOptions | None = None,
    display: ProgressDisplay | None = None,
    by: str | None = None,
    refit: bool = False,
) -> LearningReport:
    """Learns from the file, from earlier files and from the stored feedback.

    With `refit`, the new model is proposed for the languages that are on the lane already, without
    a trial.
    """
    deployment, engine = client.deployment, Engine(client, display)
    serving = deployment.policies.serving(client.settings.task)
    policy, rejected = serving.policy, _keep_file(engine, serving, file) if file else []
    with deployment.database.read() as connection:
        stored = learning.labelled_rows(connection, serving.task)
        seen = learning.learned_texts(connection, serving.task, (row.text for row in stored))
    rows, copies = (
        usable_rows(policy, stored),
        Counter((row.language, normalised(row.text)) for row in stored),
    )
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"Learning needs {MIN_ROWS} labelled texts or more, and there are {len(rows)}."
        )
    # A serving model may have learned these rows, and would look too good on them.
    rows = [
        row._replace(is_representative=False)
        if policy.lane_for(row.language) is Lane.LEARNED and row.text in seen
        else row
        for row in rows
    ]
    given = options.model_dump(exclude_unset=True) if options else {}
    options = last_options(deployment.policies, serving.task).model_copy(update=given)
    with engine.display("Encoding") as on_progress:
        teacher = Teacher(deployment, policy, rows, options, on_progress)
    ahead = prequential.predict_ahead(teacher, SEED)
    served, lanes = _served(engine, policy, rows, list(ahead))
    scored = defaultdict(list)
    for row, label in ahead.items():
        if row in served and rows[row].language != UNDETERMINED:
            _, language, text, truth, _ = rows[row]
            scored[language].append(
                (kind_of(served[row], label, truth), copies[language, normalised(text)])
            )
    held_out = _held_out(teacher, policy, served)
    counts = Counter(row.language for row in rows if row.language != UNDETERMINED)
    # A language whose rows were all erased must not keep the model that learned them.
    trained = teacher.publish(serving.task, [*counts, *policy.learned], MADE_BY_LEARN)
    standings, live = _judge(client, serving, trained, scored, lanes, counts, by, refit)
    return LearningReport(
        labels=len(rows),
        untaught_labels=teacher.untaught_labels(),
        model=next((trained.learned[language].model for language in counts), None),
        trials=standings,
        live_trials=live,
        held_out=held_out,
        rejected=rejected,
    )


def _keep_file(engine: Engine, serving: Serving, file: DatasetRequest) -> list[str]:
    policy = serving.policy
    request = replace(file, known_labels=policy.labels, is_for_training=True)
    dataset = open_labelled_file(request, engine.deployment.settings.cache)
    logger.info("%s", dataset.column_note)
    cases = engine.cases([example for split in Split for example in dataset.read(split)], policy)
    rows = (LabelledRow(e.id, language, e.text, e.label) for e, language, _ in cases)
    with engine.deployment.database.write() as connection:
        learning.add_examples(connection, serving.task, rows)
    return [str(rejection) for rejection in dataset.rejected]


def _served(
    engine: Engine, policy: Policy, rows: Sequence[LabelledRow], scored: list[int]
) -> tuple[dict[int, str], dict[str, Lane]]:
    """What the active policy says of each row, and the lane that said so in each language.

    A fallback is no answer of the translate lane's. But a language that has only fallbacks is in
    fact served direct, and is judged against that.
    """
    messages = [{"text": rows[row].text, "language": rows[row].language} for row in scored]
    with engine.display("Serving lane") as on_progress:
        results = engine.client.classify_streaming(
            Source(messages, reread=True), policy, on_progress
        )
    done = {
        row: its for row, its in zip(scored, list(results), strict=True) if its.label is not None
    }
    own = {row for row, its in done.items() if its.fallback_reason in (None, *OWN_FALLBACKS)}
    lanes = {rows[row].language: policy.lane_for(rows[row].language) for row in own}
    labels = {
        row: str(its.label)
        for row, its in done.items()
        if row in own or rows[row].language not in lanes
    }
    return labels, {rows[row].language: Lane.DIRECT for row in labels} | lanes


def _held_out(teacher: Teacher, policy: Policy, served: dict[int, str]) -> HeldOut | None:
    for known, block in list(prequential.blocks(teacher.rows, SEED))[-1:]:
        verdicts = teacher.predict(teacher.fit(known), block, as_served=True)
        truth = [teacher.rows[row].label for row in block]
        before = [served.get(row) for row in block]
        right = [verdict.label == label for verdict, label in zip(verdicts, truth, strict=True)]
        return HeldOut(
            trained_on=len(known),
            rows=len(block),
            accuracy=float(np.mean(right)),
            macro_f1=macro_f1(truth, [verdict.label for verdict in verdicts], policy.labels),
            serving_accuracy=float(np.mean(np.equal(np.array(before, object), truth))),
            serving_macro_f1=macro_f1(truth, before, policy.labels),
            calibration=calibration(
                right, [v.score for v in verdicts], [v.needs_review for v in verdicts]
            ),
        )
    return None


def _judge(
    client: Client,
    serving: Serving,
    trained: Policy,
    scored: dict[str, list[tuple[Kind, int]]],
    lanes: dict[str, Lane],
    counts: Counter[str],
    by: str | None,
    refit: bool,
) -> tuple[list[Standing], list[str]]:
    """A trial on the rows where there are enough, and else one on live messages."""
    deployment, task, base = client.deployment, serving.task, serving.policy
    standings, live, changes, policy = [], [], [], base
    if refit:
        policy = base.model_copy(update={"learned": trained.learned})
    with deployment.database.write() as connection:
        trials.hold_evidence(connection, task)
        if deployment.policies.serving(task, connection).policy.id != base.id:
            raise ConfigError("Another policy was activated meanwhile. Run `langlane learn` again.")
        costs, tried = (
            traffic.costs(connection, task),
            trials.training_labels(connection, task, base),
        )
        judged = [
            code for code, _ in counts.most_common() if len(scored.get(code, ())) >= MIN_SCORED_ROWS
        ]
        for language in judged:
            rule = new_rule(connection, client.settings, serving, language, Lane.LEARNED, judged)
            (kinds, copies), lane = zip(*scored[language], strict=True), lanes[language]
            its_kinds = np.array(kinds, np.int8)
            weighted_gain = float(np.average(OUTCOMES[its_kinds], weights=copies))
            challenger = Challenger(Lane.LEARNED, trained, counts[language])
            trials.add_trial(connection, task, language, base, challenger, rule, is_over=True)
            progress, crossing, _ = advance(Progress(), its_kinds, rule)
            its = Standing.of(
                FILE_TRIAL,
                language,
                (lane, Lane.LEARNED),
                rule,
                progress.counts,
                crossed=crossing is not None,
            )
            standings.append(its)
            if crossing is not None and weighted_gain >= min(rule.delta, 0):
                added_s = added_compute_s(costs, language, lane, Lane.LEARNED)
                changes.append(
                    Change(trial=its, gain_with_repeats=weighted_gain, added_compute_s=added_s)
                )
                at_crossing = Counts().plus(its_kinds[: crossing + 1])
                policy = policy.adopting(
                    trained, its.evidence(at_crossing, "rows predicted before they were learned")
                )
        for language, count in counts.most_common():
            is_new = count >= max(MIN_LABELS, 2 * tried.get(language, 0))
            if is_new and policy.learned.get(language) != trained.learned[language]:
                live.append(language)
                open_trial(
                    connection,
                    client.settings,
                    serving,
                    language,
                    Challenger(Lane.LEARNED, trained, count),
                )
        case = case_for(connection, task, base, changes, counts)
    if policy.id != base.id:
        client.lifecycle(by).propose(policy, case)
    return standings, live
