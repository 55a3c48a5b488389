"""Exports on their way through a deployment."""

import json
from pathlib import Path

import pytest

from tests.samples import GERMAN

EXPORTS = Path(__file__).parent / "exports"
LABELS = {
    "billing": "a problem with an invoice, a payment or a refund",
    "login": "cannot sign in, forgot the password, account locked",
    "delivery": "a parcel is late, lost or has not been delivered",
    "bug": "the app crashes or shows an error",
}
EXPECTED = {
    "jira-spanish.csv": {"AYU-1": "login", "AYU-2": "delivery"},
    "jira-polish.csv": {"POM-1": "login", "POM-2": "delivery"},
    "servicenow.csv": {"INC0010001": "login", "INC0010002": "delivery"},
    "salesforce.csv": {"00001001": "login", "00001002": "delivery"},
    "telegram.json": {"1": "delivery", "2": "login"},
    "intercom.json": {"1": "delivery", "2": "bug"},
    "mastodon-outbox.json": {
        "https://example.social/s/1/activity": "delivery",
        "https://example.social/s/2/activity": "bug",
    },
    "plain-stub-1.eml": {"1@example.com": "delivery"},
}


@pytest.fixture
def client(embedded):
    with embedded.client() as client:
        client.init(LABELS, "R0")
        yield client


def test_each_export_is_labelled_rightly_with_no_option(client):
    labelled = {
        name: {result.id: result.label for result in client.classify(EXPORTS / name)}
        for name in EXPECTED
    }
    assert labelled == EXPECTED


def test_of_a_grown_export_only_the_new_rows_are_enqueued(client, save):
    export = (EXPORTS / "jira-spanish.csv").read_text(encoding="utf-8")
    client.enqueue(save(export))
    receipt = client.enqueue(save(f"{export}Me han cobrado dos veces,AYU-3,10003,Tarea,Abierta,\n"))
    assert (receipt.accepted, receipt.duplicates) == (1, 2)
    assert receipt.columns.text == ("Resumen", "Descripción")
    assert receipt.columns.id == "Clave de incidencia"


def test_commands_say_which_columns_they_took(client, embedded):
    said = "text from 'short_description' and 'description', ids from 'number'"
    for command in ("classify", "enqueue"):
        done = embedded.run(command, EXPORTS / "servicenow.csv")
        assert done.stderr.count(said) == 1
        assert "text from" not in done.stdout
    embedded.write("rows.csv", "text,label\nNo parcel,delivery\nLocked out,login\n")
    said = "text from 'text', no id column"
    assert said in embedded.run("replay", "rows.csv", "--policy", "R0").stderr
    assert said in embedded.run("learn", "rows.csv", expect=2).stderr


@pytest.mark.parametrize(
    ("header", "language", "warns"),
    [
        ("Ticket ID,Subject,Description", "en", True),
        ("Ticket ID,Subject,Description", "de", False),
        ("id,note,text", "en", False),
    ],
)
def test_a_help_desks_language_that_the_text_contradicts_gets_a_warning(
    client, save, caplog, header, language, warns
):
    [result] = client.classify(save(f'{header},Language\n1,,"{GERMAN}",{language}\n'))
    assert result.language == language
    assert ("row 2 says en and reads as de" in caplog.text) == warns


def test_skipped_records_move_no_generated_id(client, save):
    rows = [{"type": "service", "text": ""}, {"text": "No parcel"}]
    client.enqueue(save(json.dumps(rows), "chat.json"))
    client.work(drain=True)
    assert [result.id[-2:] for result in client.results()] == ["-2"]


def test_feedback_ids_match_whether_or_not_they_are_written_as_decimals(client, save):
    ids = ["101", "102", "102.0", "103.0", "007"]
    client.enqueue([{"id": id_, "text": "No parcel"} for id_ in ids])

    receipt = client.feedback(save("id,label\n101.0,bug\n102.0,bug\n103,bug\n7.0,bug\n101.5,bug\n"))

    assert [rejection.id for rejection in receipt.rejected] == ["7.0", "101.5"]
    assert client.feedback(dict.fromkeys(["101", "102.0", "103.0"], "bug")).unchanged == 3
    assert client.feedback({"102": "bug"}).recorded == 1
