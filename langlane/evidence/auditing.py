"""Draws the audit sample before any outcome is known, and opens the trials that it feeds."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from langlane.evidence.challengers import challengers
from langlane.evidence.holding import Holder
from langlane.evidence.opening import open_trial
from langlane.lanes.ways import first_queue, way_id
from langlane.languages import UNDETERMINED
from langlane.policies.policy import Policy
from langlane.settings import Settings
from langlane.statistics.sampling import AuditPlan, audit_rates, draw_and_rank, text_key
from langlane.storage.database import Database
from langlane.storage.evidence import audits, trials
from langlane.storage.evidence.audits import Audit, Shadow
from langlane.storage.evidence.trials import Challenger, Trial
from langlane.storage.metrics import traffic
from langlane.storage.policies.store import PolicyStore, Serving
from langlane.storage.queue.batches import Priority, Route
from langlane.storage.queue.claims import Job

# A language that was seen less often may be a slip of the detector, and not worth a translator.
MIN_MESSAGES_A_DAY = 20
TRAFFIC_MEMORY_S = 10.0
HOLDS_MEMORY_S = 5.0


def eligible_traffic(policy: Policy, last_day: Mapping[str, int]) -> dict[str, int]:
    """That of the languages which share the audit budget."""
    return {
        code: count
        for code, count in last_day.items()
        if code != UNDETERMINED
        and (count >= MIN_MESSAGES_A_DAY or code in policy.detection.languages)
    }


@dataclass
class _KnownHolds:
    policy_id: str
    read_at: float
    languages: set[str] = field(default_factory=set)
    ways: set[str] = field(default_factory=set)


class Auditor:
    def __init__(self, database: Database, policies: PolicyStore, settings: Settings) -> None:
        self._database = database
        self._policies = policies
        self._settings = settings
        self._traffic: dict[str, tuple[float, Counter[str]]] = {}
        self._plan = AuditPlan(
            rate=settings.audit_rate,
            budget=settings.audit_budget,
            challengers=settings.challengers,
            names_challengers="challengers" in settings.model_fields_set,
        )
        self._holder = Holder(policies, settings)
        self._holds: dict[str, _KnownHolds] = {}

    def sample(
        self, serving: Serving, jobs: Sequence[Job], languages: Sequence[str]
    ) -> dict[int, Audit]:
        """By job. A message that is redone has been seen before, and is never drawn."""
        if serving.audit_plan != self._plan:
            self._policies.note_audit_plan(serving.task, self._plan)
        rates = self._rates(serving, Counter(languages))
        drawn = []
        for job, language in zip(jobs, languages, strict=True):
            if rates.get(language) and job.entry.revision == 1:
                draw, rank = draw_and_rank(serving.audit_key, job.entry.message_id)
                if draw < rates[language]:
                    drawn.append((job, language, draw, rank))
        counts, held = Counter(language for _, language, *_ in drawn), frozenset[str]()
        if self._plan.rate is None:
            held = self._held_ways(serving, counts)
            self._note_rates(serving.task, jobs, rates | dict.fromkeys(held, 0.0))
        if not drawn:
            return {}
        shadows = self._shadows(serving, counts, held)
        return {
            job.id: Audit(
                draw=draw,
                rank=rank,
                text_key=text_key(serving.audit_key, job.text),
                shadows=shadows[language],
            )
            for job, language, draw, rank in drawn
            if shadows[language]
        }

    def _rates(self, serving: Serving, arrived: Counter[str]) -> dict[str, float]:
        settings = self._settings
        if settings.audit_rate is not None:
            return {code: settings.audit_rate for code in arrived if code != UNDETERMINED}
        read_at, recent = self._traffic.get(serving.task, (-TRAFFIC_MEMORY_S, Counter()))
        if time.monotonic() > read_at + TRAFFIC_MEMORY_S:
            with self._database.read() as connection:
                recent = Counter(traffic.traffic(connection, serving.task, traffic.DAY_S))
            read_at = time.monotonic()
        recent = recent + arrived
        self._traffic[serving.task] = (read_at, recent)
        rates = audit_rates(eligible_traffic(serving.policy, recent), settings.audit_budget)
        return {code: rates[code] for code in arrived if code in rates}

    def _note_rates(self, task: str, jobs: Sequence[Job], rates: Mapping[str, float]) -> None:
        if calls := {job.batch.call for job in jobs if job.batch.priority is Priority.BULK}:
            with self._database.write() as connection:
                for call in sorted(calls):
                    audits.note_rates(connection, task, call, rates)

    def _held_ways(self, serving: Serving, languages: Collection[str]) -> frozenset[str]:
        """Those of `languages`, and perhaps of others."""
        known, now = self._holds.get(serving.task), time.monotonic()
        if (
            not known
            or known.policy_id != serving.policy.id
            or now > known.read_at + HOLDS_MEMORY_S
        ):
            known = self._holds[serving.task] = _KnownHolds(serving.policy.id, now)
        if new := set(languages) - known.languages:
            with self._database.read() as connection:
                known.ways.update(self._holder.holds(connection, serving, self._plan, new))
            known.languages.update(new)
        return frozenset(known.ways)

    def _shadows(
        self, serving: Serving, drawn: Counter[str], held: frozenset[str]
    ) -> dict[str, dict[int, Shadow]]:
        with self._database.read() as connection:
            running = trials.open_trials(connection, serving.task)
        if self._untried(serving, drawn, running, held):
            with self._database.write() as connection:
                trials.hold_evidence(connection, serving.task)
                if self._policies.serving(serving.task, connection).policy.id == serving.policy.id:
                    running = trials.open_trials(connection, serving.task)
                    for language, challenger in self._untried(serving, drawn, running, held):
                        open_trial(connection, self._settings, serving, language, challenger)
                    running = trials.open_trials(connection, serving.task)
        shadows: dict[str, dict[int, Shadow]] = {language: {} for language in drawn}
        for trial in running:
            language, lane = trial.language, trial.challenger_lane
            if language not in drawn or trial.challenger_way in held:
                continue
            if trial.serving_way == way_id(serving.policy, language):
                route = Route(policy_id=trial.challenger_policy, language=language, lane=lane)
                shadows[language][trial.id] = Shadow(
                    first_queue(serving.policy, language, lane), route
                )
        return shadows

    def _untried(
        self, serving: Serving, drawn: Counter[str], running: Sequence[Trial], held: frozenset[str]
    ) -> list[tuple[str, Challenger]]:
        """Common languages first, since an undeclared one gets less budget the later it comes."""
        left_out = held.union(trial.challenger_way for trial in running)
        return [
            (language, challenger)
            for language, _ in drawn.most_common()
            for way, challenger in challengers(serving, self._plan, language).items()
            if way not in left_out
        ]
