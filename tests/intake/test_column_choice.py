import csv
import io

import pytest

from langlane.errors import InputError
from langlane.intake.feedback_file import read_feedback
from langlane.intake.message_file import Columns, MessageFile

SUMMARIES = ["I cannot sign in today", "My parcel is very late"]
BODIES = ["It began on Monday morning.", "It was due last Friday."]
NOTES = ["We reset the password for her.", "We sent him a new one."]
REQUESTS = [f"{summary}\n{body}" for summary, body in zip(SUMMARIES, BODIES, strict=True)]
KEYS, NUMBERS = ["SUP-1", "SUP-2"], ["10001", "10002"]


@pytest.fixture
def table(save):
    """Saves columns, each given as its name and its cells."""

    def write(*columns):
        text = io.StringIO()
        csv.writer(text).writerows(zip(*([name, *cells] for name, cells in columns), strict=True))
        return save(text.getvalue())

    return write


def ids(path, **named):
    return [row.message.id for row in MessageFile(path, Columns(**named))]


def texts(path, **named):
    return [row.message.text for row in MessageFile(path, Columns(**named))]


@pytest.mark.parametrize(
    "header",
    [
        "Resumen,Clave de incidencia,ID de la incidencia,Descripción",
        "RESUMEN,clave_de_incidencia,id_de_la_incidencia,descripcion",
        "Résumé,Clé de ticket,ID de ticket,Description",
        "Resumo,Chave da item,ID da item,Descrição",
        "Zusammenfassung,Vorgangsschlüssel:,Vorgangs-ID,Beschreibung",
        "Podsumowanie,Klucz zgłoszenia,Id. zgłoszenia,Opis",
        "Riepilogo,Chiave ticket,ID ticket,Descrizione",
        "Samenvatting,Issuecode,Issue-ID,Beschrijving",
        "Тема,Ключ проблемы,Идентификатор проблемы,Описание",
        "要約,課題キー,課題 ID,説明",
        "概要,问题关键字,问题ID,描述",
        "Short description,Number,Reassignment count,Description",
        "short_description,number,sys_id,description",
        "Subject,Case Number,Case ID,Description",
        "Asunto,Número del caso,Antigüedad,Descripción",
        "Objet,N° du ticket,Durée,Description",
    ],
)
def test_a_localised_export_gives_its_summary_and_key(table, header):
    # One word, and no number beside the key: only the names can tell.
    columns = [["Locked", "Late"], ["a7", "a9"], ["", ""], BODIES]
    path = table(*zip(header.split(","), columns, strict=True))
    assert texts(path) == [f"Locked\n{BODIES[0]}", f"Late\n{BODIES[1]}"]
    assert ids(path) == ["a7", "a9"]


@pytest.mark.parametrize("body", ["Description", "Opis", "Maelezo"])
def test_a_summary_and_a_key_in_an_unknown_language_are_found_by_their_contents(table, body):
    path = table(
        ("Muhtasari", SUMMARIES),
        ("Ufunguo", KEYS),
        ("Kitambulisho", NUMBERS),
        ("Mtumaji", ["Amina Binti Juma", "Baraka Ali Mushi"]),
        (body, BODIES),
    )
    assert (texts(path), ids(path)) == (REQUESTS, KEYS)


@pytest.mark.parametrize(
    "columns",
    [
        [("ID", KEYS), ("Description", BODIES), ("Resolution notes", NOTES)],
        [("ID", KEYS), ("What we did", NOTES), ("Description", BODIES)],
        [("ID", KEYS), ("Solución", NOTES), ("Descripción", BODIES)],
        [("ID", KEYS), ("Opis", BODIES), ("Ishod", NOTES)],
        [("ID", KEYS), ("Ishod", [NOTES[0], ""]), ("Opis", BODIES)],
    ],
)
def test_an_agents_notes_are_not_read_but_are_pointed_out(table, caplog, columns):
    assert texts(table(*columns)) == BODIES
    [notes] = [name for name, cells in columns if cells[0] == NOTES[0]]
    assert f"also has text in {notes!r}" in caplog.text
    assert NOTES[0] not in caplog.text


def test_names_dates_categories_and_copies_are_not_taken_for_text(table, caplog):
    path = table(
        ("id", KEYS),
        ("Mtumaji", ["Amina Juma", "Baraka Mushi"]),
        ("Tarehe", ["06 abr 2026, 10:15 a. m.", "07 abr 2026, 11:20 p. m."]),
        ("Hali", ["Waiting for the customer"] * 2),
        ("raw", BODIES),
        ("Opis", BODIES),
    )
    assert texts(path) == BODIES
    assert not caplog.text


