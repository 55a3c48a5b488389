"""What holds a task's default audits back, and what a person can do about it."""

from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import Connection

from langlane.client.models import download_size_mb
from langlane.deployment import Deployment
from langlane.evidence.auditing import eligible_traffic
from langlane.evidence.holding import PAUSING_PILE, Hold, Holder
from langlane.next_steps import command
from langlane.statistics.holds import AuditHolds, MissingChallenger, PausedTrial
from langlane.storage.evidence import review, trials
from langlane.storage.metrics import traffic


def audit_holds(deployment: Deployment) -> AuditHolds:
    """By the router's settings and the workers' models, which need not be this process's."""
    task, policies = deployment.settings.task, deployment.policies
    if policies.active_if_set_up(task) is None:
        return AuditHolds()
    with deployment.database.read() as connection:
        serving = policies.serving(task, connection)
        plan = serving.audit_plan
        if plan is None or plan.rate is not None or not plan.budget:
            return AuditHolds()
        recent = traffic.traffic(connection, task, traffic.DAY_S)
        audited = Counter(eligible_traffic(serving.policy, recent))
        languages = [language for language, _ in audited.most_common()]
        holder = Holder(policies, deployment.settings)
        holds = holder.holds(connection, serving, plan, languages).values()
        return AuditHolds(
            paused=_paused(connection, task, holds),
            missing=_missing(task, holds, audited),
            unserved_queues=sorted({queue for hold in holds for queue in hold.unserved}),
        )


def _paused(connection: Connection, task: str, holds: Collection[Hold]) -> list[PausedTrial]:
    """Not those that have made their case, since `audits` hands out no more of theirs."""
    piles = {id_: count for hold in holds for id_, count in hold.piles.items()}
    return [
        PausedTrial(
            id=trial.id,
            language=trial.language,
            challenger=trial.challenger_lane,
            waiting=piles[trial.id],
            to_answer=piles[trial.id] - PAUSING_PILE + 1,
        )
        for trial in review.wanting_labels(connection, task, trials.with_ids(connection, piles))
    ]


def _missing(task: str, holds: Collection[Hold], audited: Counter[str]) -> list[MissingChallenger]:
    groups = defaultdict(list)
    for hold in holds:
        if hold.lacking:
            groups[hold.lane, tuple(spec.model for spec in hold.lacking)].append(hold.language)
    missing = [
        MissingChallenger(
            challenger=lane,
            languages=languages,
            models=list(models),
            download_mb=_download_mb(models),
            command=command(task, f"models pull {' '.join(models)}"),
        )
        for (lane, models), languages in groups.items()
    ]
    return sorted(missing, key=lambda each: -sum(audited[code] for code in each.languages))


def _download_mb(models: Collection[str]) -> int | None:
    sizes = [download_size_mb(model) for model in models]
    return sum(filter(None, sizes)) if all(sizes) else None
