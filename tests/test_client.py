import pytest
from sqlalchemy import select

from langlane.errors import ConfigError, ModelUnavailableError
from langlane.policies.models import EncoderSpec, TranslatorSpec
from langlane.storage.queue.batches import Visit
from langlane.storage.schema import tables
from tests.samples import GERMAN, LABELS, TICKETS, numbered

TRANSLATIONS = f"language,text,translation\nGerman,{GERMAN},My parcel is lost\n"


def test_an_id_is_classified_once_and_never_overwritten(client):
    client.init(LABELS, "R0")

    first = client.enqueue([*TICKETS, TICKETS[0]])
    second = client.enqueue([TICKETS[1], {"id": "de", "text": "Other"}, {"text": None}, "Refund"])
    client.work(drain=True)

    assert (first.accepted, first.duplicates, first.rejected) == (4, 1, [])
    assert (second.accepted, second.duplicates) == (1, 1)
    assert [rejection.number for rejection in second.rejected] == [2, 3]
    assert [r.label for r in client.results()] == [*(t["label"] for t in TICKETS), "billing"]
    assert [r.id for r in client.results(second.ids)] == second.ids


def test_tasks_have_their_own_labels_and_ids(site):
    with site.client(task="support") as support, site.client(task="mood") as mood:
        support.init(LABELS, "R0")
        mood.init(["happy", "angry"], "R0")
        support.enqueue([{"id": "1", "text": GERMAN}])
        mood.enqueue([{"id": "1", "text": "I am furious with you"}])
        support.work(drain=True)

        assert [result.label for result in support.results()] == ["login"]
        assert [result.label for result in mood.results()] == ["angry"]


def test_classify_leaves_live_messages_and_the_active_policy_alone(client):
    active = client.init(LABELS, "R0")
    client.enqueue([{"id": "1", "text": GERMAN}])

    [result] = client.classify([{"id": "1", "text": "I am furious"}], ["happy", "angry"], "R0")
    client.work(drain=True)

    assert (result.label, client.active_policy()) == ("angry", active)
    assert result.policy != active.id
    assert [(r.label, r.policy) for r in client.results()] == [("login", active.id)]


def test_a_routed_message_keeps_its_policy(client):
    old = client.init(LABELS, "R0")
    client.enqueue(TICKETS[:1])
    client.work(["router"], drain=True)
    new = client.init(["happy", "angry"], "R0")
    client.enqueue(TICKETS[1:2])
    client.work(drain=True)

    assert [result.policy for result in client.results()] == [old.id, new.id]


def test_the_callers_language_wins_and_text_without_letters_goes_direct(client, site):
    translations = site.write("known.csv", TRANSLATIONS)

    given, doubtful = client.classify(
        [{"text": GERMAN, "language": "eng_Latn"}, "#4471 ???"],
        LABELS,
        "R3",
        translations=translations,
    )

    assert (given.language, given.lane, given.translation) == ("en", "translate", None)
    assert (doubtful.language, doubtful.lane, doubtful.fallback) == ("und", "direct", False)


def test_awkward_characters_do_not_fail_their_batch(client):
    client.init(LABELS, "R0")
    odd = {"id": "a\0b", "text": "The app crashes\0 with an error \ud83d", "note": "\0\ud83d"}

    assert client.enqueue([odd, TICKETS[0]]).accepted == 2
    client.work(drain=True)

    assert [result.label for result in client.results()] == ["bug", "login"]


def test_a_missing_translation_falls_back_and_requeue_redoes_it(client, site):
    client.import_translations(site.write("old.csv", "language,text,translation\nde,Ja,Yes\n"), "a")
    client.init(LABELS, "R3", translators=["imported:a"])
    client.enqueue([TICKETS[0], TICKETS[2]])
    client.work(drain=True)

    assert [(r.lane, r.fallback, r.label) for r in client.results()] == [
        ("direct", True, "login"),
        ("direct", True, "delivery"),
    ]
    assert client.status().messages.fallback == 2

    client.import_translations(site.write("new.csv", TRANSLATIONS), "a")
    assert client.requeue() == 2
    assert client.status().messages.pending == 2
    client.work(drain=True)

    german, _ = client.results()
    assert (german.lane, german.fallback, german.label) == ("translate", False, "delivery")
    with client.deployment.database.read() as connection:
        assert sorted(connection.scalars(select(tables.results.c.revision))) == [1, 1, 2, 2]


