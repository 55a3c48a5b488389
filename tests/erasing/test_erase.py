import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text, update

from langlane.errors import BacklogError, LanglaneError
from langlane.messages import Queue, Verdict, text_digest
from langlane.storage.policies import learning
from langlane.storage.policies.learning import LabelledRow
from langlane.storage.queue.jobs import JobStore
from langlane.storage.schema import tables
from tests import stand_ins
from tests.erasing.searching import SECRET, dump, files_holding, tables_holding
from tests.samples import LABELS, numbered

DAY_S = 86_400


def make_older(client, age_s):
    with client.deployment.database.write() as connection:
        for at in (tables.messages.c.enqueued_at, tables.results.c.finished_at):
            connection.execute(update(at.table).values({at: at - age_s}))


def teach(client, id_, text):
    with client.deployment.database.write() as connection:
        row = LabelledRow(id_, "te", text, "bug")
        learning.add_examples(connection, client.settings.task, [row])


def test_erase_reaches_every_copy_and_changes_no_evidence(client, site):
    client.enqueue([SECRET, {"id": "other", "text": "bug login", "language": "te"}])
    client.feedback({"s": "login", "other": "login"}, complete=True)
    client.work(drain=True)
    client.classify(site.folder / site.write_rows("again.jsonl", [SECRET]))
    teach(client, "s", SECRET["text"])
    trials = client.lifecycle().trials()
    assert tables_holding(client, "Quaxx") == {"messages", "results", "translations", "examples"}

    assert client.erase(["s", "nobody"]) == {"s"}

    assert tables_holding(client, "Quaxx") == set()
    assert files_holding(client, "Quaxx") == []
    assert ([result.id for result in client.results()], client.status().messages.done) == (
        ["other"],
        1,
    )
    client.work(drain=True)
    assert client.lifecycle().trials() == trials


def test_a_message_that_is_erased_in_flight_leaves_nothing_and_loses_no_neighbour(client):
    client.enqueue([SECRET, *numbered(2)])
    jobs = JobStore(client.deployment.database, lease_s=60)
    claim = jobs.claim(Queue.ROUTE)

    client.erase("s")
    jobs.settle(claim, {job.id: Verdict("late", 1.0) for job in claim.jobs}, 0.0)
    client.work(drain=True)

    assert [result.label in LABELS for result in client.results()] == [True, True]
    assert dict(client.status().messages) == {"pending": 0, "done": 2, "failed": 0, "fallback": 0}


def test_retention_erases_old_messages_that_are_finished(client, site):
    client.enqueue([SECRET])
    client.work(drain=True)
    client.enqueue(numbered(1))
    assert client.erase_older(3600) == 0
    time.sleep(0.01)

    with site.client(task=client.settings.task, retention_days=1e-9) as forgetful:
        assert forgetful.erase_older(0) == 1
        assert (client.status().messages.pending, tables_holding(client, "Quaxx")) == (1, set())
        forgetful.work(["router", "direct", "english"], drain=True)
        forgetful.work(["monitor"], drain=True)

    assert list(client.results()) == []


@pytest.mark.parametrize("is_finished", [True, False])
def test_other_text_under_a_known_id_is_a_conflict_or_an_update(client, is_finished):
    client.enqueue([SECRET])
    if is_finished:
        client.work(drain=True)
    changed = [SECRET | {"text": "bug billing"}]

    assert "another text" in client.enqueue(changed).rejected[0].cause
    assert client.enqueue(changed, update=True).updated == 1
    assert (list(client.results()), client.status().messages.pending) == ([], 1)
    client.work(drain=True)

    assert [(result.label, result.revision) for result in client.results()] == [("billing", 2)]
    assert dict(client.status().messages) == {"pending": 0, "done": 1, "failed": 0, "fallback": 0}


def test_a_classified_list_leaves_nothing(client):
    [result] = client.classify([SECRET])

    assert "Quaxx" in result.translation
    assert (tables_holding(client, "Quaxx"), files_holding(client, "Quaxx")) == (set(), [])


