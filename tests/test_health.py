import threading

import pytest

from langlane.errors import HungError
from langlane.inference.encoders.int8.layout import FORM
from langlane.inference.model_store import converted
from langlane.router.ngram_model import load_ngram_model
from langlane.storage.metrics import health
from tests import stand_ins
from tests.damage import drop_checksums, zero_in_place
from tests.samples import LABELS, numbered
from tests.servers import wait_until


def findings(site, expect):
    return {
        (each["level"], each["subject"]): each["detail"]
        for each in site.json("doctor", expect=expect)
    }


def test_doctor_names_what_is_wrong(distributed, redis_server):
    assert "langlane init" in findings(distributed, 1)["fault", "database"]
    with distributed.client() as client, redis_server.client() as redis:
        client.init(LABELS, "R0")
        assert "appendonly" in findings(distributed, 0)["warning", "broker"]
        redis.config_set("maxmemory-policy", "allkeys-lru")
        client.enqueue(["Where is my parcel?"])

        found = findings(distributed, 1)

    assert "noeviction" in found["warning", "broker"]
    assert "route has no consumer" in found["fault", "queues"]


def test_doctor_and_the_list_of_models_report_damage_and_change_nothing(
    embedded, tmp_path, monkeypatch
):
    def about_models(expect):
        found = embedded.json("doctor", expect=expect, stand_ins=True)
        return [
            f"{each['level']}: {each['detail']}" for each in found if each["subject"] == "models"
        ]

    cache = tmp_path / "cache"
    monkeypatch.setenv("LANGLANE_CACHE", str(cache))
    stand_ins.install(monkeypatch.setattr)
    with embedded.client() as client:
        client.init(LABELS, "R0")
        encoder = client.active_policy().direct_encoder
    folder = converted(
        encoder, FORM, cache, lambda _, target: (target / "weights").write_bytes(b"w" * 300)
    )
    load_ngram_model(cache)
    assert about_models(0)[0].startswith("ok")

    zero_in_place(folder / "weights")
    zero_in_place(next(cache.glob("*/costs.npy")))

    found = "\n".join(about_models(1))
    assert f"fault: {folder / 'weights'} is damaged" in found
    assert "costs.npy is damaged" in found
    assert embedded.json("models", "list")[0]["files"] == "damaged"
    drop_checksums(cache)
    assert about_models(0)[0].startswith(f"warning: {folder} has no checksums")


def test_a_queue_is_stalled_only_while_work_waits_and_none_is_done(client, monkeypatch):
    def stalled():
        with client.deployment.database.read() as connection:
            return health.stalled_queues(connection)

    stand_ins.install(monkeypatch.setattr)
    client.init(LABELS, "R0")
    client.enqueue(numbered(1))
    assert stalled() == []
    monkeypatch.setattr(health, "STALL_S", -0.1)
    assert stalled() == ["route"]
    client.work(["router"], drain=True)
    assert stalled() == ["direct"]


def test_a_worker_with_a_hung_model_gives_up_and_another_takes_over(embedded, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    freed = threading.Event()
    with embedded.client(batch_timeout_s=0.2, lease_s=0.5) as client:
        client.init(LABELS, "R0")
        client.enqueue(numbered(1))
        with monkeypatch.context() as hanging:
            client.deployment.models.classifier(
                client.active_policy().direct_encoder, client.active_policy().labels
            )
            hanging.setattr(stand_ins.KeywordEncoder, "encode", lambda *_: freed.wait())
            with pytest.raises(HungError):
                client.work(drain=True)

        client.work(drain=True)

        assert client.status().messages.done == 1
    freed.set()


def test_workers_go_on_after_redis_restarts_empty(distributed, redis_server):
    with distributed.client() as client:
        client.init(LABELS, "R0")
        distributed.start("worker", "router", "direct")
        wait_until(lambda: client.status().queues["direct"].workers)
        client.enqueue(numbered(1))
        redis_server.stop()
        client.enqueue(numbered(1, start=1))
        redis_server.start()

        wait_until(lambda: client.status().messages.done == 2)
