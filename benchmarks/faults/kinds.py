"""The faults. Each begins when its block is entered, and has ended when the block is left."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple

import psycopg

from benchmarks.faults.disk import filled
from benchmarks.faults.rig import Rig
from benchmarks.faults.supervisor import Supervised
from tests.servers import Server


class Fault(NamedTuple):
    name: str
    strike: Callable[[], AbstractContextManager[None]]
    # The range of its length.
    lasts_s: tuple[float, float] = (0.0, 0.0)
    role: str | None = None


@contextmanager
def _kill(rig: Rig, role: str) -> Iterator[None]:
    rig.workers[role].kill()
    yield


@contextmanager
def _freeze(target: Supervised | Server) -> Iterator[None]:
    process = target.process
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def _restart(server: Server, how: signal.Signals) -> Iterator[None]:
    server.process.send_signal(how)
    server.process.wait()
    yield
    server.start()


@contextmanager
def _flush(rig: Rig) -> Iterator[None]:
    with rig.broker.client() as redis:
        _repeat(redis.flushall)
    yield


@contextmanager
def _cut_broker(rig: Rig) -> Iterator[None]:
    with rig.broker.client() as redis:
        _repeat(partial(redis.client_kill_filter, _type="normal", skipme=True))
    yield


@contextmanager
def _cut_database(rig: Rig) -> Iterator[None]:
    cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'test%'"
    with psycopg.connect(rig.postgresql.url(), autocommit=True) as connection:
        _repeat(partial(connection.execute, cut))
    yield


def _repeat(blow: Callable[[], object]) -> None:
    """One blow would seldom catch an envelope or a commit on its way."""
    for _ in range(10):
        blow()
        time.sleep(0.02)


@contextmanager
def _fill_disk(rig: Rig) -> Iterator[None]:
    with filled(rig.disk):
        yield
    # PostgreSQL exits when it cannot write its log and then cannot recover.
    if rig.is_distributed:
        time.sleep(0.5)
        if rig.postgresql.process.poll() is not None:
            rig.postgresql.start()


@contextmanager
def _activate(rig: Rig) -> Iterator[None]:
    active = rig.client.active_policy()
    other = next(policy for policy in rig.policies if policy.id != active.id)
    rig.client.lifecycle().activate(other, check=False)
    yield


def faults_for(rig: Rig) -> list[Fault]:
    lease_s, outage_s = rig.client.settings.lease_s, (0.5, 2.0)
    faults = [
        Fault(f"kill -9 {role}", partial(_kill, rig, role), role=role) for role in rig.workers
    ]
    faults += [
        # Mostly past the lease, so that the worker wakes up with a claim that has been taken back.
        Fault(
            f"SIGSTOP {role}",
            partial(_freeze, rig.workers[role]),
            (lease_s * 0.9, lease_s * 1.5),
            role,
        )
        for role in rig.workers
        if role in ("all", "router", "direct")
    ]
    faults.append(Fault("policy activated", partial(_activate, rig)))
    if rig.disk.is_mount():
        faults.append(Fault("disk full", partial(_fill_disk, rig), (2.0, 3.0)))
    if rig.is_distributed:
        broker, postgresql = rig.broker, rig.postgresql
        faults += [
            Fault("Redis flushed", partial(_flush, rig)),
            Fault("Redis restarted empty", partial(_restart, broker, signal.SIGKILL), outage_s),
            Fault("Redis frozen", partial(_freeze, broker), (2.0, 6.0)),
            Fault("Redis connections cut", partial(_cut_broker, rig)),
            Fault("PostgreSQL restarted", partial(_restart, postgresql, signal.SIGINT), outage_s),
            Fault("PostgreSQL crashed", partial(_restart, postgresql, signal.SIGQUIT), outage_s),
            Fault("PostgreSQL connections cut", partial(_cut_database, rig)),
        ]
    return faults
