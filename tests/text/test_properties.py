import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langlane.messages import MAX_TEXT_CHARACTERS, storable
from langlane.policies.models import Preparation
from langlane.text.preparation import prepare, take_apart
from langlane.text.windows import WINDOW, size, windows

ON = Preparation()
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)

PIECES = [
    *"\n\r\t\0 <>&@:.,-\u200b\u200d\ud83d\u0301İＡ我",
    *("\n\n", "\n> ", "\n-- \n", "<p>", "</div>", "<blockquote>", "<!--", "<script>", "&#0;"),
    *("&#xD800;", "http://", "a@example.com", "From: ", "To: ", "Subject: ", "Fwd: ", " wrote:"),
    *("On 4 May 2026 09:12", "Hi", "Thanks", "Regards", "Ann", "-----Original Message-----"),
]
junk = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)
words = st.text("bcdfgxz", min_size=3, max_size=9)
sentences = st.lists(words, min_size=3, max_size=60).map(lambda some: " ".join(some) + ".")


@seeded
@given(junk.map(storable).filter(str.strip))
def test_any_message_gives_some_text_that_can_be_encoded(text):
    prepared = prepare(text, ON)
    assert prepared.strip()
    assert prepared == storable(prepared)
    assert all(map(all, windows(prepared, ON).windows))


@seeded
@given(sentences, st.sampled_from(["{}", "Hi,\n\n{}\n\nRegards,\nAnn", "<div>{}</div>"]), junk)
def test_prose_comes_through_whatever_is_quoted_under_it(prose, form, older):
    quoted = "".join(f"\n> {line}" for line in older.replace("<", "").splitlines())
    assert prepare(form.format(prose) + quoted, ON).startswith(prose)


@seeded
@given(junk, sentences, junk)
def test_a_line_of_prose_is_in_some_part_whatever_surrounds_it(above, prose, below):
    above, below = (text.replace("<", "").replace("&", "") for text in (above, below))
    parts = take_apart(storable(f"{above}\n\n{prose}\n\n{below}"), ON)
    assert any(prose in part.text for part in parts)


@settings(seeded, max_examples=50)
@given(st.lists(sentences, min_size=1, max_size=12), st.integers(2, 40))
def test_every_word_is_in_a_window_or_the_message_is_marked(parts, most):
    text = " ".join(parts)
    read = windows(text, Preparation(max_windows=most))
    encoded = set().union(*read.windows)
    assert len(encoded) <= most
    assert all(size(piece) <= WINDOW for piece in encoded)
    assert read.is_doubtful or set(" ".join(encoded).split()) >= set(text.split())
    assert len(" ".join(encoded)) <= len(text), "Some of the text is encoded twice."


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a@",
        "<",
        "<b></i>",
        "\u0301",
        "Re: ",
        "-",
        "> ",
        "a: b\n",
        "[a\n",
        "!a",
        "{code}",
        "Ann\n",
        ":a",
        "Ok. Thanks. ",
        "*",
    ],
)
def test_the_largest_message_is_prepared(unit):
    """Anything quadratic would take hours here."""
    text = "<p>x " + unit * ((MAX_TEXT_CHARACTERS - 5) // len(unit))
    assert prepare(text, ON)
