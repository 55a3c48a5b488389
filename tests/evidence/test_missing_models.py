"""Audits against a hub on loopback. Models are really downloaded and stored, and only their
converters and networks are stand-ins."""

import shlex
import shutil
import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import func, select

from langlane.evidence import auditing
from langlane.inference import loaded_models
from langlane.inference.encoders.int8 import conversion
from langlane.inference.model_store import fetch
from langlane.inference.translators import loading as translators
from langlane.policies.models import ENGLISH_ENCODER, WIDE_ENCODER, networks_of
from langlane.storage.schema.evidence_tables import error_budgets, pairs, shadow_runs
from tests.damage import zero_in_place
from tests.evidence.traffic import messages, send
from tests.hub import serving
from tests.samples import LABELS
from tests.servers import wait_until
from tests.stand_ins import KeywordEncoder, SecondWordTranslator

FILES = {"config.json": b"{}", "model.safetensors": b"weights" * 100}
ENOUGH = "t" * auditing.MIN_MESSAGES_A_DAY


def convert(*arguments):
    *_, source, target = arguments
    shutil.copyfile(source / "model.safetensors", target / "weights")


def load_encoder(spec, resources):
    conversion.int8_folder(spec, resources.cache_dir)
    return KeywordEncoder()


def load_translator(pool, spec):
    translators.prepare_translator(spec, pool._resources)
    return SecondWordTranslator()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "_run_converter", convert)
    monkeypatch.setattr(translators, "convert", convert)
    monkeypatch.setattr(loaded_models, "load_encoder", load_encoder)
    monkeypatch.setattr(loaded_models.TranslatorPool, "get", load_translator)
    monkeypatch.setattr(auditing, "HOLDS_MEMORY_S", 0)
    with serving(FILES, tmp_path / "hub", monkeypatch) as hub:
        yield hub


@pytest.fixture
def client(site, hub, tmp_path):
    """Under R0 with default settings, on a machine that has only the direct encoder."""
    del site.variables["LANGLANE_CHALLENGERS"]
    site.variables["LANGLANE_CACHE"] = str(tmp_path / "cache")
    with site.client(device="cpu", lease_s=2) as client:
        pull(client, client.init(LABELS, "R0").direct_encoder)
        hub.requests = 0
        yield client


def pull(client, *encoders):
    for spec in encoders:
        for network in networks_of(spec):
            load_encoder(network, client.deployment.resources)


def sixty_languages(client):
    languages = ["en", *sorted(client.serving_policy().translators)[:59]]
    return [row for code in languages for row in messages("f" * 25, code)]


def count(client, table):
    with client.deployment.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def rows_by_challenger(client):
    client.lifecycle().catch_up()
    return {(each.language, each.challenger): each.rows for each in client.lifecycle().trials()}


@contextmanager
def working(client, *roles):
    stop = threading.Event()
    thread = threading.Thread(target=client.work, args=[roles], kwargs={"stop": stop})
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_default_traffic_in_sixty_languages_asks_the_hub_for_nothing(client, hub):
    client.enqueue(sixty_languages(client))
    client.work(drain=True)

    assert (client.status().messages.done, hub.requests) == (1500, 0)
    assert [count(client, table) for table in (error_budgets, pairs, shadow_runs)] == [0, 0, 0]


def test_the_routers_audit_rate_lets_every_worker_download(client, site, hub):
    client.enqueue(sixty_languages(client))
    with site.client(audit_rate=1, challengers="wide,translate") as router:
        router.work(["router"], drain=True)
    client.work(drain=True)

    assert hub.requests > 60
    assert [trial.rows + trial.to_review for trial in client.lifecycle().trials()] == [25] * 120
    assert not client.status().audits.missing


def test_an_audit_rate_alone_fetches_no_wide_encoder_for_english(client, site, tmp_path):
    with site.client(audit_rate=1) as eager:
        eager.enqueue(messages(ENOUGH, "en"))
        eager.work(drain=True)

    assert rows_by_challenger(client) == {("en", "translate"): 20}
    assert not list(tmp_path.glob("*/**/*LaBSE*"))


def test_a_download_for_an_audit_holds_up_no_live_message(client, site, monkeypatch):
    begun, may_end = threading.Event(), threading.Event()

    def slowly(spec, resources):
        if spec.model == WIDE_ENCODER.model:
            begun.set()
            may_end.wait()
        return load_encoder(spec, resources)

    monkeypatch.setattr(loaded_models, "load_encoder", slowly)
    policy = client.serving_policy()
    live = {"wide_encoder": policy.direct_encoder, "lanes": {"sw": "wide"}}
    other = client.for_task("other")
    other.init(policy=type(policy).model_validate(policy.model_dump() | live))
    with site.client(audit_rate=1, challengers="wide") as worker, working(worker, "all"):
        try:
            client.enqueue(messages("t"))
            wait_until(begun.is_set)
            # A backlog shares its threads with shadow runs.
            other.enqueue(messages("t" * 100, "sw"))
            wait_until(lambda: other.status().messages.done == 100)
        finally:
            may_end.set()
        wait_until(lambda: rows_by_challenger(client) == {("te", "wide"): 1})
    assert {result.lane for result in other.results()} == {"wide"}


