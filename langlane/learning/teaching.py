"""Trains a policy's learned lane on labelled rows, and stores the model."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from langlane.deployment import Deployment
from langlane.inference.encoders.pooling import encode_windows
from langlane.inference.learned.examples import Examples
from langlane.inference.learned.lane import LearnedClassifier
from langlane.inference.learned.long_numbers import without_long_numbers
from langlane.inference.learned.model import LearnedModel
from langlane.messages import Verdict, normalised
from langlane.policies.labels import split_labels
from langlane.policies.models import Frozen, LearnedSpec
from langlane.policies.policy import Policy
from langlane.progress import ProgressListener
from langlane.storage.database import chunks
from langlane.storage.policies import learning
from langlane.storage.policies.learning import LabelledRow
from langlane.storage.policies.store import PolicyStore
from langlane.text.parts import Request
from langlane.text.preparation import take_apart
from langlane.text.windows import stretches, text_of

_ENCODED_AT_ONCE = 2048
# So that one very long ticket does not outweigh many short ones.
_MOST_EXAMPLES_OF_A_ROW = 8
# The name of the policy in which `learn` stores its model, and with it the options that it had.
MADE_BY_LEARN = "made by learn"


class LearningOptions(Frozen):
    """`learn` takes those that are not given from its last run. None turns a limit off."""

    # Results under the score at which held-out rows were this precise are marked `needs_review`.
    target_precision: float | None = Field(default=0.95, ge=0, le=1)
    min_probability: float | None = Field(default=None, ge=0, le=1)
    cascade: bool = True


def last_options(policies: PolicyStore, task: str) -> LearningOptions:
    """Those of the task's last `learn`, whether its model is served, on trial or neither."""
    stored = [each for each in policies.of_task(task) if each.policy.learned]
    if not stored:
        return LearningOptions()
    # A model may also have come by an import, or from a `learn` that did not name its policy.
    by_learn = [each for each in stored if each.policy.name == MADE_BY_LEARN]
    last = (by_learn or [each for each in stored if each.active] or stored)[-1]
    newest = max(last.policy.learned.values(), key=lambda spec: spec.labels)
    return LearningOptions(**newest.model_dump(include=set(LearningOptions.model_fields)))


def usable_rows(policy: Policy, rows: Iterable[LabelledRow]) -> list[LabelledRow]:
    """Under today's label names, and each text once, with its latest label."""
    named = (row._replace(label=policy.label_named(row.label) or "") for row in rows)
    return list({(row.language, normalised(row.text)): row for row in named if row.label}.values())


class Teacher:
    """Encodes the rows once, for any number of fits. A long row gives several examples."""

    def __init__(
        self,
        deployment: Deployment,
        policy: Policy,
        rows: Sequence[LabelledRow],
        options: LearningOptions,
        on_progress: ProgressListener | None = None,
    ) -> None:
        self.rows = rows
        self._deployment, self._policy, self._options = deployment, policy, options
        self._zero_shot = deployment.models.classifier(
            policy.direct_encoder, policy.labels
        ).remembering()
        encoder = self._zero_shot.encoder
        self._label_texts = [label.text for label in policy.labels]
        self._label_vectors = encoder.encode_labels(self._label_texts)
        self._requests: list[Request] = []
        for some in chunks(rows):
            messages = [take_apart(row.text, policy.preparation) for row in some]
            self._requests += self._zero_shot.choose(
                messages, policy.preparation, for_learned_lane=True
            )
        parts = [
            stretches(
                without_long_numbers(each.whole),
                _MOST_EXAMPLES_OF_A_ROW,
                policy.preparation,
            )
            for each in self._requests
        ]
        windows = [window for its in parts for window in its]
        texts = list(map(text_of, windows))
        owners = [row for row, its in enumerate(parts) for _ in its]
        self._starts: list[int] = np.cumsum([0, *map(len, parts)]).tolist()
        vectors = []
        for chunk in chunks(windows, _ENCODED_AT_ONCE):
            vectors.append(encode_windows(encoder, chunk))
            if on_progress is not None:
                on_progress(sum(map(len, vectors)), len(texts))
        column = {label.name: index for index, label in enumerate(policy.labels)}
        targets = np.zeros((len(rows), len(column)), bool)
        for index, row in enumerate(rows):
            targets[index, [column[name] for name in split_labels(row.label, policy.labels)]] = True
        languages, groups = [rows[n].language for n in owners], [rows[n].key for n in owners]
        self._examples = Examples(
            texts, languages, targets[owners], groups, np.concatenate(vectors)
        )

    def untaught_labels(self) -> list[str]:
        columns = zip(self._policy.labels, self._examples.targets.T, strict=True)
        return [label.name for label, has_label in columns if not has_label.any()]

    def fit(self, rows: Sequence[int] | None = None, *, calibrate: bool = True) -> LearnedModel:
        # Imported here, so that a process which never trains never loads scikit-learn.
        from langlane.inference.learned.training import train

        examples, starts = self._examples, self._starts
        if rows is not None:
            examples = examples.take([n for row in rows for n in range(*starts[row : row + 2])])
        return train(
            examples,
            self._label_texts,
            self._label_vectors,
            multi_label=self._policy.is_multi_label,
            calibrate=calibrate,
        )

    def predict(
        self, model: LearnedModel, rows: Sequence[int], *, as_served: bool = False
    ) -> list[Verdict]:
        spec = (
            self._spec(model, "", len(self.rows))
            if as_served
            else LearnedSpec(model="", labels=0, cascade=False)
        )
        return LearnedClassifier(model, spec, self._policy, self._zero_shot).classify(
            [self._requests[row] for row in rows],
            [self.rows[row].language for row in rows],
        )

    def publish(self, task: str, languages: Iterable[str], name: str | None = None) -> Policy:
        """Fit on all rows. Returns the policy with that model ready for `languages`, whose lanes
        stay as they are. The task's live trials leave out these texts from now on."""
        model = self.fit()
        body = model.to_bytes()
        with self._deployment.database.write() as connection:
            spec = self._spec(model, learning.store_model(connection, body), len(self.rows))
            learning.mark_trained(connection, task, (row.text for row in self.rows))
            learned = self._policy.learned | dict.fromkeys(languages, spec)
            policy = self._policy.model_copy(
                update={"name": name or self._policy.name, "learned": learned}
            )
            learning.store_as_newest(connection, task, policy)
        return policy

    def _spec(self, model: LearnedModel, model_id: str, labels: int) -> LearnedSpec:
        target = self._options.target_precision
        return LearnedSpec(
            model=model_id,
            labels=labels,
            cascade=self._options.cascade,
            target_precision=target,
            review_below=None if target is None else round(model.review_threshold(target), 4),
            min_probability=self._options.min_probability,
        )
