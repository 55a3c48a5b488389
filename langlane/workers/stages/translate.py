"""Translates a batch: the cache first, then the translator, else the marked fallback."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from langlane.deployment import Deployment
from langlane.errors import ModelUnavailableError
from langlane.inference.translators.trust import is_cut_short, is_looping, is_unchanged
from langlane.messages import (
    OWN_FALLBACKS,
    UNCHANGED,
    UNTRUSTED,
    Lane,
    Queue,
    storable,
    text_digest,
)
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.policies.policy import Policy
from langlane.storage.messages import translations
from langlane.storage.messages.translations import CachedTranslation, cache_name
from langlane.storage.queue.claims import Failed, Job, Move, Outcome, Retry
from langlane.text.parts import joined
from langlane.text.translating import TranslationSource, source_of
from langlane.workers.stages.stage import Stage, Stopwatch

log = logging.getLogger(__name__)

FETCH_WAIT_S = 1.0


class TranslateStage(Stage):
    def __init__(self, deployment: Deployment, queue: Queue) -> None:
        super().__init__(deployment, queue)
        self._reported: set[tuple[str, str]] = set()
        self._preparations: dict[TranslatorSpec, threading.Thread] = {}

    def warm_up(self, policy: Policy) -> None:
        """A policy may name a hundred translators, so each is loaded when it is first needed."""

    def handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        for policy, group in self.by_policy(jobs):
            by_language = defaultdict(list)
            for job in group:
                by_language[str(job.route.language)].append(job)
            for alike in by_language.values():
                outcomes |= self._translate(alike, policy, stopwatch)
        return outcomes

    def give_up(self, job: Job, cause: str) -> Outcome:
        if job.is_shadow and cause in OWN_FALLBACKS:
            return Move(Queue.DIRECT, job.route)
        effect = "Skipping shadow runs of %s" if job.is_shadow else "Sending %s direct, as fallback"
        if (effect, cause) not in self._reported:
            self._reported.add((effect, cause))
            log.warning("%s. %s", effect % job.route.language, cause)
        if job.is_shadow:
            return Failed(cause)
        return Move(
            Queue.DIRECT, job.route._replace(lane=Lane.DIRECT, fallback_reason=storable(cause))
        )

    def _translate(
        self, jobs: Sequence[Job], policy: Policy, stopwatch: Stopwatch
    ) -> dict[int, Outcome]:
        language = str(jobs[0].route.language)
        spec, preparation = policy.translators.get(language), policy.preparation
        if spec is None:
            cause = f"None of the policy's translators covers {language}."
            return {job.id: self.give_up(job, cause) for job in jobs}
        with stopwatch.running():
            sources = {job.text_digest: source_of(job.text, preparation) for job in jobs}
            texts = {digest: source.text for digest, source in sources.items()}
            english = translations.look_up(
                self.deployment.database, cache_name(spec), language, texts
            )
        cause = UNTRUSTED
        if missing := {digest: each for digest, each in sources.items() if digest not in english}:
            if jobs[0].is_shadow and self._is_being_fetched(spec):
                return {job.id: Retry(FETCH_WAIT_S, counts_as_attempt=False) for job in jobs}
            try:
                new = self._translate_live(missing, language, spec, stopwatch)
                translations.remember(
                    self.deployment.database, new, [job.entry.message_id for job in jobs]
                )
                english |= {each.text_digest: each.english for each in new}
            except ModelUnavailableError as error:
                cause = str(error)
        outcomes: dict[int, Outcome] = {}
        for job in jobs:
            output = english.get(job.text_digest)
            if output is None:
                outcomes[job.id] = self.give_up(job, cause)
            elif preparation.enabled and (
                flaw := _flaw(job, sources[job.text_digest], output, spec)
            ):
                outcomes[job.id] = self.give_up(job, flaw)
            else:
                route = job.route._replace(translation=output, translator=spec.model)
                outcomes[job.id] = Move(Queue.ENGLISH, route)
        return outcomes

    def _is_being_fetched(self, spec: TranslatorSpec) -> bool:
        """A shadow run's first download takes minutes, so it gets a thread of its own."""

        def fetch() -> None:
            # Loading it then meets the same error, and reports it.
            with suppress(ModelUnavailableError):
                self.deployment.models.prepare_translator(spec)

        if spec not in self._preparations:
            self._preparations[spec] = threading.Thread(target=fetch, daemon=True)
            self._preparations[spec].start()
        self._preparations[spec].join(0.1)
        return self._preparations[spec].is_alive()

    def _translate_live(
        self,
        sources: Mapping[str, TranslationSource],
        language: str,
        spec: TranslatorSpec,
        stopwatch: Stopwatch,
    ) -> list[CachedTranslation]:
        if spec.runtime is TranslatorRuntime.IMPORTED:
            raise ModelUnavailableError(f"{spec.model} has no translation of this {language} text.")
        translator = self.deployment.models.translator(spec)
        before_s = stopwatch.elapsed_s
        with stopwatch.running():
            lines = [line for source in sources.values() for line in source.lines]
            outputs = iter(translator.to_english(lines, language))
        each_s = (stopwatch.elapsed_s - before_s) / len(sources)
        return [
            CachedTranslation(
                translator=cache_name(spec),
                language=language,
                text_digest=digest,
                source_digest=text_digest(source.text),
                english=storable(english),
                compute_s=each_s,
            )
            for digest, source in sources.items()
            if (english := _whole(source, [next(outputs) for _ in source.lines])) is not None
        ]


def _whole(source: TranslationSource, outputs: Sequence[str | None]) -> str | None:
    """An aside may fail alone. Leaving out any other line could leave out the request."""
    english, count = [output or "" for output in outputs], len(source.proper)
    if None in outputs[:count] or is_cut_short(joined(source.proper), " ".join(english[:count])):
        return None
    return source.written(english)


def _flaw(job: Job, source: TranslationSource, english: str, spec: TranslatorSpec) -> str | None:
    if spec.runtime is not TranslatorRuntime.IMPORTED:
        proper = english.split("\n")[: len(source.proper)]
        return UNCHANGED if is_unchanged(joined(source.proper), " ".join(proper)) else None
    # A live translator's loops are caught sentence by sentence. Nobody has checked an import.
    original = joined(source.proper)
    if is_cut_short(original, english) or is_looping(original.split(), english.split()):
        return UNTRUSTED
    return UNCHANGED if is_unchanged(job.text, english) else None
