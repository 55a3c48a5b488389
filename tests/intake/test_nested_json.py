import json
import tracemalloc

import pytest

from langlane.errors import InputError
from langlane.intake.message_file import Columns, MessageFile
from langlane.messages import Row

ROW = {"id": 7, "body": "No parcel"}
AUTHOR = {"id": 99, "description": "I sell hats"}
REPLIES = [{"id": 8, "body": "We are sorry"}]


@pytest.fixture
def read(save):
    def rows(*values, name="export.json", indent=None, **named):
        path = save("\n".join(json.dumps(value, indent=indent) for value in values), name)
        return [
            (row.message.id, row.message.text) if isinstance(row, Row) else row.cause
            for row in MessageFile(path, Columns(**named))
        ]

    return rows


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "export",
    [
        {"Beiträge": [ROW]},
        {"id": 1, "name": "Shop help", "posts": [ROW]},
        {"message": "OK", "status": 200, "payload": [ROW]},
        {"errors": [], "messages": [], "result": [ROW]},
        {"users": [AUTHOR] * 3000, "posts": [ROW]},
        {"tags": ["a", "b"], "_embedded": {"threads": [ROW]}},
        {"content": [ROW], "totalElements": 1},
        {"hits": {"hits": [{"_id": 7, "_source": {"body": "No parcel"}}]}},
        {"data": {"posts": {"edges": [{"cursor": "x", "node": ROW | {"author": AUTHOR}}]}}},
        {"value": [{"id": 7, "body": {"contentType": "html", "content": "No parcel"}}]},
        {"result": [{"number": {"value": "7"}, "id": 7, "description": {"value": "No parcel"}}]},
        {"result": [{"update_id": 1, "message": {"message_id": 7, "text": "No parcel"}}]},
        [{"id": 7, "user": AUTHOR, "source": {"id": 5, "body": "No parcel"}}],
        [{"id": 7, "source.body": "No parcel"}],
        ROW | {"comments": REPLIES},
        ROW | {"messages": REPLIES},
        {"id": 7, "source": {"body": "No parcel"}, "conversation_parts": {"parts": REPLIES}},
    ],
    ids=lambda export: json.dumps(export)[:40],
)
def test_rows_and_their_text_are_found_under_any_key(read, export, indent):
    assert read(export, indent=indent) == [("7", "No parcel")]


def test_lines_with_lists_of_their_own_stay_rows(read):
    line = {"id": 7, "subject": "Late", "comments": REPLIES}
    with pytest.raises(InputError, match="no message body"):
        read(line, line, name="export.jsonl")
    named = read(line, line, name="export.jsonl", text=("subject", "comments.body"))
    assert named == [("7", "Late\nWe are sorry")] * 2


def test_another_list_of_messages_is_pointed_out_and_can_be_named(read, caplog):
    export = {"comments": REPLIES, "cases": [ROW]}
    assert read(export) == [("7", "No parcel")]
    assert "under 'comments' are left out" in caplog.text
    assert read(export, text=("comments.body",)) == [("8", "We are sorry")]


def test_two_nested_bodies_stop_the_command(read):
    with pytest.raises(InputError, match=r"'first\.body' or 'last\.body'.*--text-column"):
        read([{"first": {"body": "a"}, "last": {"body": "b"}}])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Post.Words", "inner"),
        ("feed.post.words", "inner"),
        ("post.a.b", "dotted key"),
        ("post.same", "real column"),
        ("parts.words", "one\ntwo"),
        ("parts.1.words", "two"),
    ],
)
def test_a_path_names_a_nested_column_unless_a_real_one_has_its_name(read, path, text):
    row = {
        "post": {"words": "inner", "a.b": "dotted key", "same": "nested"},
        "post.same": "real column",
        "parts": [{"words": "one"}, {"words": "two"}],
    }
    assert read({"feed": [row]}, text=(path,)) == [(None, text)]


def test_every_column_option_takes_a_path(save):
    row = {"a": {"t": "Hallo", "n": 7, "l": "de"}, "tags": [{"name": "x"}, {"name": "y"}]}
    path = save(json.dumps([{"a": None}] * 1500 + [row]), "t.json")
    *_, last = MessageFile(path, Columns(("a.t",), "a.n", "a.l", "tags.name"))
    message = last.message
    assert (message.text, message.id, message.language, message.label) == (
        "Hallo",
        "7",
        "de",
        "x,y",
    )
    assert message.input == row
    with pytest.raises(InputError, match=r"no column 'a\.x'"):
        MessageFile(path, Columns(("a.x",)))


def test_a_path_into_jiras_fields_is_followed(read):
    page = {"issues": [{"id": "1", "key": "A-1", "fields": {"summary": "Late"}}]}
    assert read(page, text=("fields.summary",)) == [("A-1", "Late")]


def test_a_list_of_whole_messages_is_not_run_together_as_pieces(read):
    chats = [{"messages": [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]}]
    assert read(chats, text=("messages",)) == ["text: must be text"]


def test_a_link_behind_a_piece_of_text_is_kept(read):
    pieces = ["Win ", {"type": "text_link", "text": "here", "href": "https://spam.example"}]
    assert read([{"text": pieces}]) == [(None, "Win here (https://spam.example)")]


