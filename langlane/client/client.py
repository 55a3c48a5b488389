"""The one entry point behind Python, the command line and HTTP."""

import copy
import getpass
import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from langlane.admission.rows import GivenRows, MessageSource
from langlane.admission.submission import Receipt, submit
from langlane.client import erasing
from langlane.client.imports import ImportReport, import_translations
from langlane.client.lifecycle import Lifecycle
from langlane.deployment import Deployment
from langlane.errors import InputError, NotFoundError, describe_invalid
from langlane.evidence.asking import ask
from langlane.evidence.labels import FeedbackReceipt, record_feedback
from langlane.intake.feedback_file import FeedbackSource, read_feedback
from langlane.intake.message_file import Columns
from langlane.messages import Result, storable
from langlane.migrations import ensure_schema
from langlane.policies.labels import Label
from langlane.policies.policy import Policy
from langlane.progress import ProgressDisplay, ProgressListener, no_display
from langlane.settings import load_settings
from langlane.storage.api_keys import Keys
from langlane.storage.database import Database, chunks
from langlane.storage.delivery.set_aside import read_set_aside
from langlane.storage.delivery.webhooks import Webhooks
from langlane.storage.evidence.feedback import LabelOrigin
from langlane.storage.evidence.review import ReviewItem, hand_out, hand_out_unsure
from langlane.storage.messages.admission import Scope, requeue
from langlane.storage.messages.results import (
    Page,
    all_results,
    input_columns,
    results_after,
    results_by_key,
)
from langlane.storage.metrics.status import DeploymentStatus, read_status
from langlane.storage.policies.store import StoredPolicy

if TYPE_CHECKING:
    from langlane.client.doctor import Finding
    from langlane.client.freezing import LabelSource
    from langlane.client.models import Models
    from langlane.client.overview import Overview
    from langlane.client.runs import Runner
    from langlane.reports.figures import LearningReport


