"""Today's code on the database of each release."""

import json
from collections import Counter
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, select

from langlane.errors import ConfigError, LanglaneError
from langlane.evidence.judging import standing
from langlane.lanes.ways import way_id
from langlane.messages import Lane
from langlane.storage.delivery.webhooks import all_webhooks
from langlane.storage.evidence import trials
from langlane.web.app import create_app
from tests.released.fixture import RELEASES, Release, restore, stand_in_for_translators
from tests.samples import GERMAN

# Upgrades rewrite or drop rows of these on purpose.
UPGRADED_TABLES = {"translations", "trained_texts"}
UPGRADED_COLUMNS = {
    "results": {"translation"},
    "trials": {"closed_at"},
    "proposals": {"state", "stale_because"},
}
# Without the monitor, which would train, and without webhooks.
LANE_ROLES = ["router", "direct", "translate", "english", "learned"]


@pytest.fixture(params=RELEASES)
def release(request, site, monkeypatch):
    stand_in_for_translators(monkeypatch)
    return restore(site, request.param)


@pytest.fixture
def client(release, site):
    with site.client(retry_delay_s=0) as client:
        # SQLite upgrades itself when it is opened.
        if client.settings.database_url is not None:
            client.migrate()
        yield client


def as_known_to(saved, today):
    """`today`, without the fields that the release did not have."""
    if isinstance(saved, dict) and isinstance(today, dict):
        return {name: as_known_to(saved[name], today[name]) for name in saved if name in today}
    if isinstance(saved, list) and isinstance(today, list) and len(saved) == len(today):
        return list(map(as_known_to, saved, today, strict=True))
    return today


def assert_answers_as_before(records, saved):
    assert as_known_to(saved, [record.model_dump(mode="json") for record in records]) == saved


def stored_rows(client, table_name):
    metadata = MetaData()
    with client.deployment.database.read() as connection:
        metadata.reflect(connection, only=[table_name])
        return connection.execute(select(metadata.tables[table_name])).mappings().all()


def test_the_upgrade_keeps_every_row(client, release):
    # A model's bytes are checked against its id when it is served.
    skipped = UPGRADED_COLUMNS | {"learned_models": {"body"}}
    for table in release.rows.keys() - UPGRADED_TABLES:
        saved = release.rows[table]
        columns = sorted(saved[0].keys() - skipped.get(table, set()))
        before, after = (
            Counter(tuple(row[column] for column in columns) for row in rows)
            for rows in (saved, stored_rows(client, table))
        )
        assert not before - after, table


def test_results_counts_logs_and_webhooks_read_as_before(client, release):
    for task, saved in release.tasks.items():
        its = client.for_task(task)
        status = its.status()
        # The model's own label, where a person has since corrected it.
        results = [
            result.model_copy(update={"label": getattr(result, "model_label", result.label)})
            for result in its.results()
        ]

        assert_answers_as_before(results, saved["results"])
        assert_answers_as_before([status.messages], [saved["counts"]])
        assert_answers_as_before(its.lifecycle().log()[: len(saved["log"])], saved["log"])
        for queue, depth in saved["queue_depths"].items():
            assert status.queues[queue].depth == depth
    [webhook] = all_webhooks(client.deployment.database)
    assert as_known_to(release.answers["webhook"], webhook._asdict()) == release.answers["webhook"]


def test_policies_and_their_ways_keep_their_ids(client, release):
    for task, saved in release.tasks.items():
        stored = client.deployment.policies.of_task(task)

        assert client.for_task(task).active_policy().id == saved["active_policy"]
        for entry, before in zip(stored, saved["policies"], strict=True):
            assert entry.policy.id == before["id"]
            assert (entry.frozen_at is not None) == before["is_frozen"]
            for language, ways in before["ways"].items():
                for lane, saved_id in ways.items():
                    assert way_id(entry.policy, language, Lane(lane)) == saved_id


def test_open_trials_are_closed_with_their_evidence_kept(client, release):
    with client.deployment.database.read() as connection:
        for task, saved in release.tasks.items():
            closed = trials.with_ids(connection, [trial["id"] for trial in saved["trials"]])
            assert all(trial.closed_at for trial in closed)
            standings = [standing(connection, trial) for trial in closed]
            assert_answers_as_before(sorted(standings, key=lambda its: its.id), saved["trials"])
            assert client.for_task(task).lifecycle().trials() == []


