"""Labels a batch with its queue's encoder."""

import logging
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

from langlane.errors import ModelUnavailableError
from langlane.lanes.table import QUEUES
from langlane.messages import Verdict
from langlane.policies.encoder_languages import lacks
from langlane.policies.models import EncoderSpec, Preparation
from langlane.policies.policy import Policy
from langlane.router.routing import rerouted
from langlane.storage.messages.translations import IMPORTED
from langlane.storage.queue.claims import Job, Outcome, Retry
from langlane.text.parts import Part, Request, joined
from langlane.text.preparation import message_proper, take_apart
from langlane.text.translating import source_of
from langlane.workers.stages.stage import Stage, Stopwatch

if TYPE_CHECKING:
    from langlane.inference.classifier import ZeroShotClassifier

log = logging.getLogger(__name__)

MODEL_WAIT_S = 15.0


class ClassifyStage(Stage):
    is_for_learned_lane = False

    def warm_up(self, policy: Policy) -> None:
        self._classifier(policy)

    def handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        for policy, group in self.by_policy(jobs):
            try:
                outcomes |= self._serve(policy, group, stopwatch)
            except ModelUnavailableError as error:
                outcomes |= self.without_model(group, error)
        return outcomes

    def without_model(
        self, jobs: Sequence[Job], error: ModelUnavailableError
    ) -> dict[int, Outcome]:
        if jobs[0].is_shadow:
            return {job.id: self.give_up(job, str(error)) for job in jobs}
        # The messages are sound. They wait for the model, or for a worker that has it.
        log.error("Messages of policy %s have to wait. %s", jobs[0].route.policy_id, error)
        self.obstacle = error
        return {job.id: Retry(MODEL_WAIT_S, counts_as_attempt=False) for job in jobs}

    def label(
        self,
        policy: Policy,
        requests: Sequence[tuple[Job, Request]],
        classifier: ZeroShotClassifier,
        stopwatch: Stopwatch,
    ) -> dict[int, Verdict]:
        jobs, its_requests = zip(*requests, strict=True)
        with stopwatch.running():
            verdicts = classifier.label(its_requests, policy)
        languages = {str(job.route.language) for job in jobs}
        unknown = {code for code in languages if lacks(self._encoder(policy), code)}
        return {
            job.id: verdict._replace(needs_review=True)
            if job.route.language in unknown and job.route.translation is None
            else verdict
            for job, verdict in zip(jobs, verdicts, strict=True)
        }

    def _serve(
        self, policy: Policy, jobs: Sequence[Job], stopwatch: Stopwatch
    ) -> dict[int, Outcome]:
        classifier, preparation = self._classifier(policy).remembering(), policy.preparation
        with stopwatch.running():
            messages, are_cut = zip(*(_parts(job, preparation) for job in jobs), strict=True)
            requests = classifier.choose(
                messages, preparation, for_learned_lane=self.is_for_learned_lane
            )
            narrowed = [
                (job, request.text)
                for job, parts, request in zip(jobs, messages, requests, strict=True)
                if len(parts) > 1 and request.text != joined(message_proper(parts))
            ]
            moves = rerouted(narrowed, policy, self.deployment.settings.cache)
        staying = [
            (job, its) for job, its in zip(jobs, requests, strict=True) if job.id not in moves
        ]
        verdicts = self.label(policy, staying, classifier, stopwatch) if staying else {}
        for job in compress(jobs, are_cut):
            verdicts[job.id] = verdicts[job.id]._replace(needs_review=True)
        return {**moves, **verdicts}

    def _classifier(self, policy: Policy) -> ZeroShotClassifier:
        return self.deployment.models.classifier(self._encoder(policy), policy.labels)

    def _encoder(self, policy: Policy) -> EncoderSpec:
        encoder_of = QUEUES[self.queue].encoder
        assert encoder_of is not None, "A queue that classifies names its encoder."
        return encoder_of(policy)


def _parts(job: Job, preparation: Preparation) -> tuple[list[Part], bool]:
    """Also whether the message was too long to be translated whole."""
    english = job.route.translation
    if not english:
        return take_apart(job.text, preparation), False
    source = source_of(job.text, preparation)
    # An imported translation is of the whole mail, with its signature and quotes.
    is_imported = str(job.route.translator).startswith(IMPORTED)
    parts = take_apart(english, preparation) if is_imported else source.read(english, preparation)
    return parts, source.is_cut
