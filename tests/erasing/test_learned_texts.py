import pytest
from sqlalchemy import select

from langlane.errors import LanglaneError
from langlane.storage.schema.evidence_tables import learned_models
from tests.erasing.searching import tables_holding
from tests.samples import LABELS


def learn_from(client, site, word, **options):
    rows = [
        {"id": f"r{n}", "text": f"{label} bug {word} {n}", "language": "te", "label": label}
        for n, label in enumerate(25 * list(LABELS))
    ]
    return client.learn(site.write_rows("rows.jsonl", rows), **options).model


def stored_models(client):
    with client.deployment.database.read() as connection:
        return set(connection.scalars(select(learned_models.c.id)))


def test_a_training_row_that_is_replaced_takes_its_translation_along(client, site):
    learn_from(client, site, "Quaxx")
    assert tables_holding(client, "Quaxx") == {"examples", "translations"}

    learn_from(client, site, "[redacted]")

    assert tables_holding(client, "Quaxx") == set()


def test_erase_says_how_to_be_rid_of_a_model_that_learned_the_text(client, site, caplog):
    lifecycle = client.lifecycle()
    first = learn_from(client, site, "Quaxx")
    lifecycle.activate(lifecycle.freeze())
    client.enqueue([{"id": "pending", "text": "bug", "language": "te"}])
    client.work(["router"], drain=True)

    client.erase("r1")
    assert f"`langlane erase --old-models --task {client.settings.task}`" in caplog.text
    second = client.learn(refit=True).model
    lifecycle.activate(lifecycle.freeze())
    assert (client.erase_old_models(), stored_models(client)) == (0, {first, second})
    client.work(drain=True)

    assert (client.erase_old_models(), stored_models(client)) == (1, {second})
    assert [result.lane for result in client.results()] == ["learned"]


def test_no_switch_leads_to_a_model_that_was_erased(client, site):
    lifecycle, zero_shot = client.lifecycle(), client.active_policy()
    learn_from(client, site, "Quaxx")
    learned = lifecycle.activate(lifecycle.freeze())
    client.init(policy=client.revise_policy(lanes={"te": "direct"}))

    assert client.erase_old_models() == 1

    with pytest.raises(LanglaneError, match="not in this database"):
        lifecycle.activate(learned, check=False, force=True)
    with pytest.raises(LanglaneError, match="now leads to"):
        lifecycle.rollback(to=learned.id)
    assert lifecycle.rollback() == zero_shot


def test_a_task_erases_no_model_that_it_only_classified_with(client, site):
    model = learn_from(client, site, "Quaxx")
    other = client.for_task("other")
    other.classify(["bug"], policy=client.lifecycle().freeze())

    assert (other.erase_old_models(), stored_models(client)) == (0, {model})


def test_an_update_says_that_a_model_learned_the_replaced_text(client, site, caplog):
    learn_from(client, site, "Quaxx")
    client.enqueue([{"id": "r0", "text": "billing bug Quaxx 0"}])

    client.enqueue([{"id": "r0", "text": "[redacted]"}], update=True)

    assert "trained on 1 of the removed texts" in caplog.text
