"""Gets a policy's prediction for each example from the real queues, and never makes one twice."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langlane.admission.rows import KeyedRow
from langlane.admission.submission import submit
from langlane.client import Client
from langlane.datasets.dataset import Example
from langlane.errors import LanglaneError, ModelUnavailableError
from langlane.inference.translators.loading import prepare_translator
from langlane.lanes.ways import first_queue, way_id
from langlane.messages import OWN_FALLBACKS, Message, Queue, Row, text_digest
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.policies.policy import Policy, content_hash
from langlane.progress import ProgressDisplay, no_display
from langlane.router.routing import languages_of
from langlane.storage.database import chunks
from langlane.storage.messages import translations
from langlane.storage.messages.admission import Scope, requeue
from langlane.storage.messages.copies import REPLAY_RUN
from langlane.storage.messages.predictions import Prediction, predictions
from langlane.storage.queue.batches import Priority
from langlane.text.preparation import RULES
from langlane.text.translating import source_of


class TaggedExample(NamedTuple):
    """An example, with the language that the router gives it."""

    example: Example
    language: str
    # A changed text or a changed language makes a new message.
    key: str


def by_language(cases: Iterable[TaggedExample]) -> dict[str, list[TaggedExample]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.language].append(case)
    return dict(sorted(groups.items()))


class Engine:
    def __init__(self, client: Client, display: ProgressDisplay | None = None) -> None:
        self.deployment = client.deployment
        self.client = client
        self.display = display or no_display

    def cases(self, examples: Sequence[Example], policy: Policy) -> list[TaggedExample]:
        messages = [(example.text, example.language) for example in examples]
        languages = languages_of(messages, policy, self.deployment.settings.cache)
        return [
            TaggedExample(e, language, f"{e.language}/{e.id}/{text_digest(e.text)[:16]}")
            for e, language in zip(examples, languages, strict=True)
        ]

    def require_models(self, needs: Sequence[tuple[Policy, Sequence[TaggedExample]]]) -> None:
        """A replay never falls back, so name all that is missing before any work is done."""
        self._require_translators(needs)
        for policy, cases in needs:
            wide = [code for code in by_language(cases) if first_queue(policy, code) is Queue.WIDE]
            if not wide:
                continue
            try:
                self.deployment.models.encoder(policy.wide)
            except ModelUnavailableError as error:
                raise ModelUnavailableError(
                    f"A replay never falls back, and the wide encoder is missing. {error} "
                    f"To go on without its languages, pass --without {','.join(wide)}."
                ) from None

    def _require_translators(self, needs: Iterable[tuple[Policy, Sequence[TaggedExample]]]) -> None:
        untranslated: dict[tuple[str, TranslatorSpec | None], list[TaggedExample]] = {}
        for policy, cases in needs:
            for language, group in by_language(cases).items():
                spec = policy.translators.get(language)
                if first_queue(policy, language) is Queue.TRANSLATE:
                    untranslated[language, spec] = self._untranslated(group, spec, policy)
        problems = defaultdict(list)
        for (language, spec), lacking in untranslated.items():
            if lacking and (problem := self._obstacle(spec, lacking)):
                problems[problem].append(language)
        if problems:
            causes = " ".join(f"{', '.join(codes)}: {cause}" for cause, codes in problems.items())
            missing = ",".join(sorted({code for codes in problems.values() for code in codes}))
            raise ModelUnavailableError(
                f"A replay never falls back, and translations are missing. {causes} Name other "
                f"ones with --translator or --translations, or go on with --without {missing}."
            )

    def predict(
        self, policy: Policy, cases: Sequence[TaggedExample], repeat: int = 0
    ) -> list[Prediction]:
        """Each language is a run, named by all that decides its labels. So policies that treat a
        language alike share its run, and a replay that was stopped finds its rows again."""
        groups = by_language(cases)
        task = self.deployment.settings.task
        rules = RULES if policy.preparation.enabled else None
        ending = f"{repeat}:{content_hash([rules, policy.near_tie, policy.min_similarity])}"
        scopes = {
            language: Scope(task, f"{REPLAY_RUN}{way_id(policy, language)}:{ending}", policy.id)
            for language in groups
        }
        self.deployment.policies.save(task, policy)
        found = self._stored(policy, scopes, groups)
        todo = {
            language: missing
            for language, group in groups.items()
            if (missing := [case for case in group if _obstacle_of(found.get(case.key))])
        }
        if todo:
            self._run(policy, {language: scopes[language] for language in todo}, todo)
            found |= self._stored(policy, scopes, todo)
        for case in cases:
            if cause := _obstacle_of(found.get(case.key)):
                raise LanglaneError(
                    f"The replay stopped at the {case.language} row {case.example.id}: {cause} "
                    "Finished rows are kept for the next try."
                )
        return [found[case.key] for case in cases]

    def _run(
        self, policy: Policy, scopes: dict[str, Scope], todo: dict[str, list[TaggedExample]]
    ) -> None:
        database, runner = self.deployment.database, self.client.runner
        with runner.serving(scopes.values()) as pool, self.display(policy.name) as on_progress:
            runner.check_models(pool, policy)
            for language, cases in todo.items():
                scope = scopes[language]
                requeue(database, scope, Priority.REPLAY)
                rows = (
                    KeyedRow(key, Row(0, Message(text=example.text, language=example.language)))
                    for example, _, key in cases
                )
                submit(self.deployment, pool.wake, scope, rows, priority=Priority.REPLAY)
            runner.wait(pool, scopes.values(), sum(map(len, todo.values())), on_progress)

    def _stored(
        self, policy: Policy, scopes: dict[str, Scope], groups: dict[str, list[TaggedExample]]
    ) -> dict[str, Prediction]:
        found: dict[str, Prediction] = {}
        for language, group in groups.items():
            spec = policy.translators.get(language)
            translator = translations.cache_name(spec) if spec else None
            keys = [case.key for case in group]
            found |= predictions(self.deployment.database, scopes[language], keys, translator)
        return found

    def _untranslated(
        self, cases: Sequence[TaggedExample], spec: TranslatorSpec | None, policy: Policy
    ) -> list[TaggedExample]:
        lacking = {text_digest(case.example.text): case for case in cases}
        if spec is not None:
            database, name = self.deployment.database, translations.cache_name(spec)
            for chunk in chunks(list(lacking)):
                sources = {
                    digest: source_of(lacking[digest].example.text, policy.preparation).text
                    for digest in chunk
                }
                for digest in translations.look_up(database, name, cases[0].language, sources):
                    del lacking[digest]
        return list(lacking.values())

    def _obstacle(
        self, spec: TranslatorSpec | None, lacking: Sequence[TaggedExample]
    ) -> str | None:
        if spec is None:
            return "no listed translator covers the language."
        if spec.runtime is TranslatorRuntime.IMPORTED:
            first = lacking[0].example
            return f"{spec.model} lacks {len(lacking):,} of the texts, such as id {first.id}."
        try:
            prepare_translator(spec, self.deployment.resources)
        except ModelUnavailableError as error:
            return str(error)
        return None


def _obstacle_of(prediction: Prediction | None) -> str | None:
    """Why a row has no usable prediction. An untrusted translation is the lane's own doing."""
    if prediction is None:
        return "Another command withdrew it."
    if prediction.fallback_reason in OWN_FALLBACKS:
        return prediction.error
    return prediction.error or prediction.fallback_reason
