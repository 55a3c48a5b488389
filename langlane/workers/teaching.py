"""Trains a policy's learned lane on labelled rows, and stores the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from langlane.inference.classifier import classify_windows, learned_verdicts
from langlane.inference.learned.model import LearnedModel
from langlane.inference.learned.training import Examples, train
from langlane.messages import Verdict, normalised
from langlane.policies.labels import split_labels
from langlane.policies.models import LearnedSpec
from langlane.policies.policy import Policy
from langlane.storage import learning
from langlane.storage.database import chunks
from langlane.storage.learning import LabelledRow
from langlane.text.preparation import prepare
from langlane.text.windows import stretches, windows
from langlane.workers.deployment import Deployment

_ENCODED_AT_ONCE = 2048
# So that one very long ticket does not outweigh many short ones.
_MOST_EXAMPLES_OF_A_ROW = 8


@dataclass(frozen=True)
class LearningOptions:
    # Results under the score at which held-out rows were this precise are marked `needs_review`.
    target_precision: float | None = 0.95
    min_probability: float | None = None
    cascade: bool = True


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
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.rows = rows
        self._deployment, self._policy, self._options = deployment, policy, options
        encoder = deployment.models.encoder(policy.direct_encoder)
        self._label_texts = [label.text for label in policy.labels]
        self._label_vectors = encoder.encode_labels(self._label_texts)
        self._prepared = [prepare(row.text, policy.preparation) for row in rows]
        parts = [stretches(t, _MOST_EXAMPLES_OF_A_ROW, policy.preparation) for t in self._prepared]
        texts = [text for its in parts for text in its]
        owners = [row for row, its in enumerate(parts) for _ in its]
        self._starts: list[int] = np.cumsum([0, *map(len, parts)]).tolist()
        vectors = []
        for chunk in chunks(texts, _ENCODED_AT_ONCE):
            vectors.append(encoder.encode(chunk))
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
        self._vectors = dict(zip(texts, self._examples.vectors, strict=True))

    def fit(self, rows: Sequence[int] | None = None, *, calibrate: bool = True) -> LearnedModel:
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
        labels, preparation = self._policy.labels, self._policy.preparation

        def classify(texts: list[str], owners: list[int]) -> list[Verdict]:
            chances = model.predict(
                texts,
                [self.rows[rows[owner]].language for owner in owners],
                lambda some: self._encoded([texts[n] for n in some]),
                cascade=spec.cascade,
            )
            return learned_verdicts(chances, model, spec, labels)

        read = [windows(self._prepared[row], preparation, whole_if_it_fits=True) for row in rows]
        return classify_windows(read, labels, classify)

    def publish(self, task: str, languages: Iterable[str]) -> Policy:
        """Fit on all rows. Returns the policy with that model ready for `languages`, whose lanes
        stay as they are. The task's live trials leave out these texts from now on."""
        model = self.fit()
        body = model.to_bytes()
        with self._deployment.database.write() as connection:
            spec = self._spec(model, learning.store_model(connection, body), len(self.rows))
            learning.mark_trained(connection, task, (row.text for row in self.rows))
        learned = self._policy.learned | dict.fromkeys(languages, spec)
        policy = self._policy.model_copy(update={"learned": learned})
        self._deployment.policies.save(task, policy)
        return policy

    def _encoded(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if new := list(dict.fromkeys(text for text in texts if text not in self._vectors)):
            encoder = self._deployment.models.encoder(self._policy.direct_encoder)
            self._vectors.update(zip(new, encoder.encode(new), strict=True))
        return np.stack([self._vectors[text] for text in texts])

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
