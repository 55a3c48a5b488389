"""One deployment under test: its disk, servers and supervised workers, and a view of its work."""

import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import select

from benchmarks.faults.disk import small_disk
from benchmarks.faults.supervisor import Supervised
from benchmarks.faults.workload import make_policies
from langlane import Client
from langlane.errors import ServerError
from langlane.storage.metrics import counters
from langlane.storage.queue.batches import Priority
from langlane.storage.schema.tables import batches
from langlane.workers.roles import ROLES
from tests.servers import PostgreSQL, Redis

RESULTS_QUEUE = "results"


class Rig:
    broker: Redis
    postgresql: PostgreSQL
    # The caller's own Redis. It holds messages that are not accepted yet, so no fault empties it.
    stream: Redis | None = None

    def __init__(
        self,
        stack: ExitStack,
        *,
        distributed: bool,
        stand_ins: bool,
        lease_s: float | None,
        disk_mb: int,
    ) -> None:
        self.is_distributed = distributed
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="langlane-")))
        # PostgreSQL may run as another user.
        self.folder.chmod(0o711)
        self.disk = self.folder / "disk"
        stack.enter_context(small_disk(self.disk, disk_mb))
        settings: dict[str, object] = {"home": self.disk / "home"}
        if lease_s is not None:
            settings["lease_s"] = lease_s
        if distributed:
            settings |= self._start_servers(stack)
        self.client = stack.enter_context(Client(**settings))
        self.policies = make_policies(self.client, stand_ins)
        self.workers = {
            role: stack.enter_context(Supervised(self.folder / role, role, settings, stand_ins))
            for role in (["ingest", *ROLES, "monitor"] if distributed else ["all"])
        }

    def claims(self, role: str | None = None) -> set[object]:
        """The work that a role has in hand, or that any has. Shadow runs do not count."""
        if role == "ingest" and self.stream:
            with self.stream.client() as redis:
                return set(redis.keys(f"{self.client.settings.ingest_queue}:*:*"))
        held = [batches.c.claim > "", batches.c.priority < int(Priority.SHADOW)]
        if role in ROLES:
            held.append(batches.c.queue == ROLES[role])
        with self.client.deployment.database.read() as connection:
            return set(connection.scalars(select(batches.c.claim).where(*held)))

    def finished(self) -> int:
        with suppress(ServerError), self.client.deployment.database.read() as connection:
            counts = counters.of_task(connection, self.client.settings.task)
            return counts[counters.ACCEPTED] - counters.pending(counts)
        return 0

    def _start_servers(self, stack: ExitStack) -> dict[str, object]:
        self.broker, self.stream = stack.enter_context(Redis()), stack.enter_context(Redis())
        with patch.object(tempfile, "tempdir", str(self.disk)):
            self.postgresql = stack.enter_context(PostgreSQL())
        return {
            "database_url": self.postgresql.new_database(),
            "broker_url": self.broker.url,
            "ingest_url": self.stream.url,
            "results_queue": RESULTS_QUEUE,
        }
