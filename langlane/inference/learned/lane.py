"""The learned lane's verdicts: the model's, and for its scarce labels the zero-shot rule's."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from langlane.inference.classifier import ZeroShotClassifier
from langlane.inference.encoders.pooling import encode_windows
from langlane.inference.learned.model import LearnedModel
from langlane.inference.vectors import Floats
from langlane.inference.verdicts import classify_windows, verdicts
from langlane.messages import Verdict
from langlane.policies.labels import join_labels, split_labels
from langlane.policies.models import LearnedSpec
from langlane.policies.policy import Policy
from langlane.text.parts import Request
from langlane.text.windows import Window, learned_windows, text_of


class LearnedClassifier:
    """Workers and `learn` both label through this, so that a trial judges what will be served."""

    def __init__(
        self, model: LearnedModel, spec: LearnedSpec, policy: Policy, zero_shot: ZeroShotClassifier
    ) -> None:
        self._model, self._spec, self._policy, self._zero_shot = model, spec, policy, zero_shot

    def classify(self, requests: Sequence[Request], languages: Sequence[str]) -> list[Verdict]:
        model, labels, preparation = self._model, self._policy.labels, self._policy.preparation
        # By message, the labels that the zero-shot rule may give it.
        left_open: dict[int, set[str]] = defaultdict(set)

        def classify(windows: list[Window], owners: list[int]) -> list[Verdict]:
            its_languages = [languages[owner] for owner in owners]
            chances = model.predict(
                list(map(text_of, windows)),
                its_languages,
                lambda rows: encode_windows(self._zero_shot.encoder, [windows[n] for n in rows]),
                cascade=self._spec.cascade,
            )
            for row, column in np.argwhere(model.left_to_zero_shot(chances, its_languages)):
                left_open[owners[row]].add(labels[column].name)
            return self._verdicts(chances)

        read = [learned_windows(each, preparation) for each in requests]
        found = classify_windows(read, labels, classify)
        if left_open:
            guesses = self._zero_shot.label([requests[row] for row in left_open], self._policy)
            for (row, names), guess in zip(left_open.items(), guesses, strict=True):
                found[row] = self._joined(found[row], guess, names)
        return found

    def _verdicts(self, chances: Floats) -> list[Verdict]:
        model, spec, policy = self._model, self._spec, self._policy
        found = verdicts(
            chances, policy.labels, model.label_thresholds, spec.min_probability, policy.top_count
        )
        if policy.is_multi_label:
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
        return guess._replace(label=join_labels(given), top=top[: self._policy.top_count])