def test_a_list_leaves_nothing_if_its_results_are_never_read(client):
    client.classify_streaming([SECRET], client.active_policy())

    assert tables_holding(client, "Quaxx") == set()


def test_a_list_leaves_nothing_if_it_is_interrupted(client, monkeypatch):
    wait = client.runner.wait

    def interrupted(*arguments):
        wait(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(client.runner, "wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.classify([SECRET])

    assert tables_holding(client, "Quaxx") == set()


def test_the_monitor_deletes_the_list_of_a_caller_who_was_killed(client, monkeypatch):
    monkeypatch.setattr("langlane.client.classify.forget_list", lambda *_: None)
    client.classify([SECRET])
    make_older(client, 2 * DAY_S)
    client.classify(["A list that is still being read"])

    client.work(["monitor"], drain=True)

    assert tables_holding(client, "Quaxx") == set()
    assert tables_holding(client, "still being read") == {"messages"}


def test_an_update_leaves_nothing_of_the_text_that_it_replaces(client, site):
    client.enqueue([SECRET])
    client.work(drain=True)
    client.classify(site.folder / site.write_rows("with-id.jsonl", [SECRET]))
    client.classify(site.folder / site.write_rows("without.jsonl", [SECRET | {"id": None}]))
    teach(client, "s", SECRET["text"])

    client.enqueue([SECRET | {"text": "bug billing [redacted]"}], update=True)

    assert (tables_holding(client, "Quaxx"), files_holding(client, "Quaxx")) == (set(), [])
    client.work(drain=True)
    assert [(each.revision, each.translation) for each in client.results()] == [
        (2, "billing [redacted]")
    ]


def test_an_update_can_redact_a_column_beside_the_text(client):
    client.enqueue([{"id": "s", "text": "bug", "note": "Quaxx"}])
    client.work(drain=True)

    client.enqueue([{"id": "s", "text": "bug", "note": "[redacted]"}], update=True)

    assert (tables_holding(client, "Quaxx"), files_holding(client, "Quaxx")) == (set(), [])
    assert [(each.revision, each.input["note"]) for each in client.results()] == [(1, "[redacted]")]


def test_erase_leaves_no_digest_in_what_discover_stored(client, site):
    rows = [{"text": f"bug login {n}", "language": "te", "label": "login"} for n in range(30)]
    rows += [{"text": f"bug bug {n}", "language": "te", "label": "bug"} for n in range(30)]
    ids = client.enqueue(rows).ids
    file = site.write_rows("rows.jsonl", rows)
    english = site.write_rows("en.jsonl", [row | {"translation": row["label"]} for row in rows])
    options = ("--translations", english, "--task", client.settings.task)
    site.run("discover", file, *options, stand_ins=True)
    digests = [text_digest(row["text"]) for row in rows]
    assert any(digest in dump(client)["messages"] for digest in digests)

    client.erase(ids)

    left = str(dump(client))
    assert not any(digest in left for digest in digests)


def test_an_update_keeps_other_messages_and_training_rows(client):
    client.enqueue([SECRET, SECRET | {"id": "twin"}])
    client.work(drain=True)
    teach(client, "s", "A training row whose id is the same by chance")
    teach(client, "row 7", SECRET["text"])

    client.enqueue([SECRET | {"text": "bug billing"}], update=True)

    assert tables_holding(client, "by chance") == {"examples"}
    assert tables_holding(client, "Quaxx") == {"messages", "results", "examples"}


def test_erase_keeps_the_same_id_in_another_task(client):
    other = client.for_task("other")
    other.init(LABELS, "R1")
    for each in (client, other):
        each.enqueue([SECRET])
    client.work(drain=True)

    assert client.erase("s") == {"s"}

    assert [list(each.results()) != [] for each in (client, other)] == [False, True]


def test_erase_finds_a_row_by_the_id_that_classify_gave_it(client, site):
    rows = [SECRET | {"id": None}, {"text": "bug login Keep me", "language": "te"}]
    results = client.classify(site.folder / site.write_rows("rows.jsonl", rows))

    assert client.erase(results[0].id) == {"row-1"}

    assert tables_holding(client, "Quaxx") == set()
    assert "messages" in tables_holding(client, "Keep me")


def test_a_row_that_is_erased_while_its_file_is_classified_costs_no_other_row(client, site):
    file = site.folder / site.write_rows("rows.jsonl", [SECRET, *numbered(1)])
    results = client.classify_streaming(file, client.active_policy())

    client.erase("s")

    assert [(each.id, each.status) for each in results] == [("s", "rejected"), ("m0", "done")]


def test_retention_goes_on_past_old_messages_that_were_updated(client):
    client.enqueue(numbered(2100))
    client.work(["router", "direct", "english"], drain=True)
    make_older(client, 100 * DAY_S)
    client.enqueue([row | {"text": "Changed"} for row in numbered(2050)], update=True)

    assert client.erase_older(90 * DAY_S) == 50

    assert tables_holding(client, "My parcel") == set()
    assert client.status().messages.pending == 2050


def test_erase_beside_a_reader_holds_up_no_writer_and_claims_no_success(embedded, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    with embedded.client() as client, ThreadPoolExecutor(1) as threads:
        client.init(LABELS, "R1")
        client.enqueue([SECRET])
        with closing(sqlite3.connect(client.deployment.database.name)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM messages").fetchall()
            erasing = threads.submit(client.erase, "s")
            while tables_holding(client, "Quaxx"):
                time.sleep(0.01)

            assert client.enqueue(numbered(1)).accepted == 1
            assert not erasing.done()
            with pytest.raises(LanglaneError, match="another program is reading"):
                erasing.result()
            assert files_holding(client, "Quaxx") != []

        client.erase("s")
        assert files_holding(client, "Quaxx") == []


def test_the_monitor_clears_a_replaced_text_once_the_reader_is_gone(embedded, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    with embedded.client() as client:
        client.init(LABELS, "R1")
        client.enqueue([SECRET])
        with closing(sqlite3.connect(client.deployment.database.name)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM messages").fetchall()
            client.enqueue([SECRET | {"text": "[redacted]"}], update=True)
        assert files_holding(client, "Quaxx") != []

        client.work(["monitor"], drain=True)

        assert files_holding(client, "Quaxx") == []


def test_postgresql_takes_no_text_into_its_statistics(distributed, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    with distributed.client() as client:
        client.init(LABELS, "R1")
        client.enqueue([SECRET, *numbered(3)])
        client.work(drain=True)
        with client.deployment.database.read() as connection:
            connection.execute(text("ANALYZE"))
            sampled = connection.scalars(
                text("SELECT pg_stats::text FROM pg_stats WHERE schemaname = 'public'")
            ).all()

    assert any("m2" in each for each in sampled)
    assert not any("Quaxx" in each for each in sampled)


def test_a_full_backlog_refuses_an_import_but_not_a_live_message(client, site):
    with site.client(task=client.settings.task, max_backlog=1100) as limited:
        with pytest.raises(BacklogError, match="1,024 of this call were accepted"):
            limited.enqueue(numbered(1200))
        limited.enqueue(numbered(76, start=2000))
        assert limited.enqueue([SECRET]).accepted == 1
        limited.work(drain=True)

        assert limited.enqueue(numbered(1200)).accepted == 176


def test_a_backup_restores_results_and_pending_work(client, site, postgresql):
    client.enqueue(numbered(3))
    client.work(drain=True)
    client.enqueue([SECRET])
    if url := client.settings.database_url:
        programs, restored = (
            Path(postgresql.program).resolve().parent,
            {"database_url": postgresql.new_database()},
        )
        subprocess.run([programs / "pg_dump", "-Fc", "-f", "dump", url], check=True)
        subprocess.run(
            [programs / "pg_restore", "-d", restored["database_url"], "dump"], check=True
        )
    else:
        restored = {"home": site.folder / "restored"}
        restored["home"].mkdir()
        site.run("backup", "restored/langlane.db")

    with site.client(task=client.settings.task, **restored) as copy:
        copy.work(drain=True)
        assert list(copy.results())[:3] == list(client.results())
        assert copy.status().messages.done == 4
