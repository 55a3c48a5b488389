"""Opens a trial, and pays for it from the task's error budget. It needs `hold_evidence`."""

from collections.abc import Sequence

from sqlalchemy import Connection

from langlane.messages import Lane
from langlane.settings import Settings
from langlane.statistics.case import added_compute_s
from langlane.statistics.progress import Rule
from langlane.storage.evidence import trials
from langlane.storage.evidence.trials import Challenger
from langlane.storage.metrics import traffic
from langlane.storage.policies.store import Serving


def required_gain(
    connection: Connection, settings: Settings, task: str, language: str, lanes: tuple[Lane, Lane]
) -> float:
    """The margin, and the price of the second lane's extra compute where that was measured."""
    extra_s = added_compute_s(traffic.costs(connection, task), language, *lanes)
    price = 0.0 if extra_s is None else settings.compute_price * extra_s
    return max(-0.5, min(0.5, settings.margin + price))


def open_trial(
    connection: Connection,
    settings: Settings,
    serving: Serving,
    language: str,
    challenger: Challenger,
    *,
    with_rows_of: Sequence[str] = (),
) -> Rule:
    """A trial on labelled rows names all their languages, and is stored as over."""
    task, policy = serving.task, serving.policy
    declared = policy.detection.languages or with_rows_of
    lanes = (policy.lane_for(language), challenger.lane)
    rule = Rule(
        threshold=trials.spend_budget(connection, task, language, settings.alpha, declared),
        delta=required_gain(connection, settings, task, language, lanes),
    )
    trials.add_trial(
        connection, task, language, policy, challenger, rule, is_over=bool(with_rows_of)
    )
    return rule
