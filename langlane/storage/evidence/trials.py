"""Opens, lists and closes trials. Each function needs `hold_evidence`, unless it only reads."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, union, update

from langlane.lanes.ways import way_id
from langlane.messages import Lane
from langlane.policies.policy import Policy
from langlane.statistics import budget
from langlane.statistics.progress import Counts, Progress, Rule
from langlane.storage.database import Now, hold_lock
from langlane.storage.schema.evidence_tables import error_budgets, sampled_texts, trials
from langlane.storage.schema.tables import tasks


def hold_evidence(connection: Connection, task: str) -> None:
    """Be the only one who changes the task's labels, trials, proposals or active policy."""
    hold_lock(connection, f"evidence of {task}")


class Challenger(NamedTuple):
    """A lane, and the policy whose models it runs."""

    lane: Lane
    policy: Policy
    training_labels: int = 0


@dataclass
class Trial:
    """A row of `trials`."""

    id: int
    task: str
    language: str
    serving_lane: Lane
    serving_way: str
    challenger_lane: Lane
    challenger_way: str
    challenger_policy: str
    training_labels: int
    threshold: float
    delta: float
    opened_at: float
    closed_at: float | None
    compared: int
    counted: int
    complete_until: int
    changed_from: int | None
    progress: Progress
    crossed_at: int | None
    crossing_counts: Counts | None
    alarmed_at: float | None
    last_asked_at: float
    weighed_at: int

    @property
    def rule(self) -> Rule:
        return Rule(self.threshold, self.delta)

    @property
    def log_e(self) -> float:
        return float(self.rule.log_e(*self.progress.counts.wins_losses_ties))

    def save(self, connection: Connection) -> None:
        connection.execute(update(trials).where(trials.c.id == self.id), asdict(self))


def read_progress(stored: Sequence[Any] | None) -> Progress:
    return Progress(Counts(*stored[0]), tuple(stored[1])) if stored else Progress()


def open_trials(connection: Connection, task: str, *conditions: Any) -> list[Trial]:
    return _read(connection, trials.c.task == task, trials.c.closed_at.is_(None), *conditions)


def of_languages(connection: Connection, task: str, languages: Collection[str]) -> list[Trial]:
    """The open ones."""
    return open_trials(connection, task, trials.c.language.in_(languages))


def tried_policies(connection: Connection) -> list[str]:
    """Of all tasks, the ids of those whose lanes are challengers, or may be made ones."""
    query = union(
        select(tasks.c.active_policy),
        select(tasks.c.replaced_policy).where(tasks.c.replaced_policy.is_not(None)),
        select(trials.c.challenger_policy).where(trials.c.closed_at.is_(None)),
    )
    return list(connection.scalars(query))


def with_ids(connection: Connection, ids: Collection[int]) -> list[Trial]:
    """Open or closed."""
    return _read(connection, trials.c.id.in_(ids))


def last_judged_on_rows(connection: Connection, task: str, language: str) -> float:
    """When `learn` last ran a trial of the language. Those are stored closed."""
    query = select(func.max(trials.c.opened_at)).filter_by(task=task, language=language)
    return connection.scalar(query.where(trials.c.closed_at == trials.c.opened_at)) or 0.0


def _read(connection: Connection, *conditions: Any) -> list[Trial]:
    query = select(trials).where(*conditions)
    found = [Trial(**row._asdict()) for row in connection.execute(query.order_by(trials.c.id))]
    for trial in found:
        trial.serving_lane, trial.challenger_lane = map(
            Lane, (trial.serving_lane, trial.challenger_lane)
        )
        trial.progress = read_progress(trial.progress)
        trial.crossing_counts = trial.crossing_counts and Counts(*trial.crossing_counts)
    return found


def spend_budget(
    connection: Connection, task: str, language: str, alpha: float, declared: Sequence[str]
) -> float:
    """A new trial's threshold. `alpha` and `declared` count only for a task's first trial."""
    own = error_budgets.c.task == task
    rows = connection.execute(select(*error_budgets.c["language", "share", "uses"]).where(own))
    accounts = {code: budget.Account(share, uses) for code, share, uses in rows}
    accounts = accounts or budget.open_accounts(alpha, declared)
    threshold = budget.next_threshold(accounts, language)
    connection.execute(delete(error_budgets).where(own))
    connection.execute(
        insert(error_budgets).values(task=task),
        [{"language": code, **asdict(account)} for code, account in accounts.items()],
    )
    return threshold


def add_trial(
    connection: Connection,
    task: str,
    language: str,
    serving: Policy,
    challenger: Challenger,
    rule: Rule,
    *,
    is_over: bool = False,
) -> None:
    zeros = ("compared", "counted", "complete_until", "last_asked_at", "weighed_at")
    connection.execute(
        insert(trials).values(
            task=task,
            language=language,
            serving_lane=serving.lane_for(language),
            serving_way=way_id(serving, language),
            challenger_lane=challenger.lane,
            challenger_way=way_id(challenger.policy, language, challenger.lane),
            challenger_policy=challenger.policy.id,
            training_labels=challenger.training_labels,
            opened_at=Now(),
            closed_at=Now() if is_over else None,
            **asdict(rule),
            **dict.fromkeys(zeros, 0),
        )
    )


def training_labels(connection: Connection, task: str, serving: Policy) -> dict[str, int]:
    """By language, the most labels that a model under trial or in service was trained on."""
    tried = select(*trials.c["language", "challenger_way", "closed_at", "training_labels"])
    query = tried.filter_by(task=task, challenger_lane=Lane.LEARNED).order_by(
        trials.c.training_labels
    )
    return {
        language: count
        for language, way, closed_at, count in connection.execute(query)
        if closed_at is None or way == way_id(serving, language)
    }


def close(connection: Connection, closing: Sequence[Trial]) -> None:
    ids = [trial.id for trial in closing]
    connection.execute(update(trials).where(trials.c.id.in_(ids)).values(closed_at=Now()))


def forget_texts_of_closed(connection: Connection) -> None:
    # Not at once, since a router may still be counting there.
    closed = select(trials.c.id).where(trials.c.closed_at < Now() - 3600)
    connection.execute(delete(sampled_texts).where(sampled_texts.c.trial_id.in_(closed)))