def test_the_proposal_of_a_closed_trial_is_kept_and_says_why_it_is_stale(client, release):
    saved, lifecycle = release.tasks["default"]["proposal"], client.lifecycle()

    assert (lifecycle.proposal().policy, saved["state"]) == (saved["policy"], "open")
    with pytest.raises(LanglaneError, match="an upgrade closed its trials"):
        lifecycle.freeze()


def test_pending_messages_finish_with_one_result_each(client, release):
    client.work(drain=True)

    message_ids = {(row["task"], row["key"]): row["id"] for row in release.rows["messages"]}
    result_counts = Counter(row["message_id"] for row in stored_rows(client, "results"))
    for task, pending in release.answers["pending"].items():
        its, before = client.for_task(task), release.tasks[task]["counts"]
        assert_answers_as_before(its.results(pending), list(pending.values()))
        assert {result_counts[message_ids[task, key]] for key in pending} == {1}
        counts = its.status().messages
        assert (counts.pending, counts.done) == (0, before["done"] + before["pending"])
    assert stored_rows(client, "batches") == []


def test_new_messages_join_the_old_ones(client, release):
    # One that was imported and never used.
    swahili = {"id": "new-sw", "text": "Kifurushi changu hakijafika.", "language": "sw"}
    english = {"id": "new-en", "text": "I forgot my password.", "language": "en"}
    known = {"id": "translated", "text": "Ich habe mein Passwort vergessen.", "language": "de"}

    receipt = client.enqueue([swahili, english, known])
    client.work(LANE_ROLES, drain=True)

    assert (receipt.accepted, receipt.duplicates) == (2, 1)
    imported, direct = client.results(["new-sw", "new-en"])
    assert (imported.translation, imported.label) == ("My parcel has not arrived.", "delivery")
    assert (direct.lane, direct.label) == ("direct", "login")
    assert client.feedback({"new-en": "login", "translated": "login"}).recorded == 2
    new_ids = [row["id"] for row in stored_rows(client, "messages") if row["key"][:4] == "new-"]
    assert min(new_ids) > release.answers["last_ids"]["messages"]


def test_the_learned_policy_gives_the_same_labels(client, release):
    saved = release.answers["learned_labels"]

    results = client.for_task("shop").classify(
        [{"text": row["text"], "language": row["language"]} for row in saved]
    )

    assert [(result.lane, result.label) for result in results] == [
        ("learned", row["label"]) for row in saved
    ]
    # The int8 encoder's last digits depend on the processor.
    scores = [result.score for result in results]
    assert scores == pytest.approx([row["score"] for row in saved], abs=0.02)


def test_rollbacks_return_through_the_old_policies(client, release):
    for task, saved in release.tasks.items():
        lifecycle = client.for_task(task).lifecycle()

        assert [lifecycle.rollback().id for _ in saved["rollbacks"]] == saved["rollbacks"]
        with pytest.raises(ConfigError, match="no earlier policy"):
            lifecycle.rollback()


def test_the_key_opens_the_api_with_its_old_rights(client, release):
    key = {"Authorization": f"Bearer {release.answers['api_key']}"}
    new = {"messages": [{"text": GERMAN}]}

    with closing(TestClient(create_app(client))) as api:
        assert api.get("/v1/messages/translated", headers=key).json()["label"] == "login"
        assert api.post("/v1/messages", headers=key, json=new).status_code == 202
        assert api.get("/v1/webhooks", headers=key).status_code == 403
        assert api.get("/v1/messages/translated").status_code == 401


@pytest.mark.parametrize("name", RELEASES)
def test_an_export_imports_under_its_id_and_exports_as_it_was(site, name):
    release = Release(name)
    with site.client() as client:
        for task, saved in release.tasks.items():
            its, file = client.for_task(task), release.exported_policy(task)

            its.lifecycle().freeze(its.build_policy(policy=file))

            [stored] = client.deployment.policies.of_task(task)
            assert stored.policy.id == saved["active_policy"]
            assert json.loads(its.export_policy(stored.policy)) == json.loads(file.read_bytes())
