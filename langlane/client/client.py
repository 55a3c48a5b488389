"""The one entry point behind Python, the command line and the workers."""

import copy
import getpass
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from langlane.admission.submission import MessageSource, Receipt, Source, submit
from langlane.client.imports import ImportReport, import_translations
from langlane.client.lifecycle import Lifecycle
from langlane.deployment import Deployment
from langlane.errors import ErasureError, InputError
from langlane.evidence.labels import FeedbackReceipt, record_feedback
from langlane.intake.feedback_file import FeedbackSource, read_feedback
from langlane.languages import UNDETERMINED, parse_language
from langlane.messages import Result, storable
from langlane.migrations import ensure_schema
from langlane.policies.labels import Label
from langlane.policies.policy import Policy
from langlane.queues.channels import wake
from langlane.settings import load_settings
from langlane.storage.database import Database, chunks
from langlane.storage.evidence.feedback import LabelOrigin
from langlane.storage.evidence.review import ReviewItem, ReviewRequest, hand_out, hand_out_unsure
from langlane.storage.evidence.trials import hold_evidence
from langlane.storage.messages.admission import Scope, requeue
from langlane.storage.messages.erasing import erase_ids, erase_older
from langlane.storage.messages.results import all_results, input_columns, results_by_key
from langlane.storage.metrics.status import DeploymentStatus, read_status
from langlane.storage.policies.old_models import erase_old_models

if TYPE_CHECKING:
    from langlane.client.freezing import LabelSource
    from langlane.client.runs import ProgressListener, Runner

SCRUB_PATIENCE_S = 5.0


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
    def runner(self) -> "Runner":
        from langlane.client.runs import Runner

        return Runner(self.deployment)

    def close(self) -> None:
        if "runner" in vars(self):
            self.runner.close()
        self.deployment.close()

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
        labels: "LabelSource | None" = None,
        policy: str | Path | None = None,
        *,
        exact: bool = False,
        translators: Sequence[str] = (),
        translations: str | Path | None = None,
    ) -> Policy:
        """Freeze a policy without storing it. With no arguments, this is the active one."""
        from langlane.client.freezing import PolicyRequest, resolve_policy

        request = PolicyRequest(labels, policy, exact, tuple(translators), translations)
        return resolve_policy(self.deployment, request)

    def own_labels(self, policy: str) -> tuple[Label, ...]:
        """Those of a stored policy or a policy file. A preset has none."""
        from langlane.client.freezing import named_policy

        return named_policy(self.deployment, policy).labels

    def active_policy(self) -> Policy | None:
        return self.deployment.policies.active_by_task().get(self.settings.task)

    def init(
        self,
        labels: "LabelSource | None" = None,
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
        labels: "LabelSource | None" = None,
        renames: Mapping[str, str] | None = None,
        lanes: Mapping[str, str] | None = None,
    ) -> Policy:
        """The active policy with other labels or lanes. It is not stored."""
        from langlane.client.freezing import revise

        return revise(
            self.deployment.policies.active(self.settings.task), labels, renames or {}, lanes or {}
        )

    def export_policy(self, policy: Policy) -> str:
        """JSON with one value a line, under the id that an import checks."""
        content = {"id": policy.id} | policy.model_dump(mode="json")
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"

    def classify(
        self,
        messages: MessageSource,
        labels: "LabelSource | None" = None,
        policy: Policy | str | Path | None = None,
        **options: Any,
    ) -> list[Result]:
        """One result for each message, in order. `options` are `build_policy`'s."""
        source = Source(messages, reread=True)
        return list(self.classify_streaming(source, self._policy(labels, policy, options)))

    def classify_streaming(
        self, source: Source, policy: Policy, on_progress: "ProgressListener | None" = None
    ) -> Iterator[Result]:
        """`classify` in flat memory: the work is done on return, and results are read lazily."""
        from langlane.client.classify import classify

        return classify(self.deployment, self.runner, source, policy, on_progress)

    def enqueue(self, messages: MessageSource, *, update: bool = False) -> Receipt:
        """Commit messages for the workers. Once this returns, none of the accepted is lost.

        A known id with another text is rejected or, with `update`, replaces that text.
        """
        source, deployment = Source(messages), self.deployment
        deployment.policies.active(self.settings.task)
        source.announce(self.settings.cache)
        receipt = submit(
            deployment,
            deployment.broker,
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
        return self._hand_out(hand_out, limit, languages, by, agreements)

    def unsure(
        self, limit: int = 50, languages: Iterable[str] = (), *, by: str | None = None
    ) -> list[ReviewItem]:
        """As `audits`, for results that are marked `needs_review`. Their labels are corrections."""
        return self._hand_out(hand_out_unsure, limit, languages, by)

    def _hand_out(
        self,
        source: Callable[..., list[ReviewItem]],
        limit: int,
        languages: Iterable[str],
        by: str | None,
        agreements: bool = False,
    ) -> list[ReviewItem]:
        codes = [parse_language(spelling) or UNDETERMINED for spelling in languages]
        self.deployment.policies.active(self.settings.task)
        with self.deployment.database.write() as connection:
            hold_evidence(connection, self.settings.task)
            return source(
                connection, self.settings.task, ReviewRequest(_actor(by), limit, codes, agreements)
            )

    def input_columns(self) -> list[str]:
        """The names of the enqueued messages' own columns, in the order of first use."""
        return input_columns(self.deployment.database, self._live)

    def requeue(self) -> int:
        """Redo failed and fallback messages under the active policy. Returns how many."""
        self.deployment.policies.active(self.settings.task)
        broker = self.deployment.broker
        count, arrivals = requeue(self.deployment.database, self._live)
        wake(broker, arrivals)
        return count

    def erase(self, ids: Iterable[str]) -> set[str]:
        """Delete these messages and all that holds their text. Returns the ids that it found."""
        written = [ids] if isinstance(ids, str) else ids
        keys = [storable(str(id_)).strip() for id_ in written]
        found = erase_ids(self.deployment.database, self.settings.task, keys)
        self._scrub()
        return found

    def erase_older(self, age_s: float) -> int:
        count = erase_older(self.deployment.database, self.settings.task, age_s)
        self._scrub()
        return count

    def erase_old_models(self) -> int:
        """Delete the task's learned models that do not serve. No rollback can return to them."""
        deployment = self.deployment
        count = erase_old_models(deployment.database, deployment.policies, self.settings.task)
        self._scrub()
        return count

    def _scrub(self) -> None:
        # Also where nothing was found, since this may be the second try.
        database = self.deployment.database
        if not database.scrub(SCRUB_PATIENCE_S):
            raise ErasureError(
                f"The erased text has left the tables, but is still in the files of {database.name}"
                ", because another program is reading them. Close it, and erase again."
            )

    def status(self) -> DeploymentStatus:
        return read_status(self.deployment.database, self.settings.task)

    def work(
        self,
        roles: Iterable[str] = ("all",),
        *,
        drain: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        """Run workers until `stop` is set or, with `drain`, until no work is left for them."""
        from langlane.workers.roles import work

        work(self.deployment, roles, drain, stop or threading.Event())

    def import_translations(self, path: str | Path, name: str | None = None) -> ImportReport:
        return import_translations(self.deployment.database, Path(path), name)

    def _policy(
        self,
        labels: "LabelSource | None",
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
    except (KeyError, OSError):
        return "unknown"
