import datetime
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from langlane.errors import InputError
from langlane.intake.message_file import MessageFile
from langlane.reports.results import write_rows


def test_cells_keep_their_meaning(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "text", "day", "at", "amount", "open"])
    book.active.append(
        [7, "a", datetime.date(2026, 5, 4), datetime.datetime(2026, 5, 4, 9), 1.5, True]
    )
    book.active["A2"].number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    [row] = MessageFile(tmp_path / "t.xlsx")
    expected = ["00007", "a", "2026-05-04", "2026-05-04 09:00:00", 1.5, True]
    assert list(row.message.input.values()) == expected


def test_the_sheet_with_the_rows_is_chosen_and_others_are_named(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Cover").write_column(0, 0, ["Report", "May"])
        book.add_worksheet("May").write_column(0, 0, ["text", "a"])
        book.add_worksheet("June").write_column(0, 0, ["text", "b"])
        book.get_worksheet_by_name("May").write_formula(50, 0, '="c"', None, "c")
    rows = MessageFile(tmp_path / "t.xlsx")
    assert [(row.number, row.message.text) for row in rows] == [(2, "a"), (51, "c")]
    assert "'June'" in caplog.text
    assert "Cover" not in caplog.text


def test_a_big_workbook_is_streamed(save):
    texts = [" ".join(map(str, range(number, number + 800))) for number in range(2000)]
    path = save([["text"], *([text] for text in texts)], "t.xlsx")
    tracemalloc.start()
    try:
        assert all(
            row.message.text == text for row, text in zip(MessageFile(path), texts, strict=True)
        )
        assert tracemalloc.get_traced_memory()[1] < sum(map(len, texts)) / 4
    finally:
        tracemalloc.stop()


@pytest.fixture
def edit(save, tmp_path):
    """A workbook of one row, each of whose parts has passed through `change`."""

    def write(change):
        with (
            zipfile.ZipFile(save([["text"], ["a"]], "good.xlsx")) as good,
            zipfile.ZipFile(tmp_path / "edited.xlsx", "w", zipfile.ZIP_DEFLATED) as edited,
        ):
            for name in good.namelist():
                edited.writestr(name, change(good.read(name).decode()))
        return tmp_path / "edited.xlsx"

    return write


@pytest.mark.parametrize(
    ("before", "piece", "times", "cause"),
    [
        ("</sheetData>", " ", 30_000_000, "200 times its size"),
        ("</sheetData>", "<a>", 1000, "nested deeper"),
        ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]>', 1, "entities"),
        ("</sheetData>", '<row r="999999999"/>', 1, "more rows"),
        ("</sheetData>", '<row><c r="ZZZ3"/></row>', 1, "more columns"),
        ("</sheetData>", '<row><c r="ZZZZ3"/></row>', 1, "more columns"),
        ("</sheetData>", '<row><c t="s"><v>9</v></c></row>', 1, "not there"),
        ("</sheetData>", "<row>", 1, "Cannot read"),
    ],
)
def test_a_hostile_or_damaged_workbook_is_refused(edit, before, piece, times, cause):
    with pytest.raises(InputError, match=cause):
        MessageFile(edit(lambda part: part.replace(before, piece * times + before)))


def test_a_row_whose_cells_share_one_long_text_is_refused(save):
    with pytest.raises(InputError, match="row 2 is longer than the limit"):
        MessageFile(save([["text"], ["a" * 32_000] * 600], "t.xlsx"))


ODDITIES = {
    "claims every cell": {'ref="A1:A2"': 'ref="A1:XFD1048576"'},
    "claims one cell": {'ref="A1:A2"': 'ref="A1"'},
    "odd font": {'<color theme="1"/>': '<color rgb="red"/>'},
    "odd date of saving": {"Z</dcterms:created>": "noon</dcterms:created>"},
    "unknown attribute": {"<workbookView ": '<workbookView WindowWidth="9" '},
    "style that is not there": {'<c r="A2"': '<c r="A2" s="99"'},
    "not a number": {"</row></sheetData>": '<c r="B2"><v>NaN</v></c></row></sheetData>'},
    "strict": {
        "schemas.openxmlformats.org/spreadsheetml/2006": "purl.oclc.org/ooxml/spreadsheetml",
        "schemas.openxmlformats.org/officeDocument/2006": "purl.oclc.org/ooxml/officeDocument",
    },
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_a_workbook_from_another_program_reads_the_same(edit, oddity):
    def change(part):
        for usual, odd in ODDITIES[oddity].items():
            part = part.replace(usual, odd)
        return part

    assert [(row.number, row.message.text) for row in MessageFile(edit(change))] == [(2, "a")]


def test_no_row_is_lost_where_row_numbers_repeat(edit):
    again = '<row r="2"><c t="inlineStr"><is><t>b</t></is></c></row></sheetData>'

    rows = MessageFile(edit(lambda part: part.replace("</sheetData>", again)))

    assert [row.message.text for row in rows] == ["a", "b"]


PIECES = ["a", " ", "\n", "=", "<r>", "</r>", "&", "_x000D_", "\x07", "😀", "007", '"']


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join).filter(str.strip), min_size=1))
def test_any_texts_come_back_from_a_written_workbook(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "generated.xlsx"
    write_rows([{"text": text} for text in texts], path, ["text"])
    assert [row.message.text for row in MessageFile(path)] == texts
