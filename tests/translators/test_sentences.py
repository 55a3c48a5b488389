import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langlane.inference.translators.batching import padded_width, plan_batches
from langlane.inference.translators.trust import is_looping
from langlane.inference.translators.vocabulary import cut_to_fit
from langlane.text.characters import without_shouting
from langlane.text.links import has_words
from langlane.text.sentences import split_sentences

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@pytest.mark.parametrize(
    "marked",
    [
        "Hallo. |Wo ist mein Paket? |Danke!",
        "hallo. |wo bleibt es... |danke",
        "我忘了密码。|请帮忙！|谢谢",
        "「助けて。」|お願いします",
        "أين طلبي؟ |لم يصل",
        "আমার অর্ডার আসেনি। |সাহায্য করুন",
        "ሰላም።|እርዳኝ",
        "Hallo,\r\n|mein Paket fehlt\n\n|Gruß",
        "Il a dit « non. » |Merci.",
        "Dr. Weber zahlte z.B. 3.50 Euro, vgl. Nr. 7. Danke",
        "Am 3. Mai, am 24.12. und bei J. Weber",
        "Bestellung 4711. |Siehe shop.example.com/a?b=1 bitte.",
        "La Sra. García pagó 1.200,50. |Gracias.",
        "मेरा फ़ोन खराब है. |मदद करें",
        "나는 몰라요. |도와줘 제발 좀 해. |감사합니다",
    ],
)
def test_sentences_end_at_the_bars(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@seeded
@given(st.text(st.sampled_from('aZ1 .!?。؟።»"\n\u2028…') | st.characters()))
def test_splitting_loses_only_white_space(text):
    sentences = split_sentences(text)

    assert all(sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@pytest.mark.parametrize("text", ["4711", "😀!", "---", "https://example.com", "<a@example.com>"])
def test_text_without_words(text):
    assert not has_words(text)


@pytest.mark.parametrize("text", ["ok", "好", "siehe www.example.com", "请看https://example.com"])
def test_text_with_words(text):
    assert has_words(text)


@seeded
@given(st.lists(st.sampled_from(["▁a", "b", ","]), min_size=1), st.integers(1, 9))
def test_cutting_keeps_every_token_within_the_limit(tokens, limit):
    pieces = list(cut_to_fit(tokens, limit))

    assert [token for piece in pieces for token in piece] == tokens
    assert all(0 < len(piece) <= limit for piece in pieces)


def test_cut_prefers_a_clause_and_then_a_word():
    assert next(cut_to_fit(["▁a", "▁b", "▁c", ",", "▁d", "▁e", "▁f"], 6))[-1] == ","
    assert next(cut_to_fit(["▁a", "▁b", "▁c", "▁d", "▁e", "f", "g"], 6))[-1] == "▁d"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("WO IST MEIN PAKET?", "Wo ist mein paket?"),
        ("İPTAL EDİN", "İptal edin"),
        ("VPN?", "VPN?"),
        ("Meine IBAN und BIC", "Meine IBAN und BIC"),
        ("我的PAYPAL不能用", "我的PAYPAL不能用"),
    ],
)
def test_only_shouting_is_lowered(written, read):
    assert without_shouting(written) == read


def test_repeats_are_a_loop_unless_the_source_has_them():
    assert is_looping(["Hilfe"], ["I", "can", "not"] * 4)
    assert not is_looping(["sehr", "gut"], ["very"] * 3 + ["good"])
    assert not is_looping(["nein"] * 6, ["no"] * 6)


@seeded
@given(st.lists(st.integers(1, 170), max_size=200), st.integers(1, 8))
def test_batches_hold_each_sentence_once_and_one_width(lengths, streams):
    batches = list(plan_batches(lengths, streams))

    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len({padded_width(lengths[index]) for index in batch}) == 1 for batch in batches)


def test_small_job_is_shared_between_streams():
    assert [len(batch) for batch in plan_batches([10] * 8, streams=2)] == [4, 4]
