"""langlane as an operator who knows Celery meets it, and without its Redis."""

import json
import logging
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from celery import Celery, current_app
from celery.result import task_join_will_block
from fastapi.testclient import TestClient

from langlane.queues import broker
from langlane.web.app import create_app
from tests import stand_ins
from tests.samples import GERMAN, LABELS, numbered
from tests.servers import wait_until

KEY = "a-key-that-is-long-enough"


@pytest.fixture
def client(distributed, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    with distributed.client(api_key=KEY) as client:
        client.init(LABELS, "R0")
        yield client


@pytest.fixture
def control(client):
    return client.deployment.broker.new_app().control


def pong(control, workers=1):
    answers = control.ping(limit=workers, timeout=0.5)
    return len(answers) == workers


def done(client, count):
    return wait_until(lambda: client.status().messages.done == count)


@contextmanager
def working(client, roles=("router", "direct")):
    stop = threading.Event()
    thread = threading.Thread(target=client.work, args=[roles], kwargs={"stop": stop})
    thread.start()
    try:
        yield thread
    finally:
        stop.set()
        thread.join()


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def test_each_process_is_one_worker_that_celery_can_inspect_and_shut_down(
    distributed, client, control
):
    processes = [
        distributed.start("worker", *roles, stand_ins=True)
        for roles in (["router", "direct"], ["monitor"])
    ]
    wait_until(lambda: pong(control, workers=2))

    queues = json.loads(distributed.run("celery", "inspect", "active_queues", "--json").stdout)
    client.enqueue(numbered(1))
    done(client, 1)

    assert {name.split(".")[0]: {q["name"] for q in its} for name, its in queues.items()} == {
        "router-direct": {"route", "route.bulk", "direct", "direct.bulk"},
        "monitor": {"langlane"},
    }
    tasks = control.inspect(limit=2).stats
    wait_until(lambda: {"langlane.serve": 2} in [its["total"] for its in tasks().values()])
    control.shutdown()
    assert [process.wait(60) for process in processes] == [0, 0]


def test_celerys_own_worker_command_serves_a_backlog_and_stops_though_redis_is_frozen(
    distributed, client, control, redis_server
):
    worker = distributed.start("celery", "worker", "-Q", "route,direct")

    client.enqueue([GERMAN])
    client.enqueue(numbered(70))

    done(client, 71)
    assert next(client.results()).label == "login"
    wait_until(lambda: pong(control))
    with frozen(redis_server):
        # Until its heartbeat has run into the silence.
        time.sleep(2.5)
        worker.terminate()
        assert worker.wait(60) == 0
    assert client.status().queues["direct"].workers == 0
    assert "threads pool" in distributed.run("celery", "worker", "-P", "solo", expect=1).stderr
    assert "are: route," in distributed.run("celery", "worker", "-Q", "router", expect=1).stderr


def test_another_applications_commands_do_not_reach_a_worker(client, control, redis_server):
    with working(client) as thread, Celery(broker=redis_server.url, set_as_current=False) as other:
        wait_until(lambda: pong(control))

        other.control.shutdown()

        assert other.control.ping(timeout=0.3) == []
        assert pong(control)
        assert thread.is_alive()


def test_a_cancelled_queue_is_left_alone_until_it_is_added_again(client, control):
    def consumed():
        [queues] = control.inspect(limit=1).active_queues().values()
        return [queue["name"] for queue in queues]

    with working(client):
        wait_until(lambda: pong(control))
        control.cancel_consumer("direct", reply=True, limit=1)
        wait_until(lambda: "direct" not in consumed())

        client.enqueue(numbered(1))

        wait_until(lambda: client.status().queues["direct"].oldest_age_s > 1.5)
        control.add_consumer("direct")
        done(client, 1)


def test_a_live_message_passes_a_backlog_whose_envelopes_came_first(client, control, monkeypatch):
    encode, freed = stand_ins.KeywordEncoder.encode, threading.Event()

    def stuck_on_the_backlog(self, texts):
        if len(texts) > 100:
            freed.wait(90)
        return encode(self, texts)

    monkeypatch.setattr(stand_ins.KeywordEncoder, "encode", stuck_on_the_backlog)
    # So that only an envelope can bring the live message.
    monkeypatch.setattr("langlane.workers.runtime.pool.WorkerPool._sweep", lambda self: None)
    with working(client):
        try:
            client.enqueue(numbered(12_000))
            wait_until(lambda: client.status().queues["direct"].depth == 12_000)

            client.enqueue([{"id": "live", "text": "login"}])

            assert wait_until(lambda: list(client.results("live")))[0].label == "login"
        finally:
            freed.set()


@pytest.mark.parametrize("outage", [stopped, frozen])
def test_work_goes_on_without_redis_and_health_names_it(
    distributed, client, control, redis_server, outage, monkeypatch
):
    monkeypatch.setattr(broker, "_CHECK_MEMORY_S", 0)
    web = TestClient(create_app(client), headers={"Authorization": f"Bearer {KEY}"})
    with working(client):
        wait_until(lambda: pong(control))
        with outage(redis_server):
            answer = web.post("/v1/classify", json={"messages": [{"text": "login"}]})
            client.enqueue(numbered(100))
            done(client, 101)
            health = web.get("/healthz")

        assert answer.json()["results"][0]["label"] == "login"
        assert (health.status_code, health.json()["status"]) == (200, "degraded")
        assert "Redis" in health.json()["detail"]
        wait_until(lambda: web.get("/healthz").json() == {"status": "ok"})
        assert "langlane_redis_up 1.0" in web.get("/metrics").text
        wait_until(
            lambda: distributed.run("celery", "inspect", "ping", expect=None).returncode == 0
        )


def test_commands_start_and_finish_while_redis_is_down(distributed, client, redis_server):
    with stopped(redis_server):
        sent = distributed.run("enqueue", "-", stdin="login\n")
        distributed.run("worker", "router", "direct", "--drain", stand_ins=True)

        assert "1 done" in distributed.run("status").stdout
        assert "Cannot use the broker" in sent.stderr


def test_no_caller_waits_for_the_broker(client, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(broker.Broker, "_send", lambda *_: freed.wait())

    receipts = [client.enqueue([text]) for text in ("login", "bug")]

    freed.set()
    assert [receipt.accepted for receipt in receipts] == [1, 1]


def test_envelopes_do_not_pile_up_without_workers(client, redis_server, monkeypatch):
    monkeypatch.setattr(broker, "MOST_WAITING", 3)
    monkeypatch.setattr(broker, "_LAST_WORDS_S", 90)
    for row in numbered(10):
        client.enqueue([row])

    client.deployment.broker.close()

    with redis_server.client() as redis:
        assert redis.llen("route") == 3


def test_a_host_application_keeps_its_celery_app_and_loggers(client, control, monkeypatch):
    monkeypatch.setattr("celery._state._task_join_will_block", True)
    before = current_app._get_current_object()

    with working(client):
        wait_until(lambda: pong(control))

    assert task_join_will_block()
    assert current_app._get_current_object() is before
    names = [name for name in logging.root.manager.loggerDict if name.startswith("celery")]
    assert [name for name in names if logging.getLogger(name).disabled] == []


def test_the_embedded_deployment_needs_no_celery(embedded):
    script = (
        "import sys; from langlane import Client; "
        f"[result] = Client().classify([{GERMAN!r}], {LABELS!r}, 'R0'); "
        "print(result.label, 'celery' in sys.modules)"
    )

    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert run.stdout == "login False\n", run.stderr
    assert "LANGLANE_BROKER_URL" in embedded.run("celery", "inspect", "ping", expect=1).stderr
