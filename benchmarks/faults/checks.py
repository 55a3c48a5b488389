"""What must hold after the faults. Each figure counts breaches, so all must be 0."""

import json
from collections import Counter
from contextlib import suppress

from sqlalchemy import func, select

from benchmarks.faults.rig import RESULTS_QUEUE, Rig
from benchmarks.faults.workload import Rows
from langlane import Client
from langlane.messages import Result
from langlane.storage.metrics import counters
from langlane.storage.schema import tables
from tests.servers import wait_until


def breaches(rig: Rig, rows: Rows) -> dict[str, int]:
    results = {result.id: result for result in rig.client.results()}
    with rig.client.deployment.database.read(snapshot=True) as connection:
        accepted, stored, distinct = (
            connection.scalar(select(count))
            for count in (
                func.count(tables.messages.c.id),
                func.count(tables.results.c.message_id),
                func.count(tables.results.c.message_id.distinct()),
            )
        )
        counted = counters.of_task(connection, rig.client.settings.task)
    actual = Counter(counters.kind_of(r.status, r.fallback_reason) for r in results.values())
    actual[counters.ACCEPTED] = accepted
    found = {
        "without a result": sum(row["id"] not in results for row in rows),
        "of those, still queued": sum(its.depth for its in rig.client.status().queues.values()),
        "stored twice": max(accepted - len(rows), 0),
        "with two results": stored - distinct,
        "counters off by": ((counted - actual) + (actual - counted)).total(),
    }
    if rig.stream:
        found["not on the results queue"] = _unpublished(rig, set(results))
    for worker in rig.workers.values():
        worker.stop()
    return found | {"unlike the fault-free run": _unlike_fault_free(rig, rows, results)}


def _unlike_fault_free(rig: Rig, rows: Rows, results: dict[str, Result]) -> int:
    """Each is labelled again, in a new database, under the policy that its result names."""
    same = 0
    with Client(home=rig.folder / "fault-free") as client:
        for policy in rig.policies:
            its = [r for r in rows if r["id"] in results and results[r["id"]].policy == policy.id]
            for expected in client.classify(its, policy=policy) if its else ():
                same += _answer(expected) == _answer(results[expected.id])
    return len(results) - same


def _answer(result: Result) -> tuple[object, ...]:
    return result.status, result.label, result.language, result.lane, result.translation


def _unpublished(rig: Rig, ids: set[str]) -> int:
    def all_came() -> bool:
        ids.difference_update(json.loads(body)["id"] for body in rig.stream.pop_all(RESULTS_QUEUE))
        return not ids

    with suppress(TimeoutError):
        wait_until(all_came)
    return len(ids)
