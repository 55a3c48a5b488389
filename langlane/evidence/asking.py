"""Hands out messages for a person to label."""

from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from langlane.deployment import Deployment
from langlane.languages import UNDETERMINED, parse_language
from langlane.storage.evidence.review import ReviewItem, ReviewRequest
from langlane.storage.evidence.trials import hold_evidence


def ask(
    deployment: Deployment,
    hand_out: Callable[[Connection, str, ReviewRequest], list[ReviewItem]],
    *,
    reviewer: str,
    limit: int,
    languages: Iterable[str],
    agreements: bool = False,
) -> list[ReviewItem]:
    task = deployment.settings.task
    codes = [parse_language(spelling) or UNDETERMINED for spelling in languages]
    request = ReviewRequest(reviewer=reviewer, limit=limit, languages=codes, agreements=agreements)
    deployment.policies.active(task)
    with deployment.database.write() as connection:
        hold_evidence(connection, task)
        return hand_out(connection, task, request)
