"""Which challengers default audits leave out for now: those whose models would have to be
downloaded, and those whose disagreements nobody answers.

A hold depends on models and on earlier calls' pairs, never on the message that is being routed. So
it only leaves a stretch out of a trial, and the next pair is as fair a draw as before.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from langlane.evidence.challengers import challengers, download_for, model_key
from langlane.inference import presence
from langlane.inference.presence import Downloadable
from langlane.lanes.table import LANES
from langlane.messages import Lane, Queue
from langlane.settings import Settings
from langlane.statistics.sampling import AuditPlan
from langlane.storage.evidence import feedback, review, trials
from langlane.storage.evidence.trials import Challenger, Trial
from langlane.storage.policies.store import PolicyStore, Serving
from langlane.storage.queue import workers

# A challenger that clearly gains crosses within some 20 to 70 labels. A pile of this size lets a
# reviewer settle such a trial in one sitting, and a larger one would only grow old.
PAUSING_PILE = 100


@dataclass
class Hold:
    language: str
    lane: Lane
    lacking: list[Downloadable] = field(default_factory=list)
    unserved: list[Queue] = field(default_factory=list)
    # By trial, the disagreements that wait.
    piles: dict[int, int] = field(default_factory=dict)


class Holder:
    def __init__(self, policies: PolicyStore, settings: Settings) -> None:
        self._policies = policies
        self._settings = settings

    def holds(
        self, connection: Connection, serving: Serving, plan: AuditPlan, languages: Collection[str]
    ) -> dict[str, Hold]:
        """By the challenger's way."""
        running = trials.of_languages(connection, serving.task, languages)
        piles = _full_piles(connection, serving.task, running)
        reports = workers.reported_models(connection)
        tried: dict[str, tuple[str, Challenger]] = {
            way: (language, challenger)
            for language in languages
            for way, challenger in challengers(serving, plan, language).items()
        }
        trial_ids = defaultdict(list)
        for trial in running:
            policy = self._policies.get(trial.challenger_policy)
            tried[trial.challenger_way] = trial.language, Challenger(trial.challenger_lane, policy)
            trial_ids[trial.challenger_way].append(trial.id)
        found = {}
        for way, (language, challenger) in tried.items():
            hold = self._for_models(language, challenger, reports)
            # After an alarm a way has several trials, which share each shadow run.
            if all(id_ in piles for id_ in trial_ids[way]):
                hold.piles = {id_: piles[id_] for id_ in trial_ids[way]}
            if hold.lacking or hold.unserved or hold.piles:
                found[way] = hold
        return found

    def _for_models(self, language: str, challenger: Challenger, reports: workers.Reports) -> Hold:
        hold = Hold(language, challenger.lane)
        for queue in LANES[challenger.lane].path(language):
            if (spec := download_for(challenger.policy, queue.name, language)) is None:
                continue
            is_there = reports.get((queue.name, model_key(spec)))
            # Without Redis there is one machine, whose workers may run later.
            if is_there is None and self._settings.broker_url is None:
                is_there = presence.stamp_of(spec, self._settings.cache) is not None
            if is_there is None:
                hold.unserved.append(queue.name)
            elif not is_there:
                hold.lacking.append(spec)
        return hold


def _full_piles(connection: Connection, task: str, running: Sequence[Trial]) -> dict[int, int]:
    long_enough = [trial.id for trial in running if trial.compared >= PAUSING_PILE]
    # Such a source needs no reviewer, and answers all that waits with its next delivery.
    if not long_enough or feedback.has_complete_source(connection, task, review.REVIEW_WINDOW_S):
        return {}
    waiting = review.count_unanswered(connection, long_enough)
    return {id_: count for id_, count in waiting.items() if count >= PAUSING_PILE}
