"""What a process needs to take part in a deployment."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING

from langlane.inference.machine import Resources, usable_cores
from langlane.migrations import ensure_schema
from langlane.settings import Settings
from langlane.storage.database import Database
from langlane.storage.policies.learning import load_model
from langlane.storage.policies.store import PolicyStore

if TYPE_CHECKING:
    from langlane.inference.loaded_models import LoadedModels
    from langlane.queues.broker import Broker


class Deployment:
    """Each part is opened on first use, so that a command pays only for what it touches."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.resources = Resources(settings.cache, settings.threads or usable_cores())
        # Those of the workers that run in this process.
        self.local_brokers: list[Broker] = []

    @cached_property
    def database(self) -> Database:
        database = Database(self.settings)
        ensure_schema(database)
        return database

    @cached_property
    def policies(self) -> PolicyStore:
        return PolicyStore(self.database)

    @cached_property
    def models(self) -> "LoadedModels":
        from langlane.inference.loaded_models import LoadedModels

        return LoadedModels(self.resources, self.settings.loaded_translators, self._read_learned)

    def _read_learned(self, model_id: str) -> bytes:
        with self.database.read() as connection:
            return load_model(connection, model_id)

    @cached_property
    def shared_broker(self) -> "Broker | None":
        """Redis. Without it, each worker pool has a broker of its own."""
        if self.settings.broker_url is None:
            return None
        from langlane.queues.broker import Broker

        broker = Broker(self.settings.broker_url)
        broker.check()
        return broker

    @property
    def broker(self) -> "Broker | None":
        """Where a worker would hear of new messages at once."""
        return self.shared_broker or next(iter(self.local_brokers), None)

    def for_task(self, task: str) -> "Deployment":
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update={"task": task})
        other.database, other.policies = self.database, self.policies
        other.models, other.shared_broker = self.models, self.shared_broker
        return other

    def close(self) -> None:
        for name in ("shared_broker", "database"):
            if (opened := vars(self).get(name)) is not None:
                opened.close()
