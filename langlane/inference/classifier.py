"""From a text to its label by the papers' rule, the highest cosine."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from langlane.inference.choosing.chooser import Chooser
from langlane.inference.encoders.encoder import Encoder
from langlane.inference.encoders.pooling import encode_windows
from langlane.inference.encoders.remembering import RememberingEncoder
from langlane.inference.near_ties import NearTies
from langlane.inference.vectors import products
from langlane.inference.verdicts import classify_windows, verdicts
from langlane.messages import Verdict
from langlane.policies.labels import Label
from langlane.policies.models import Preparation
from langlane.policies.policy import Policy
from langlane.text.parts import Part, Request
from langlane.text.windows import Window, request_windows


class ZeroShotClassifier:
    """A score is the cosine times `score_scale`, and at most 1."""

    def __init__(self, encoder: Encoder, labels: Sequence[Label], score_scale: float = 1.0) -> None:
        self.encoder = encoder
        self._labels = labels
        self._thresholds = np.array([label.threshold for label in labels], float)
        prototypes = encoder.encode_labels([label.text for label in labels])
        self._scorers = prototypes * score_scale
        self._chooser = Chooser(encoder, prototypes)
        self._near_ties = NearTies(encoder, labels, prototypes)

    def remembering(self) -> Self:
        """A copy for one batch. It encodes no text twice, and chosen lines are read again."""
        other = copy.copy(self)
        other.encoder = RememberingEncoder(self.encoder)
        return other

    def choose(
        self,
        messages: Sequence[Sequence[Part]],
        preparation: Preparation,
        *,
        for_learned_lane: bool = False,
    ) -> list[Request]:
        return self._chooser.choose(messages, preparation, self.encoder, for_learned_lane)

    def label(self, requests: Sequence[Request], policy: Policy) -> list[Verdict]:
        # Whether a verdict is a near-tie can rest on more labels than the policy shows.
        needed = len(self._labels) if policy.is_multi_label else max(policy.top_count, 2)

        def classify(windows: list[Window], _: list[int]) -> list[Verdict]:
            scores = products(encode_windows(self.encoder, windows), self._scorers).clip(max=1)
            return verdicts(scores, self._labels, self._thresholds, policy.min_similarity, needed)

        read = [request_windows(request, policy.preparation) for request in requests]
        return [
            verdict._replace(
                top=verdict.top[: policy.top_count],
                needs_review=verdict.needs_review
                or self._near_ties.is_one(verdict, policy.near_tie),
            )
            for verdict in classify_windows(read, self._labels, classify)
        ]
