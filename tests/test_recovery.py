import pytest
from sqlalchemy import func, select

from langlane.errors import ServerError
from langlane.inference.classifier import ZeroShotClassifier
from langlane.messages import Queue, Verdict
from langlane.storage.queue.jobs import JobStore
from langlane.storage.schema import tables
from tests.samples import GERMAN, LABELS, TICKETS, numbered
from tests.servers import wait_until


def count(client, table):
    with client.deployment.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_work_resumes_from_sql_after_a_kill(site, client):
    client.init(LABELS, "R0")
    client.enqueue(numbered(4000))
    worker = site.start("worker", "all", env={"LANGLANE_LEASE_S": "1"})
    wait_until(lambda: count(client, tables.results))
    worker.kill()
    worker.wait()
    assert count(client, tables.results) < 4000

    client.work(drain=True)

    assert count(client, tables.results) == 4000
    assert {result.label for result in client.results()} == {"delivery"}


def test_work_whose_envelope_redis_loses_is_found_in_sql(distributed, redis_server):
    with distributed.client() as client:
        client.init(LABELS, "R0")
        client.enqueue(TICKETS)
        with redis_server.client() as redis:
            [envelope] = wait_until(lambda: redis.lrange("route", 0, -1))
            redis.flushall()
        client.work(drain=True)

        assert client.status().messages.done == len(TICKETS)
    assert len(envelope) < 1500
    assert b"Passwort" not in envelope


def test_only_the_latest_claim_stores_a_result(client):
    client.init(LABELS, "R0")
    client.enqueue([GERMAN])
    jobs = JobStore(client.deployment.database, lease_s=0)
    stalled = jobs.claim(Queue.ROUTE)
    jobs.recover()
    second = jobs.claim(Queue.ROUTE)

    for claim, label in ((stalled, "late"), (second, "right"), (second, "twice")):
        jobs.settle(claim, {claim.jobs[0].id: Verdict(label, 1.0)}, 0.0)

    assert [result.label for result in client.results()] == ["right"]
    assert (count(client, tables.results), count(client, tables.batches)) == (1, 0)


def test_small_calls_are_merged_and_overtake_a_bulk_import(client):
    client.init(LABELS, "R0")
    client.enqueue(numbered(1100))
    for ticket in TICKETS:
        client.enqueue([ticket])
    jobs = JobStore(client.deployment.database, lease_s=60)

    assert [job.text for job in jobs.claim(Queue.ROUTE).jobs] == [t["text"] for t in TICKETS]
    assert [len(jobs.claim(Queue.ROUTE).jobs) for _ in range(2)] == [1024, 76]
    assert jobs.claim(Queue.ROUTE) is None


def test_a_message_that_breaks_its_batch_fails_alone(client, monkeypatch, caplog):
    real_label = ZeroShotClassifier.label

    def label(self, requests, policy):
        if GERMAN in [request.text for request in requests]:
            raise ValueError(f"cannot read {GERMAN}")
        return real_label(self, requests, policy)

    monkeypatch.setattr(ZeroShotClassifier, "label", label)

    results = client.classify(TICKETS, LABELS, "R0")

    assert [result.status for result in results] == ["failed", "done", "done", "done"]
    assert "ValueError" in results[0].error
    assert "attempt 4" in caplog.text
    assert "Passwort" not in caplog.text


@pytest.mark.parametrize(("failures", "lane"), [(2, "translate"), (99, "direct")])
def test_a_failing_translator_is_retried_and_then_passed_over(
    embedded, monkeypatch, failures, lane
):
    class Flaky:
        calls = 0

        def to_english(self, texts, language):
            self.calls += 1
            if self.calls <= failures:
                raise RuntimeError
            return ["I forgot my password"]

    flaky = Flaky()
    with embedded.client(retry_delay_s=0) as client:
        monkeypatch.setattr(client.deployment.models, "translator", lambda spec: flaky)

        [result] = client.classify([GERMAN], LABELS, "R3")

    assert (result.lane, result.fallback, result.label) == (lane, lane == "direct", "login")
    assert flaky.calls == min(failures + 1, 5)


def test_a_message_that_kills_its_workers_is_given_up(client):
    client.init(LABELS, "R0")
    client.enqueue(TICKETS[:2])
    dying_worker = JobStore(client.deployment.database, lease_s=0)
    for _ in range(5):
        assert dying_worker.claim(Queue.ROUTE).jobs[0].text == GERMAN
        if (innocent := dying_worker.claim(Queue.ROUTE)) is not None:
            dying_worker.settle(innocent, {0: Verdict("billing", 1.0)}, 0.0)
        dying_worker.recover()

    client.work(drain=True)

    assert [result.status for result in client.results()] == ["failed", "done"]


def test_a_database_fault_is_not_held_against_the_messages(client, monkeypatch):
    real_settle, faults = JobStore.settle, iter(range(8))

    def settle(*arguments):
        if next(faults, None) is not None:
            raise ServerError("The disk is full.")
        return real_settle(*arguments)

    monkeypatch.setattr(JobStore, "settle", settle)
    monkeypatch.setattr("langlane.workers.runtime.server.OUTAGE_WAIT_S", 0)

    assert [result.label for result in client.classify([GERMAN], LABELS, "R0")] == ["login"]