def test_text_in_a_script_with_no_spaces_is_pointed_out(table, caplog):
    MessageFile(table(("body", BODIES), ("補足", ["荷物がまだ届きません", "ログインできません"])))
    assert "also has text in '補足'" in caplog.text


def test_where_the_request_cannot_be_told_from_the_notes_both_are_named(table):
    with pytest.raises(InputError, match=r"--text-column.*seems to be in 'Ombi', 'Jibu'"):
        MessageFile(table(("Namba", KEYS), ("Ombi", BODIES), ("Jibu", NOTES)))


def test_a_topic_is_not_put_before_the_text_that_it_labels(table):
    assert texts(table(("tema", ["acceso", "envío"]), ("texto", BODIES))) == BODIES
    assert texts(table(("tema", ["acceso", "envío"]), ("mensaje", BODIES)), label="tema") == BODIES
    bodies = [f"Mensaje {number}" for number in range(30)]
    assert texts(table(("tema", ["acceso", "envío"] * 15), ("mensaje", bodies))) == bodies


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Number", ["1", "2"]),
        ("Number", ["4915112345678", "4915112345679"]),
        ("Order", ["ORD-1", "ORD-2"]),
        ("Customer ID", ["C000123", "C000124"]),
        ("Case Number", ["00001001", "00001001"]),
    ],
)
def test_what_would_turn_rows_into_conflicts_is_no_id(table, name, cells):
    assert ids(table((name, cells), ("Description", BODIES))) == [None, None]


def test_a_column_that_may_be_the_id_is_pointed_out(table, caplog):
    assert ids(table(("Namba", NUMBERS), ("Description", BODIES))) == [None, None]
    assert "may have its ids in 'Namba'" in caplog.text


def test_a_plain_id_comes_before_any_other(table):
    assert ids(table(("CaseNumber", NUMBERS), ("Id", KEYS), ("Description", BODIES))) == KEYS


@pytest.mark.parametrize(
    "rows",
    [
        "Case Number,Subject,Description\n00001001,Late,No parcel",
        "Subject,Case Number,Description\nLate,00001001,No parcel",
    ],
)
def test_a_reports_footer_is_no_message(save, caplog, rows):
    path = save(f'{rows}\n\n\n"Cases"\n"Confidential, not to be passed on"\n"Made on 4 May"\n')
    assert (ids(path), texts(path)) == (["00001001"], ["Late\nNo parcel"])
    assert "a footer: 3" in caplog.text


def test_a_ticket_with_only_an_id_is_rejected_and_not_taken_for_a_footer(save):
    _, rejection = MessageFile(save("id,subject,body\n1,Late,No parcel\n\n2,,\n"))
    assert rejection.id == "2"


def test_ids_and_languages_can_be_turned_off(table):
    path = table(("id", KEYS), ("text", BODIES), ("language", ["de", "de"]))
    file = MessageFile(path, Columns(id="none", language="none"))
    assert [(row.message.id, row.message.language) for row in file] == [(None, None)] * 2


@pytest.mark.parametrize("name", ["Clave de incidencia", "number"])
def test_feedback_finds_the_id_that_enqueue_took(table, name):
    path = table((name, ["SUP-1", "SUP-1"]), ("label", ["login", "bug"]))
    assert [row.id for row in read_feedback(path)] == ["SUP-1", "SUP-1"]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Model,text\nXPS-13,The screen flickers\nWH-1000,No sound on the left\n", "text"),
        ("Conversation ID,text\n" + "".join(f"c{n % 19},Line {n}\n" for n in range(20)), "text"),
        ("comment,Opis\nThe parcel is late again,Czerwona lampa\n", "comment"),
    ],
)
def test_a_plain_table_gets_no_id_or_text_by_a_weak_guess(tmp_path, content, text):
    (tmp_path / "rows.csv").write_text(content, encoding="utf-8")

    columns = MessageFile(tmp_path / "rows.csv").columns

    assert (columns.id, columns.text) == (None, (text,))


def test_a_products_name_is_not_taken_for_a_summary(tmp_path):
    rows = ["id,Artikel,Nachricht", "7,Lampe mit rotem Schirm aus Stoff,Das Paket fehlt noch"]
    (tmp_path / "rows.csv").write_text("\n".join(rows), encoding="utf-8")

    assert MessageFile(tmp_path / "rows.csv").columns.text == ("Nachricht",)
