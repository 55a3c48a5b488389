"""Translates a batch: the cache first, then the translator, else the marked fallback."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from langlane.deployment import Deployment
from langlane.errors import ModelUnavailableError
from langlane.inference.translators.trust import is_cut_short, is_looping, is_unchanged
from langlane.messages import (
    OWN_FALLBACKS,
    UNCHANGED,
    UNTRUSTED,
    Queue,
    storable,
    text_digest,
)
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.policies.policy import Policy
from langlane.storage.messages import translations
from langlane.storage.messages.translations import CachedTranslation, cache_name
from langlane.storage.queue.claims import Job, Move, Outcome
from langlane.text.parts import joined
from langlane.text.translating import TranslationSource, source_of
from langlane.workers.stages.fallback import Fallback
from langlane.workers.stages.stage import Stage, Stopwatch


class TranslateStage(Stage):
    def __init__(self, deployment: Deployment, queue: Queue) -> None:
        super().__init__(deployment, queue)
        self._fallback = Fallback()

    def handle(self, jobs: Sequence[Job], stopwatch: Stopwatch) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        for policy, language, alike in self._by_language(jobs):
            outcomes |= self._translate(alike, policy, language, stopwatch)
        return outcomes

    def untranslated(self, jobs: Sequence[Job]) -> list[Job]:
        """Those that the cache has nothing for. Their policy must cover their language."""
        found = []
        for policy, language, alike in self._by_language(jobs):
            _, english = self._look_up(alike, policy, language)
            found += [job for job in alike if job.text_digest not in english]
        return found

    def give_up(self, job: Job, cause: str) -> Outcome:
        if job.is_shadow and cause in OWN_FALLBACKS:
            return Move(Queue.DIRECT, job.route)
        return self._fallback.outcome(job, cause)

    def _by_language(self, jobs: Sequence[Job]) -> Iterator[tuple[Policy, str, list[Job]]]:
        for policy, group in self.by_policy(jobs):
            by_language = defaultdict(list)
            for job in group:
                by_language[str(job.route.language)].append(job)
            for language, alike in by_language.items():
                yield policy, language, alike

    def _look_up(
        self, jobs: Sequence[Job], policy: Policy, language: str
    ) -> tuple[dict[str, TranslationSource], dict[str, str]]:
        """By a text's digest: what would be translated of it, and its cached translation."""
        sources = {job.text_digest: source_of(job.text, policy.preparation) for job in jobs}
        texts = {digest: source.text for digest, source in sources.items()}
        translator = cache_name(policy.translators[language])
        return sources, translations.look_up(self.deployment.database, translator, language, texts)

    def _translate(
        self, jobs: Sequence[Job], policy: Policy, language: str, stopwatch: Stopwatch
    ) -> dict[int, Outcome]:
        spec, preparation = policy.translators.get(language), policy.preparation
        if spec is None:
            cause = f"None of the policy's translators covers {language}."
            return {job.id: self.give_up(job, cause) for job in jobs}
        with stopwatch.running():
            sources, english = self._look_up(jobs, policy, language)
        cause = UNTRUSTED
        if missing := {digest: each for digest, each in sources.items() if digest not in english}:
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