class Client:
    """Acts on one task. Keyword arguments override the settings of the same name.

    Messages are strings, or mappings with `text` and perhaps `id` and `language`. A `Path` reads
    them from a file.
    """

    def __init__(self, task: str | None = None, **settings: Any) -> None:
        self.settings = load_settings(task=task, **settings)
        self.deployment = Deployment(self.settings)
        self._live = Scope(self.settings.task)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def runner(self) -> Runner:
        from langlane.client.runs import Runner

        return Runner(self.deployment)

    def close(self) -> None:
        if "runner" in vars(self):
            self.runner.close()
        self.deployment.close()

    @property
    def keys(self) -> Keys:
        """API keys, which all tasks share."""
        return Keys(self.deployment.database)

    @property
    def webhooks(self) -> Webhooks:
        self.serving_policy()
        return Webhooks(self.deployment.database, self.settings.task)

    @property
    def models(self) -> Models:
        from langlane.client.models import Models

        return Models(self.deployment)

    @property
    def overview(self) -> Overview:
        from langlane.client.overview import Overview

        return Overview(self.deployment)

    def tasks(self) -> list[str]:
        """Those that are set up."""
        return sorted(self.deployment.policies.active_by_task())

    def for_task(self, task: str) -> Self:
        """A client of another task, on this one's connections and models. Close only this one."""
        other = copy.copy(self)
        other.deployment, other.runner = self.deployment.for_task(task), self.runner
        other.settings, other._live = other.deployment.settings, Scope(task)
        return other

    def migrate(self) -> None:
        with closing(Database(self.settings)) as database:
            ensure_schema(database, upgrade=True)

    def build_policy(
        self,
        labels: LabelSource | None = None,
        policy: str | Path | None = None,
        *,
        exact: bool = False,
        translators: Sequence[str] = (),
        translations: str | Path | None = None,
        top: int | str | None = None,
    ) -> Policy:
        """Freeze a policy without storing it. With no arguments, this is the active one."""
        from langlane.client.freezing import PolicyRequest, resolve_policy

        request = PolicyRequest(labels, policy, exact, tuple(translators), translations, top)
        return resolve_policy(self.deployment, request)

    def own_labels(self, policy: str) -> tuple[Label, ...]:
        """Those of a stored policy or a policy file. A preset has none."""
        from langlane.client.freezing import named_policy

        return named_policy(self.deployment, policy).labels

    def active_policy(self) -> Policy | None:
        return self.deployment.policies.active_if_set_up(self.settings.task)

    def serving_policy(self) -> Policy:
        """The active one, or an error that says how to set the task up."""
        return self.deployment.policies.active(self.settings.task)

    def stored_policies(self) -> list[StoredPolicy]:
        return self.deployment.policies.of_task(self.settings.task)

    def stored_policy(self, id_: str) -> Policy:
        if (found := self.deployment.policies.find(storable(id_), self.settings.task)) is None:
            raise NotFoundError(f"The task {self.settings.task} has no policy with that id.")
        return found

    def init(
        self,
        labels: LabelSource | None = None,
        policy: Policy | str | Path | None = None,
        **options: Any,
    ) -> Policy:
        """Freeze a policy and make it the task's active one. `options` are `build_policy`'s."""
        frozen = self._policy(labels, policy, options)
        self.lifecycle().install(frozen)
        return frozen

    def lifecycle(self, by: str | None = None) -> Lifecycle:
        """Proposals, trials, freezing and activation. The log names `by`, or else the user."""
        return Lifecycle(self.deployment, _actor(by))

    def revise_policy(
        self,
        labels: LabelSource | None = None,
        renames: Mapping[str, str] | None = None,
        lanes: Mapping[str, str] | None = None,
    ) -> Policy:
        """The active policy with other labels or lanes. It is not stored."""
        from langlane.client.freezing import revise

        return revise(self.serving_policy(), labels, renames or {}, lanes or {})

    def export_policy(self, policy: Policy) -> str:
        """JSON with one value a line, under the id that an import checks."""
        content = {"id": policy.id} | policy.model_dump(mode="json")
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def classify(
        self,
        messages: MessageSource,
        labels: LabelSource | None = None,
        policy: Policy | str | Path | None = None,
        **options: Any,
    ) -> list[Result]:
        """One result for each message, in order. `options` are `build_policy`'s."""
        return list(self.classify_streaming(messages, self._policy(labels, policy, options)))

    def classify_streaming(
        self, messages: MessageSource, policy: Policy, on_progress: ProgressListener | None = None
    ) -> Iterator[Result]:
        """`classify` in flat memory: the work is done on return, and results are read lazily."""
        from langlane.client.classify import classify

        rows = GivenRows(messages, reread=True)
        return classify(self.deployment, self.runner, rows, policy, on_progress)

    def enqueue(self, messages: MessageSource, *, update: bool = False) -> Receipt:
        """Commit messages for the workers. Once this returns, none of the accepted is lost.

        A known id with another text is rejected or, with `update`, replaces that text.
        """
        source, deployment = GivenRows(messages), self.deployment
        self.serving_policy()
        source.announce(self.settings.cache)
        receipt = submit(
            deployment,
            deployment.wake,
            self._live,
            source.keyed(),
            keep_ids=source.file is None,
            updates=update,
        )
        receipt.columns = source.file.columns if source.file else None
        return receipt

    def results(self, ids: Iterable[str] | None = None) -> Iterator[Result]:
        """The results of enqueued messages, or of those among `ids`. Pending ones are left out."""
        database = self.deployment.database
        if ids is None:
            yield from all_results(database, self._live)
            return
        for keys in chunks([ids] if isinstance(ids, str) else map(str, ids)):
            stored = results_by_key(database, self._live, keys)
            yield from (stored[key].result for key in keys if key in stored)

    def results_after(self, cursor: int, limit: int) -> Page:
        """Every revision, in the order of commits. An empty page means that none is left."""
        while True:
            page = results_after(self.deployment.database, self.settings.task, cursor, limit)
            if page.results or page.cursor <= cursor:
                return page
            cursor = page.cursor

    def feedback(
        self,
        labels: FeedbackSource,
        *,
        complete: bool = False,
        audit: bool = False,
        by: str | None = None,
        id_column: str | None = None,
        label_column: str | None = None,
    ) -> FeedbackReceipt:
        """Record true labels: a file, a mapping from id to label, or rows with `id` and `label`.

        They are evidence only if `complete` declares a source that labels every message without
        seeing its result, or if `audit` says that they answer `audits`.
        """
        if complete and audit:
            raise InputError("Labels come from a complete source or from audits, not from both.")
        origin = LabelOrigin.AUDIT if audit else LabelOrigin.CORRECTION
        rows = read_feedback(labels, id_column, label_column)
        return record_feedback(
            self.deployment, rows, LabelOrigin.COMPLETE if complete else origin, _actor(by)
        )

    def audits(
        self,
        limit: int = 50,
        languages: Iterable[str] = (),
        *,
        agreements: bool = False,
        by: str | None = None,
    ) -> list[ReviewItem]:
        """Messages for `by` to label blind, which no other reviewer gets for an hour."""
        return ask(
            self.deployment,
            hand_out,
            reviewer=_actor(by),
            limit=limit,
            languages=languages,
            agreements=agreements,
        )

    def unsure(
        self, limit: int = 50, languages: Iterable[str] = (), *, by: str | None = None
    ) -> list[ReviewItem]:
        """As `audits`, for results that are marked `needs_review`. Their labels are corrections."""
        return ask(
            self.deployment, hand_out_unsure, reviewer=_actor(by), limit=limit, languages=languages
        )

    def learn(
        self,
        file: str | Path | None = None,
        *,
        columns: Columns | None = None,
        refit: bool = False,
        by: str | None = None,
        display: ProgressDisplay = no_display,
        **options: float | bool | None,
    ) -> LearningReport:
        """Train the learned lane on a labelled file, earlier files and feedback, and propose it.

        `options` are `target_precision`, `min_probability` and `cascade`. One that is not given
        stays as in the last run, and None turns a limit off.
        """
        from langlane.datasets.request import DatasetRequest
        from langlane.learning.learn import Lesson
        from langlane.learning.teaching import LearningOptions

        try:
            given = LearningOptions.model_validate(options)
        except ValidationError as error:
            raise InputError(f"Bad option: {describe_invalid(error)}") from None
        lesson = Lesson(
            deployment=self.deployment,
            classify=self.classify_streaming,
            propose=self.lifecycle(by).propose,
            display=display,
            refit=refit,
        )
        rows = None if file is None else DatasetRequest(str(file), columns=columns or Columns())
        return lesson.run(rows, given)

    def input_columns(self) -> list[str]:
        """The names of the enqueued messages' own columns, in the order of first use."""
        return input_columns(self.deployment.database, self._live)

    def requeue(self) -> int:
        """Redo failed and fallback messages under the active policy. Returns how many."""
        self.serving_policy()
        wake = self.deployment.wake
        count, arrivals = requeue(self.deployment.database, self._live)
        wake(arrivals)
        return count

    def erase(self, ids: Iterable[str]) -> set[str]:
        """Delete these messages and all that holds their text. Returns the ids that it found."""
        return erasing.by_id(self.deployment, ids)

    def erase_older(self, age_s: float) -> int:
        return erasing.by_age(self.deployment, age_s)

    def erase_old_models(self) -> int:
        """Delete the task's learned models that do not serve. No rollback can return to them."""
        return erasing.old_models(self.deployment)

    def status(self) -> DeploymentStatus:
        from langlane.client.audit_holds import audit_holds

        status = read_status(self.deployment.database, self.settings.task)
        status.audits = audit_holds(self.deployment)
        return status

    def doctor(self) -> list[Finding]:
        from langlane.client.doctor import diagnose

        return diagnose(self.deployment)

    def metrics(self) -> bytes:
        """Of the whole deployment, as Prometheus reads them."""
        from langlane.client.metrics import render_metrics

        return render_metrics(self.deployment)

    def backup(self, file: str | Path) -> None:
        self.deployment.database.back_up(Path(file))

    def set_aside(self) -> Iterable[dict[str, Any]]:
        """The deliveries that `ingest` could not accept."""
        return read_set_aside(self.deployment.database, self.settings.task)

    def work(
        self,
        roles: Iterable[str] = ("all",),
        *,
        drain: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        """Run workers until `stop` is set or, with `drain`, until no work is left for them."""
        from langlane.workers.roles import work

        work(self.deployment, list(roles), drain, stop or threading.Event())

    def import_translations(self, path: str | Path, name: str | None = None) -> ImportReport:
        return import_translations(self.deployment.database, Path(path), name)

    def _policy(
        self,
        labels: LabelSource | None,
        policy: Policy | str | Path | None,
        options: dict[str, Any],
    ) -> Policy:
        if not isinstance(policy, Policy):
            return self.build_policy(labels, policy, **options)
        if labels is not None or options:
            raise TypeError("A frozen Policy has its own labels and options.")
        return policy


def _actor(name: str | None) -> str:
    try:
        return storable(name or getpass.getuser())
    # A container's user may have no name.
    except KeyError, OSError:
        return "unknown"
