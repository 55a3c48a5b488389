"""The database, the broker and the models, which everything in a process shares."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from langlane.inference.machine import Resources, usable_cores
from langlane.migrations import ensure_schema
from langlane.settings import Settings
from langlane.storage.database import Database
from langlane.storage.policies.learning import load_model
from langlane.storage.policies.store import PolicyStore
from langlane.storage.queue.batches import Arrival

if TYPE_CHECKING:
    from langlane.inference.loaded_models import LoadedModels
    from langlane.queues.broker import Broker

Wake = Callable[[Sequence[Arrival]], None]


class Deployment:
    """Each part is opened on first use, so that a command pays only for what it touches."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.resources = Resources(
            settings.cache, settings.threads or usable_cores(), settings.device
        )
        self.local_pools: list[Wake] = []

    @cached_property
    def database(self) -> Database:
        database = Database(self.settings)
        ensure_schema(database)
        return database

    @cached_property
    def policies(self) -> PolicyStore:
        return PolicyStore(self.database)

    @cached_property
    def models(self) -> LoadedModels:
        from langlane.inference.loaded_models import LoadedModels

        return LoadedModels(self.resources, self.settings.loaded_translators, self._read_learned)

    def _read_learned(self, model_id: str) -> bytes:
        with self.database.read() as connection:
            return load_model(connection, model_id)

    @cached_property
    def broker(self) -> Broker | None:
        """Redis. The embedded deployment has none."""
        if self.settings.broker_url is None:
            return None
        from langlane.queues.broker import Broker

        return Broker(self.settings.broker_url)

    @property
    def wake(self) -> Wake:
        """Tells live workers of new batches. One that hears nothing finds them a little later."""
        return self._wake_local_pools if self.broker is None else self.broker.publish

    def _wake_local_pools(self, arrivals: Sequence[Arrival]) -> None:
        for wake in self.local_pools.copy():
            wake(arrivals)

    def for_task(self, task: str) -> Deployment:
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update={"task": task})
        other.database, other.policies = self.database, self.policies
        other.models, other.broker = self.models, self.broker
        return other

    def close(self) -> None:
        for name in ("broker", "database"):
            if (opened := vars(self).get(name)) is not None:
                opened.close()