@pytest.mark.parametrize(
    ("message", "service"),
    [
        ({"id": 7, "text": "Hi"}, {"id": 8, "type": "service", "action": "pin", "text": ""}),
        ({"id": 7, "object": {"content": "Hi"}}, {"id": 8, "type": "Announce", "object": "url"}),
        ({"id": 7, "content": "Hi"}, {"id": 8, "content": "", "reblog": {"content": "Theirs"}}),
        ({"id": 7, "text": "Hi"}, {"subtype": "channel_join", "text": "<@U1> has joined"}),
    ],
)
def test_service_records_are_skipped_and_counted(read, caplog, message, service):
    assert read([service, message]) == [("7", "Hi")]
    assert "such as joins, boosts or a footer: 1" in caplog.text


def test_a_picture_with_no_caption_is_rejected_and_not_skipped(read):
    assert read([{"type": "message", "photo": "a.jpg", "text": ""}]) == ["text: is empty"]


def test_slacks_days_can_be_joined_and_their_times_are_ids(read):
    first = {"client_msg_id": "0b7e1c52-9d1f-4a6e", "text": "Hi", "ts": "1767225600.000100"}
    second = {"subtype": "bot_message", "text": "Ho", "ts": "1767312000.000200"}
    assert read([first], indent=4) == [(first["ts"], "Hi")]
    assert read([first], [second], indent=4) == [(first["ts"], "Hi"), (second["ts"], "Ho")]


@pytest.mark.parametrize(
    ("beside", "is_partial"),
    [
        ({"next_page": "https://desk.example/2"}, True),
        ({"total": 2}, True),
        ({"count": "2"}, True),
        ({"totalSize": 1, "done": False}, True),
        ({"isLast": False}, True),
        ({"@odata.nextLink": "https://desk.example/2"}, True),
        ({"pages": {"next": {"page": 2}}}, True),
        ({"pages": {"total_pages": 3}}, True),
        ({"meta": {"has_more": True}}, True),
        ({"response_metadata": {"next_cursor": "abc"}}, True),
        ({"next_page": None, "count": 1}, False),
        ({"response_metadata": {"next_cursor": ""}}, False),
        ({"meta": {"has_more": False}, "links": {"next": "https://desk.example/2"}}, False),
        ({"invoice": {"total": 250}}, False),
    ],
)
def test_a_part_of_a_paged_reply_gets_a_warning(read, caplog, beside, is_partial):
    assert read({"tickets": [ROW]} | beside) == [("7", "No parcel")]
    assert ("paged reply" in caplog.text) == is_partial


def test_all_pages_in_one_file_get_no_warning(read, caplog):
    pages = [{"total": 2, "next_page": link, "posts": [ROW]} for link in ("two", None)]
    assert len(read(*pages)) == 2
    assert not caplog.text


def test_large_lists_under_any_key_are_streamed(save):
    rows = [{"id": n, "post": {"body": f"{n} {'word ' * 400}"}} for n in range(4000)]
    content = json.dumps({"log": [{"line": "a" * 2000}] * 4000, "feed": {"entries": rows}})
    path = save(content, "big.json")
    tracemalloc.start()
    try:
        assert sum(isinstance(row, Row) for row in MessageFile(path)) == len(rows)
        assert tracemalloc.get_traced_memory()[1] < len(content) / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id": 1, "posts": [{"body": "a"}, {"body": "b', "item 2 is not valid JSON"),
        ('{"posts": [{"body": "a"}, {"body": "LONG"}]}', "item 2 is longer than the limit"),
        ('{"posts": [{"body": "a"}, DEEP]}', "item 2 is nested deeper"),
    ],
)
def test_limits_and_syntax_hold_under_any_key(save, content, cause):
    content = content.replace("LONG", "a" * 34_000_000).replace("DEEP", "[" * 100_000)
    with pytest.raises(InputError, match=cause):
        MessageFile(save(content, "t.json"))


@pytest.mark.parametrize("around", ["```json\n%s\n```\n", "// Saved on Monday\n%s"])
@pytest.mark.parametrize("export", [[ROW], {"posts": [ROW]}])
def test_a_fence_or_a_comment_around_a_document_is_passed_over(save, around, export):
    [row] = MessageFile(save(around % json.dumps(export, indent=1), "t.json"))
    assert row.message.text == "No parcel"


def test_a_broken_first_line_costs_only_itself(save):
    path = save('{"id": 1, "parts": [{"text": "a"}, \n{"id": 2, "text": "b"}\n', "t.jsonl")
    broken, row = MessageFile(path)
    assert (broken.number, row.message.text) == (1, "b")


@pytest.mark.parametrize(
    ("rest", "text"),
    [
        ('"text": "b", "rating": NaN}', "b"),
        ('"text": "b\tc"}', "b\tc"),
        ('"text": "\\ude00b"}', "\ufffdb"),
        ('"text": "b"},', "b"),
    ],
)
def test_an_array_that_is_not_quite_json_is_read_with_its_long_ids(save, rest, text):
    content = f'[{{"id": 1, "text": "a"}}, {{"id": {10**24 + 1}, {rest}]'
    _, row = MessageFile(save(content, "t.json"))
    assert (row.message.id, row.message.text) == (str(10**24 + 1), text)
