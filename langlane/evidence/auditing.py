"""Draws the audit sample before any outcome is known, and opens the trials that it feeds."""

import time
from collections import Counter
from collections.abc import Sequence

from langlane.evidence.opening import open_trial
from langlane.lanes.table import LANES
from langlane.lanes.ways import first_queue, way_id
from langlane.languages import UNDETERMINED
from langlane.messages import Lane
from langlane.settings import Settings
from langlane.statistics.sampling import audit_rates, draw_and_rank, text_key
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


class Auditor:
    def __init__(self, database: Database, policies: PolicyStore, settings: Settings) -> None:
        self._database = database
        self._policies = policies
        self._settings = settings
        self._traffic: dict[str, tuple[float, Counter[str]]] = {}

    def sample(
        self, serving: Serving, jobs: Sequence[Job], languages: Sequence[str]
    ) -> dict[int, Audit]:
        """By job. A message that is redone has been seen before, and is never drawn."""
        rates = self._rates(serving, Counter(languages), jobs)
        drawn = []
        for job, language in zip(jobs, languages, strict=True):
            if rates.get(language) and job.entry.revision == 1:
                draw, rank = draw_and_rank(serving.audit_key, job.entry.message_id)
                if draw < rates[language]:
                    drawn.append((job, language, draw, rank))
        if not drawn:
            return {}
        shadows = self._shadows(serving, Counter(language for _, language, *_ in drawn))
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

    def _rates(
        self, serving: Serving, arrived: Counter[str], jobs: Sequence[Job]
    ) -> dict[str, float]:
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
        eligible = {
            code: count
            for code, count in recent.items()
            if code != UNDETERMINED
            and (count >= MIN_MESSAGES_A_DAY or code in serving.policy.detection.languages)
        }
        rates = audit_rates(eligible, settings.audit_budget)
        rates = {code: rates[code] for code in arrived if code in rates}
        if calls := {job.batch.call for job in jobs if job.batch.priority is Priority.BULK}:
            with self._database.write() as connection:
                for call in sorted(calls):
                    audits.note_rates(connection, serving.task, call, rates)
        return rates

    def _shadows(self, serving: Serving, drawn: Counter[str]) -> dict[str, dict[int, Shadow]]:
        with self._database.read() as connection:
            running = trials.open_trials(connection, serving.task)
        if self._missing(serving, drawn, running):
            with self._database.write() as connection:
                trials.hold_evidence(connection, serving.task)
                if self._policies.serving(serving.task, connection).policy.id == serving.policy.id:
                    running = trials.open_trials(connection, serving.task)
                    for language, challenger in self._missing(serving, drawn, running):
                        open_trial(connection, self._settings, serving, language, challenger)
                    running = trials.open_trials(connection, serving.task)
        shadows: dict[str, dict[int, Shadow]] = {language: {} for language in drawn}
        for trial in running:
            language, lane = trial.language, trial.challenger_lane
            if language in drawn and trial.serving_way == way_id(serving.policy, language):
                route = Route(policy_id=trial.challenger_policy, language=language, lane=lane)
                shadows[language][trial.id] = Shadow(
                    first_queue(serving.policy, language, lane), route
                )
        return shadows

    def _missing(
        self, serving: Serving, drawn: Counter[str], running: Sequence[Trial]
    ) -> list[tuple[str, Challenger]]:
        """Common languages first, since an undeclared one gets less budget the later it comes."""
        tried = {trial.challenger_way for trial in running}
        return [
            (language, challenger)
            for language, _ in drawn.most_common()
            for way, challenger in self._challengers(serving, language).items()
            if way not in tried
        ]

    def _challengers(self, serving: Serving, language: str) -> dict[str, Challenger]:
        """The lanes of the settings, the direct one, and the one that the last switch replaced."""
        policy, replaced = serving.policy, serving.replaced
        wanted = [Challenger(lane, policy) for lane in (Lane.DIRECT, *self._settings.challengers)]
        if replaced is not None and policy.can_adopt(replaced):
            wanted.append(Challenger(replaced.lane_for(language), replaced))
        by_way = {
            way_id(its_policy, language, lane): Challenger(lane, its_policy)
            for lane, its_policy, _ in reversed(wanted)
            if LANES[lane].can_run(its_policy, language)
        }
        by_way.pop(way_id(policy, language), None)
        return by_way
