"""`learn`: train the learned lane, try it on the same labels, and propose what that proves."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from langlane.datasets.dataset import SEED, Split
from langlane.datasets.labelled_file import open_labelled_file
from langlane.datasets.request import DatasetRequest
from langlane.deployment import Deployment
from langlane.errors import ConfigError, InputError
from langlane.evidence.judging import LabelledPairs, case_for, judge, weigh_rows
from langlane.evidence.opening import open_trial
from langlane.languages import UNDETERMINED
from langlane.learning import prequential
from langlane.learning.doubling import try_where_doubled
from langlane.learning.quality import calibration, macro_f1
from langlane.learning.teaching import (
    MADE_BY_LEARN,
    LearningOptions,
    Teacher,
    last_options,
    usable_rows,
)
from langlane.messages import OWN_FALLBACKS, Lane, Result, normalised
from langlane.next_steps import command
from langlane.policies.policy import Policy
from langlane.progress import ProgressDisplay, ProgressListener
from langlane.reports.figures import HeldOut, LearningReport
from langlane.router.routing import languages_of
from langlane.statistics.case import Case
from langlane.statistics.progress import kind_of
from langlane.statistics.standing import Standing
from langlane.storage.evidence import trials
from langlane.storage.evidence.trials import Challenger
from langlane.storage.policies import learning
from langlane.storage.policies.learning import LabelledRow

MIN_ROWS = 10
# With fewer scored rows a trial could hardly cross, and would only spend the error budget.
MIN_SCORED_ROWS = 20

logger = logging.getLogger(__name__)


@dataclass
class Lesson:
    """One run of `learn`. It learns from its file, from earlier files and from stored feedback."""

    deployment: Deployment
    classify: Callable[[list[dict[str, str]], Policy, ProgressListener | None], Iterable[Result]]
    propose: Callable[[Policy, Case], None]
    display: ProgressDisplay
    # Propose the new model, untried, for the languages that are on the lane already.
    refit: bool

    def __post_init__(self) -> None:
        self._serving = self.deployment.policies.serving(self.deployment.settings.task)
        self._task, self._policy = self._serving.task, self._serving.policy

    def run(self, file: DatasetRequest | None, given: LearningOptions) -> LearningReport:
        rejected = self._keep_file(file) if file else []
        rows, copies = self._stored_rows()
        options = last_options(self.deployment.policies, self._task).model_copy(
            update=given.model_dump(exclude_unset=True)
        )
        with self.display("Encoding") as on_progress:
            teacher = Teacher(self.deployment, self._policy, rows, options, on_progress)
        ahead = prequential.predict_ahead(teacher, SEED)
        served, lanes = self._served(rows, list(ahead))
        pairs = {
            code: LabelledPairs(code, lane, kinds=[], copies=[]) for code, lane in lanes.items()
        }
        for index, label in ahead.items():
            if index in served:
                row = rows[index]
                pairs[row.language].kinds.append(kind_of(served[index], label, row.label))
                pairs[row.language].copies.append(copies[row.language, normalised(row.text)])
        held_out = _held_out(teacher, self._policy, served)
        labels = Counter(row.language for row in rows if row.language != UNDETERMINED)
        # A language whose rows were all erased must not keep the model that learned them.
        trained = teacher.publish(self._task, [*labels, *self._policy.learned], MADE_BY_LEARN)
        in_order = [pairs[code] for code, _ in labels.most_common() if code in pairs]
        enough = [each for each in in_order if len(each.kinds) >= MIN_SCORED_ROWS]
        standings, live = self._try(trained, enough, labels)
        return LearningReport(
            labels=len(rows),
            untaught_labels=teacher.untaught_labels(),
            model=next((trained.learned[language].model for language in labels), None),
            trials=standings,
            live_trials=live,
            held_out=held_out,
            rejected=rejected,
        )

    def _keep_file(self, file: DatasetRequest) -> list[str]:
        cache_dir = self.deployment.settings.cache
        request = replace(file, known_labels=self._policy.labels, is_for_training=True)
        dataset = open_labelled_file(request, cache_dir)
        logger.info("%s", dataset.column_note)
        examples = [example for split in Split for example in dataset.read(split)]
        languages = languages_of([(e.text, e.language) for e in examples], self._policy, cache_dir)
        rows = (
            LabelledRow(key=example.id, language=language, text=example.text, label=example.label)
            for example, language in zip(examples, languages, strict=True)
        )
        with self.deployment.database.write() as connection:
            learning.add_examples(connection, self._task, rows)
        return [str(rejection) for rejection in dataset.rejected]

    def _stored_rows(self) -> tuple[list[LabelledRow], Counter[tuple[str, str]]]:
        """Each text once, and how often it came, by language and normalised text."""
        with self.deployment.database.read() as connection:
            stored = learning.labelled_rows(connection, self._task)
            seen = learning.learned_texts(connection, self._task, (row.text for row in stored))
        # A serving model may have learned some rows, and would look too good on them.
        rows = [
            row._replace(is_representative=False)
            if self._policy.lane_for(row.language) is Lane.LEARNED and row.text in seen
            else row
            for row in usable_rows(self._policy, stored)
        ]
        if len(rows) < MIN_ROWS:
            raise InputError(
                f"Learning needs {MIN_ROWS} labelled texts or more, and there are {len(rows)}."
            )
        return rows, Counter((row.language, normalised(row.text)) for row in stored)

    def _served(
        self, rows: Sequence[LabelledRow], scored: list[int]
    ) -> tuple[dict[int, str], dict[str, Lane]]:
        """What the active policy says of each row, and the lane that said so in each language.

        A fallback is no answer of the translate lane's. But a language that has only fallbacks is
        in fact served direct, and is judged against that.
        """
        messages = [{"text": rows[row].text, "language": rows[row].language} for row in scored]
        with self.display("Serving lane") as on_progress:
            results = list(self.classify(messages, self._policy, on_progress))
        done = {row: its for row, its in zip(scored, results, strict=True) if its.label is not None}
        own = {row for row, its in done.items() if its.fallback_reason in (None, *OWN_FALLBACKS)}
        lanes = {rows[row].language: self._policy.lane_for(rows[row].language) for row in own}
        labels = {
            row: str(its.label)
            for row, its in done.items()
            if row in own or rows[row].language not in lanes
        }
        return labels, {rows[row].language: Lane.DIRECT for row in labels} | lanes

    def _try(
        self, trained: Policy, scored: Sequence[LabelledPairs], labels: Counter[str]
    ) -> tuple[list[Standing], list[str]]:
        """Returns the trials on the rows, and the languages that got one on live messages."""
        settings, serving, base = self.deployment.settings, self._serving, self._policy
        with self.deployment.database.write() as connection:
            trials.hold_evidence(connection, self._task)
            if self.deployment.policies.serving(self._task, connection).policy.id != base.id:
                again = command(self._task, "learn")
                raise ConfigError(f"Another policy was activated meanwhile. Run `{again}` again.")
            weighed, languages = [], [pairs.language for pairs in scored]
            for pairs in scored:
                challenger = Challenger(Lane.LEARNED, trained, labels[pairs.language])
                rule = open_trial(
                    connection,
                    settings,
                    serving,
                    pairs.language,
                    challenger,
                    with_rows_of=languages,
                )
                weighed.append(weigh_rows(pairs, challenger, rule))
            start = base.model_copy(update={"learned": trained.learned}) if self.refit else base
            policy, changes = judge(start, weighed)
            unproposed = Counter(
                {
                    code: n
                    for code, n in labels.items()
                    if policy.learned.get(code) != trained.learned[code]
                }
            )
            live = try_where_doubled(connection, settings, serving, trained, unproposed)
            case = case_for(connection, self._task, base, changes, labels)
        if policy.id != base.id:
            self.propose(policy, case)
        return [each.change.trial for each in weighed], live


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
