"""The learned lane's verdicts: the model's, and for its scarce labels the zero-shot rule's."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from langlane.inference.classifier import (
    TOP_LABELS,
    ZeroShotClassifier,
    classify_windows,
    verdicts,
)
from langlane.inference.encoders.loading import Encoder
from langlane.inference.learned.model import LearnedModel
from langlane.inference.learned.scores import Floats
from langlane.messages import Verdict
from langlane.policies.labels import join_labels, split_labels
from langlane.policies.models import LearnedSpec
from langlane.policies.policy import Policy
from langlane.text.windows import windows


class RememberingEncoder:
    """Encodes each text once. It keeps every vector, so it must be short-lived."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: dict[str, Floats] = {}

    def encode(self, texts: Sequence[str]) -> Floats:
        if new := list(dict.fromkeys(text for text in texts if text not in self._vectors)):
            self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def encode_labels(self, texts: Sequence[str]) -> Floats:
        return self._encoder.encode_labels(texts)


class LearnedClassifier:
    """Workers and `learn` both label through this, so that a trial judges what will be served."""

    def __init__(
        self, model: LearnedModel, spec: LearnedSpec, policy: Policy, zero_shot: ZeroShotClassifier
    ) -> None:
        self._model, self._spec, self._policy, self._zero_shot = model, spec, policy, zero_shot

    def classify(
        self, prepared: Sequence[str], languages: Sequence[str], encoder: Encoder
    ) -> list[Verdict]:
        model, labels, preparation = self._model, self._policy.labels, self._policy.preparation
        if model.zero_shot_floors:
            encoder = RememberingEncoder(encoder)
        # By message, the labels that the zero-shot rule may give it.
        left_open: dict[int, set[str]] = defaultdict(set)

        def classify(texts: list[str], owners: list[int]) -> list[Verdict]:
            its_languages = [languages[owner] for owner in owners]
            chances = model.predict(
                texts,
                its_languages,
                lambda rows: encoder.encode([texts[row] for row in rows]),
                cascade=self._spec.cascade,
            )
            for row, column in np.argwhere(model.left_to_zero_shot(chances, its_languages)):
                left_open[owners[row]].add(labels[column].name)
            return self._verdicts(chances)

        read = [windows(text, preparation, whole_if_it_fits=True) for text in prepared]
        found = classify_windows(read, labels, classify)
        if left_open:
            guesses = self._zero_shot_verdicts([prepared[row] for row in left_open], encoder)
            for (row, names), guess in zip(left_open.items(), guesses, strict=True):
                found[row] = self._joined(found[row], guess, names)
        return found

    def _verdicts(self, chances: Floats) -> list[Verdict]:
        model, spec = self._model, self._spec
        found = verdicts(chances, self._policy.labels, model.label_thresholds, spec.min_probability)
        if self._policy.is_multi_label:
            of_set = model.confidence(chances).tolist()
            found = [
                each._replace(score=round(p, 4)) for each, p in zip(found, of_set, strict=True)
            ]
        if spec.review_below is None:
            return found
        return [
            each._replace(needs_review=True) if each.score < spec.review_below else each
            for each in found
        ]

    def _zero_shot_verdicts(self, prepared: Sequence[str], encoder: Encoder) -> list[Verdict]:
        """What the direct lane says. It cuts a message into more windows than the model reads."""
        policy = self._policy
        return classify_windows(
            [windows(text, policy.preparation) for text in prepared],
            policy.labels,
            lambda texts, _: self._zero_shot.of_vectors(
                encoder.encode(texts), policy.min_similarity
            ),
        )

    def _joined(self, learned: Verdict, guess: Verdict, left_open: set[str]) -> Verdict:
        labels = self._policy.labels
        said = split_labels(learned.label, labels)
        guessed = left_open.intersection(split_labels(guess.label, labels))
        is_said = guessed.issubset(said) and not learned.out_of_scope
        if not guessed or is_said or guess.out_of_scope:
            return learned
        # The precision that was promised is the model's, and does not hold for a cosine.
        if self._spec.review_below is not None:
            guess = guess._replace(needs_review=True)
        if not self._policy.is_multi_label:
            return guess
        given = guessed.union(said)
        scores = dict(learned.top) | {name: score for name, score in guess.top if name in guessed}
        top = sorted(scores.items(), key=lambda each: (each[0] not in given, -each[1]))
        return guess._replace(label=join_labels(given), top=top[:TOP_LABELS])
