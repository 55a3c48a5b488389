"""Erases from a task, and sees that it leaves the database's files too."""

from collections.abc import Iterable

from langlane.deployment import Deployment
from langlane.errors import ErasureError
from langlane.messages import storable
from langlane.storage.database import Database
from langlane.storage.messages import erasing
from langlane.storage.policies.old_models import erase_old_models

SCRUB_PATIENCE_S = 5.0


def by_id(deployment: Deployment, ids: Iterable[str]) -> set[str]:
    written = [ids] if isinstance(ids, str) else ids
    keys = [storable(str(id_)).strip() for id_ in written]
    found = erasing.erase_ids(deployment.database, deployment.settings.task, keys)
    _scrub(deployment.database)
    return found


def by_age(deployment: Deployment, age_s: float) -> int:
    count = erasing.erase_older(deployment.database, deployment.settings.task, age_s)
    _scrub(deployment.database)
    return count


def old_models(deployment: Deployment) -> int:
    count = erase_old_models(deployment.database, deployment.policies, deployment.settings.task)
    _scrub(deployment.database)
    return count


def _scrub(database: Database) -> None:
    # Also where nothing was found, since this may be the second try.
    if not database.scrub(SCRUB_PATIENCE_S):
        raise ErasureError(
            f"The erased text has left the tables, but is still in the files of {database.name}"
            ", because another program is reading them. Close it, and erase again."
        )
