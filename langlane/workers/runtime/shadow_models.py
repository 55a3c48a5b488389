"""Stands between a queue's shadow runs and its models.

A shadow run downloads only where the router was given an `audit_rate`. Whatever takes long, be it a
download, a conversion or a check, gets a thread of its own, so that live messages do not wait.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from langlane.deployment import Deployment
from langlane.errors import ConfigError, LanglaneError
from langlane.evidence.challengers import download_for, model_key
from langlane.inference import presence
from langlane.inference.presence import Downloadable, Stamp
from langlane.languages import ENGLISH
from langlane.next_steps import command
from langlane.policies.models import EncoderSpec
from langlane.policies.policy import Policy
from langlane.storage.evidence import trials
from langlane.storage.queue import workers
from langlane.storage.queue.claims import Job, Outcome, Retry
from langlane.workers.stages.stage import Stage
from langlane.workers.stages.translate import TranslateStage

# A model that is loaded already is ready within this, which spares its batch a retry.
QUICK_S = 0.1
FETCH_AGAIN_S = 30.0
# Longer than a retry and another worker's sweep, or the same worker could come first for ever.
STAND_BACK_S = 3.0
_LATER = Retry(1.0, counts_as_attempt=False)


@dataclass(frozen=True)
class _Preparation:
    """How it ended. That holds until the model's files change."""

    stamp: Stamp | None
    ended_at: float
    failure: str | None


def policies_under_trial(deployment: Deployment) -> set[Policy]:
    """Those whose lanes a router may try."""
    with deployment.database.read() as connection:
        ids = trials.tried_policies(connection)
    found = set()
    for id_ in ids:
        # One that cannot be read must not stop the leases of other tasks' batches.
        with suppress(ConfigError):
            found.add(deployment.policies.get(id_))
    return found


class ShadowModels:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._deployment = stage.deployment
        self._cache_dir = stage.deployment.settings.cache
        self._lock = threading.Lock()
        self._threads: dict[Downloadable, threading.Thread] = {}
        self._ended: dict[Downloadable, _Preparation] = {}
        self._stands_back_until = 0.0

    @property
    def stands_back(self) -> bool:
        """Whether it has just left shadow runs to another worker, and should not look for more."""
        return time.monotonic() < self._stands_back_until

    def report(self, policies: Iterable[Policy]) -> dict[str, bool]:
        """Which of the queue's models this worker can run without a download."""
        specs = {
            download_for(policy, self._stage.queue, language)
            for policy in policies
            for language in (ENGLISH, *policy.translators)
        }
        return {model_key(spec): self._is_here(spec) for spec in specs if spec is not None}

    def hold_back(self, jobs: Sequence[Job]) -> dict[int, Outcome]:
        """What becomes of the shadow runs that cannot be handled now."""
        groups = defaultdict(list)
        for policy, its_jobs in self._stage.by_policy([job for job in jobs if job.is_shadow]):
            for job in its_jobs:
                if spec := download_for(policy, self._stage.queue, str(job.route.language)):
                    groups[job.batch.task, spec].append(job)
        outcomes: dict[int, Outcome] = {}
        for (task, spec), group in groups.items():
            if not self._is_ready(spec) and (needy := self._needing_a_model(group)):
                outcomes |= self._while_unready(task, spec, needy)
        return outcomes

    def _needing_a_model(self, jobs: list[Job]) -> list[Job]:
        stage = self._stage
        return stage.untranslated(jobs) if isinstance(stage, TranslateStage) else jobs

    def _while_unready(self, task: str, spec: Downloadable, jobs: list[Job]) -> dict[int, Outcome]:
        plan = self._deployment.policies.serving(task).audit_plan
        may_fetch = plan is not None and bool(plan.rate)
        if self._is_here(spec) or (may_fetch and not self._failed_lately(spec)):
            self._start_preparing(spec, may_fetch=may_fetch)
            return {} if self._is_ready(spec) else {job.id: _LATER for job in jobs}
        with self._deployment.database.read() as connection:
            reports = workers.reported_models(connection)
        if reports.get((self._stage.queue, model_key(spec))):
            # Another worker has it. If the report is this one's own, the next beat corrects it.
            self._stands_back_until = time.monotonic() + STAND_BACK_S
            return {job.id: _LATER for job in jobs}
        ended = self._preparation(spec)
        cause = (ended and ended.failure) or f"{spec.model} is not on this machine."
        if not may_fetch:
            cause += f" Run `{command(task, f'models pull {spec.model}')}`."
        return {job.id: self._stage.give_up(job, cause) for job in jobs}

    def _is_here(self, spec: Downloadable) -> bool:
        if (ended := self._preparation(spec)) is not None:
            return ended.failure is None
        return presence.stamp_of(spec, self._cache_dir) is not None

    def _failed_lately(self, spec: Downloadable) -> bool:
        ended = self._preparation(spec)
        return bool(ended and ended.failure and time.monotonic() < ended.ended_at + FETCH_AGAIN_S)

    def _is_ready(self, spec: Downloadable) -> bool:
        ended = self._preparation(spec)
        return ended is not None and ended.failure is None

    def _preparation(self, spec: Downloadable) -> _Preparation | None:
        ended = self._ended.get(spec)
        return ended if ended and ended.stamp == presence.stamp_of(spec, self._cache_dir) else None

    def _start_preparing(self, spec: Downloadable, *, may_fetch: bool) -> None:
        with self._lock:
            if spec in self._threads and self._threads[spec].is_alive():
                return
            thread = threading.Thread(target=self._prepare, args=(spec, may_fetch), daemon=True)
            self._threads[spec] = thread
            thread.start()
        thread.join(QUICK_S)

    def _prepare(self, spec: Downloadable, may_fetch: bool) -> None:
        models, failure = self._deployment.models, None
        try:
            # Loading a damaged model would download it again.
            if not (may_fetch or presence.loads_offline(spec, self._cache_dir)):
                failure = f"The files of {spec.model} are damaged or incomplete."
            elif isinstance(spec, EncoderSpec):
                models.encoder(spec)
            else:
                models.prepare_translator(spec)
        except LanglaneError as error:
            failure = str(error)
        # Without an ending, its shadow runs would wait for ever.
        except Exception as error:
            failure = f"Loading {spec.model} failed with {type(error).__name__}."
        stamp = presence.stamp_of(spec, self._cache_dir)
        self._ended[spec] = _Preparation(stamp=stamp, ended_at=time.monotonic(), failure=failure)