def test_a_translator_that_cannot_be_had_sends_messages_direct(client, site):
    gone = TranslatorSpec(model=str(site.folder / "gone"), runtime="ctranslate2-int8")
    policy = client.build_policy(LABELS, "R3").model_copy(update={"translators": {"de": gone}})

    [result] = client.classify([GERMAN], policy=policy)

    assert (result.status, result.lane, result.label) == ("done", "direct", "login")
    assert result.fallback
    assert "gone does not exist" in result.fallback_reason


def test_a_worker_that_cannot_run_the_encoder_refuses_to_start(embedded):
    gone = EncoderSpec(model=str(embedded.folder / "gone"), runtime="onnx-int8")
    with embedded.client() as client:
        client.init(policy=client.build_policy(LABELS).model_copy(update={"direct_encoder": gone}))

        with pytest.raises(ModelUnavailableError, match="gone does not exist"):
            client.work(["direct"], drain=True)


def test_messages_wait_for_an_encoder_that_is_missing(embedded):
    gone = EncoderSpec(model=str(embedded.folder / "gone"), runtime="onnx-int8")
    with embedded.client() as client:
        policy = client.build_policy(LABELS, "R3").model_copy(update={"english_encoder": gone})

        with pytest.raises(ModelUnavailableError, match="gone does not exist"):
            client.classify(TICKETS[1:2], policy=policy)

        assert all(queue.depth == 0 for queue in client.status().queues.values())


def test_generated_ids_do_not_collide_with_the_callers(embedded):
    with embedded.client() as client:
        results = client.classify([{"id": "row-2", "text": GERMAN}, "Refund"], LABELS, "R0")

    assert [result.label for result in results] == ["login", "billing"]


def test_exact_alone_keeps_the_active_policys_lanes(embedded):
    with embedded.client() as client:
        active = client.init(LABELS, "R1", translators=["google/flan-t5-base"])

        exact = client.build_policy(exact=True)

    assert (exact.lanes, exact.labels) == (active.lanes, active.labels)
    assert exact.direct_encoder.runtime == "torch-fp32"
    assert exact.translators["de"].model == "google/flan-t5-base"


def test_a_translation_is_made_once(embedded, monkeypatch):
    with embedded.client() as client:
        policy = client.build_policy(LABELS, "R3", translators=["google/flan-t5-base"])
        # A file, since nothing is kept of a list.
        file = embedded.folder / embedded.write_rows("first.jsonl", [{"text": GERMAN}])
        [first] = client.classify(file, policy=policy)
        monkeypatch.setattr(client.deployment.models, "translator", None)

        [second] = client.classify([GERMAN], policy=policy)

    assert second.translation == first.translation is not None


def test_each_queue_records_when_a_message_entered_and_left(client, site):
    client.init(LABELS, "R3", translations=site.write("known.csv", TRANSLATIONS))
    client.enqueue([GERMAN])
    client.work(drain=True)

    with client.deployment.database.read() as connection:
        visits = [Visit(*visit) for visit in connection.scalar(select(tables.results.c.path))]
    assert [visit.queue for visit in visits] == ["route", "translate", "english"]
    times = [at for visit in visits for at in (visit.entered_at, visit.started_at, visit.left_at)]
    assert times == sorted(times)


def test_results_come_in_order_across_pages(client):
    client.init(LABELS, "R0")
    client.enqueue({"id": row["id"], "text": "Refund"} for row in numbered(2500))
    client.work(drain=True)

    assert [result.id for result in client.results()] == [row["id"] for row in numbered(2500)]


def test_a_stored_policy_takes_no_other_labels(embedded):
    with embedded.client() as client:
        policy = client.init(LABELS, "R0")

        assert client.build_policy(LABELS, policy.id) == policy
        with pytest.raises(ConfigError, match="frozen with its own labels"):
            client.build_policy(["a", "b"], policy.id)