def test_a_missing_challenger_is_shown_and_starts_once_it_is_pulled(client, site, hub):
    task = client.settings.task
    # The default budget would draw about three messages a language, and at times none.
    with site.client(device="cpu", lease_s=2, audit_budget=1) as worker, working(worker, "all"):
        wait_until(lambda: all(queue.workers for queue in client.status().queues.values()))
        client.enqueue(sixty_languages(client))
        wait_until(lambda: client.status().messages.done == 1500)
        wide, *translate = client.status().audits.missing
        assert (wide.challenger, wide.download_mb) == ("wide", 1900)
        assert {"af", "bn"} <= set(wide.languages)
        assert not {"en", "de"} & set(wide.languages)
        assert wide.command == f"langlane models pull {WIDE_ENCODER.model} --task {task}"
        assert sum(len(each.languages) for each in translate) == 60
        assert all(ENGLISH_ENCODER.model in shlex.split(each.command) for each in translate)
        for command in (["status"], ["audits"], ["policy", "propose"]):
            done = site.run(*command)
            printed = done.stdout + done.stderr
            assert f"(1,900 MB). To try it, run `{wide.command}`" in printed
            assert printed.count("models pull") == 4
        assert site.json("status")["audits"] == site.json("policy", "propose")["audits"]
        assert hub.requests == 0

        pull(client, client.serving_policy().wide)
        hub.requests = 0
        wait_until(lambda: client.status().audits.missing == translate)
        client.enqueue(messages("t" * 200, "af"))
        wait_until(lambda: rows_by_challenger(client).get(("af", "wide")))
    assert (list(rows_by_challenger(client)), hub.requests) == ([("af", "wide")], 0)


def test_sources_on_the_machine_are_converted_without_the_hub(client, hub):
    policy = client.serving_policy()
    for spec in (policy.english_encoder, policy.translators["te"]):
        fetch(spec, client.settings.cache)
    hub.requests = 0

    send(client, ENOUGH)

    assert (rows_by_challenger(client), hub.requests) == ({("te", "translate"): 20}, 0)


def test_imported_translations_need_only_the_english_encoder(client, site, hub):
    rows = messages("f" * 20)
    site.write_rows("english.jsonl", [row | {"translation": "login please"} for row in rows])
    pull(client, client.init(LABELS, "R0", translations="english.jsonl").english_encoder)
    hub.requests = 0

    client.enqueue(rows)
    client.work(drain=True)

    [trial] = client.lifecycle().trials()
    assert (trial.challenger, trial.to_review, hub.requests) == ("translate", 20, 0)


def test_a_cached_translation_is_used_where_its_translator_is_gone(client, site, hub, tmp_path):
    rows = messages("t" * 5)
    with site.client(audit_rate=1, challengers="translate") as first:
        first.enqueue(rows)
        first.work(drain=True)
    translator = client.serving_policy().translators["te"].model.replace("/", "--")
    for folder in list(tmp_path.glob(f"*/**/*{translator}")):
        shutil.rmtree(folder)
    hub.requests = 0

    with site.client(task="other", audit_rate=1, challengers="translate") as second:
        second.init(LABELS, "R0")
        second.enqueue(rows)
        second.work(drain=True)

        assert (rows_by_challenger(second), hub.requests) == ({("te", "translate"): 5}, 0)


def test_a_damaged_challenger_is_not_downloaded_again(client, hub, tmp_path):
    pull(client, client.serving_policy().wide)
    [weights] = tmp_path.glob("cache/models/*LaBSE/*/*/weights")
    zero_in_place(weights)
    shutil.rmtree(tmp_path / "hub")
    hub.requests = 0

    with working(client, "all"):
        client.enqueue(messages(ENOUGH))
        wait_until(lambda: count(client, shadow_runs) == 20)
        wait_until(lambda: "wide" in [each.challenger for each in client.status().audits.missing])
        assert (rows_by_challenger(client), hub.requests) == ({("te", "wide"): 0}, 0)

        pull(client, client.serving_policy().wide)
        wait_until(lambda: len(client.status().audits.missing) == 1)
        client.enqueue(messages(ENOUGH))
        wait_until(lambda: rows_by_challenger(client) == {("te", "wide"): 20})


def test_a_model_that_only_one_lane_worker_has_is_tried_there(client, site, hub, tmp_path):
    with site.client(cache=tmp_path / "elsewhere") as elsewhere:
        pull(elsewhere, client.serving_policy().wide)
        shutil.rmtree(tmp_path / "hub")
        hub.requests = 0
        with working(elsewhere, "wide"), working(client, "all"):
            wait_until(lambda: client.status().queues["wide"].workers == 2)
            for _ in range(5):
                client.enqueue(messages(ENOUGH))
                wait_until(lambda: not client.status().queues["wide"].shadow_depth)
            wait_until(lambda: not client.status().messages.pending)
            wait_until(lambda: count(client, shadow_runs) == 100)

    assert (rows_by_challenger(client), hub.requests) == ({("te", "wide"): 100}, 0)


def test_on_redis_a_queue_without_workers_gets_no_audits(client):
    pull(client, client.serving_policy().wide)

    client.enqueue(messages(ENOUGH))
    client.work(["router", "direct"], drain=True)

    on_redis, status = client.settings.broker_url is not None, client.status()
    assert status.queues["wide"].shadow_depth == (0 if on_redis else 20)
    assert ("wide" in status.audits.unserved_queues) == on_redis


def test_direct_and_translate_challenge_a_language_on_the_wide_lane(client):
    policy = client.init(policy=client.revise_policy(lanes={"te": "wide"}))
    pull(client, policy.wide, policy.english_encoder)
    fetch(policy.translators["te"], client.settings.cache)

    send(client, "f" * 20)

    assert rows_by_challenger(client) == {("te", "direct"): 20, ("te", "translate"): 20}
    assert client.lifecycle().freeze().lane_for("te") == "translate"
