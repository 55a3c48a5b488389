import json
import random
import time

import kombu
import pytest

from tests import servers
from tests.conftest import installed
from tests.samples import LABELS
from tests.servers import wait_until


@pytest.fixture(scope="module")
def rabbitmq():
    with installed(servers.RabbitMQ) as server:
        yield server


@pytest.fixture(params=["redis_server", "rabbitmq"])
def broker(request, distributed):
    server = request.getfixturevalue(request.param)
    name = f"{request.node.originalname}"
    distributed.variables |= {
        "LANGLANE_INGEST_URL": server.url,
        "LANGLANE_INGEST_QUEUE": f"{name}.in",
    }
    distributed.variables["LANGLANE_RESULTS_QUEUE"] = f"{name}.out"
    with distributed.client() as client:
        client.init(LABELS, "R0")
    return server, f"{name}.in", f"{name}.out"


def test_every_row_gets_a_result_though_ingest_is_killed_again_and_again(distributed, broker):
    server, rows_queue, results_queue = broker
    distributed.start(
        "worker", "router", "direct", stand_ins=True, env={"LANGLANE_AUDIT_RATE": "0"}
    )
    ids, chance, received = {f"m{n}" for n in range(10_000)}, random.Random(0), set()
    server.push(
        rows_queue, [json.dumps({"id": id_, "text": f"login {id_}"}).encode() for id_ in ids]
    )
    with distributed.client() as client:

        def accepted():
            counts = client.status().messages
            return counts.pending + counts.done

        for _ in range(4):
            before, ingest = accepted(), distributed.start("worker", "ingest")
            wait_until(lambda before=before: accepted() > before or before == len(ids))
            time.sleep(chance.uniform(0, 0.05))
            ingest.kill()
            ingest.wait()
        distributed.start("worker", "ingest")

        def all_received():
            received.update(json.loads(body)["id"] for body in server.pop_all(results_queue))
            return received == ids

        wait_until(all_received)
        assert client.status().messages.done == len(ids)


def test_bad_deliveries_are_set_aside_with_their_cause(distributed, broker):
    server, rows_queue, _ = broker
    bodies = [b"\xff{", b'{"id": "empty", "text": ""}', b'{"id": "a", "text": "one"}']
    # The first overruns the parser's stack, and the second only the limit.
    bodies += [b"[" * 1_000_000, b'{"text": "deep", "a": ' + b"[" * 5000 + b"]" * 5000 + b"}"]
    server.push(rows_queue, [*bodies, b'{"id": "a", "text": "two"}', b'"no id"', b'"no id"', b""])
    with kombu.Connection(server.url) as connection:
        connection.Producer().publish({"id": "k", "text": "from kombu"}, routing_key=rows_queue)

    distributed.run("worker", "all", "--drain", stand_ins=True)

    assert sorted(row["input"]["text"] for row in distributed.rows("results")) == [
        "from kombu",
        "no id",
        "no id",
        "one",
    ]
    causes = {row["body"][:12]: row["cause"] for row in distributed.rows("set-aside")}
    assert len(causes) == 6
    assert "nested deeper" in causes['{"text": "de']
    assert "nested deeper" in causes["[" * 12]
    assert "another text" in causes['{"id": "a", ']
