"""Recognises what gateways, lawyers and mail clients add to a message."""

import re
from collections.abc import Iterator, Sequence

from langlane.text.parts import Part, Role
from langlane.text.phrases import any_of, folded
from langlane.text.sentences import split_sentences
from langlane.text.shapes import RULED, is_prose

# A tag in brackets, a warning sign, or a word or two in capitals before a colon.
_ALERT = re.compile(
    r"[\[【][^\]】]{2,40}+[\]】]|[⚠❗※]|[*!]{2}|\W{0,4}+(?P<word>\w[\w ]{3,30}+)[:：!]"
)
# In bytes.
_SHORTEST_DISCLAIMER = 60
_SHORTEST_BANNER = 40
_BANNER_LINES = 3
_LONGEST_FOOTER = 120
_COMPLAINT = re.compile(r"\b(?:but|aber|mais|pero|mas|maar)\b")
_DEVICE = re.compile("iphone|ipad|android|samsung|galaxy|huawei|xiaomi|blackberry|outlook")
_MOST_FOOTER_WORDS = 8


def with_notices_apart(parts: Sequence[Part]) -> list[Part]:
    parts = [
        piece for at, part in enumerate(parts) for piece in _by_sentence(part, is_first=at == 0)
    ]
    filled = [at for at, part in enumerate(parts) if part.is_body]
    for at in filled:
        if RULED.fullmatch(parts[at].text):
            parts[at] = parts[at].taken_for(Role.NOTICE)
    for at in filled[: min(_BANNER_LINES, len(filled) - 1)]:
        if _is_banner(parts[at].text):
            parts[at] = parts[at].taken_for(Role.NOTICE)
    return parts


def names_a_phone(line: str) -> bool:
    return _DEVICE.search(line.lower()) is not None


def _is_banner(line: str) -> bool:
    alert = _ALERT.match(line)
    if alert is None or len(line.encode()) < _SHORTEST_BANNER:
        return False
    return alert["word"] is None or not any(map(str.islower, alert["word"]))


def _by_sentence(part: Part, *, is_first: bool) -> Iterator[Part]:
    """A disclaimer or a footer may start in the middle of a line."""
    sentences = split_sentences(part.text) if part.is_body else []
    start = len(sentences)
    if sentences and _is_legal(part.text):
        start = next((at for at, each in enumerate(sentences) if _opens_disclaimer(each)), start)
    # The first sentence of a message is no footer.
    earliest_footer = 1 if is_first else 0
    if start > earliest_footer and _is_footer(sentences[start - 1]):
        start -= 1
    if start == len(sentences):
        yield part
        return
    if start:
        yield Part(" ".join(sentences[:start]))
    yield Part(" ".join(sentences[start:]), Role.SIGNATURE)


def _is_footer(sentence: str) -> bool:
    """Such as "Sent from my iPhone", but not "Sent from my phone, but it never arrived"."""
    if len(sentence) > _LONGEST_FOOTER or sentence.endswith("?"):
        return False
    text = folded(sentence)
    return bool(
        names_a_phone(sentence)
        and any_of("sent").search(text)
        and text.count(" ") < _MOST_FOOTER_WORDS
        and not _COMPLAINT.search(text)
    )


def _is_legal(line: str) -> bool:
    if len(line.encode()) < _SHORTEST_DISCLAIMER or not is_prose(line):
        return False
    text = folded(line)
    if not any_of("secrecy").search(text):
        return False
    cues = len(set(any_of("legal").findall(text)))
    about_mail = any_of("this_mail").search(text)
    return about_mail is not None and cues >= (1 if about_mail.start() == 0 else 2)


def _opens_disclaimer(sentence: str) -> bool:
    text = folded(sentence)
    return bool(any_of("this_mail").match(text) or len(any_of("legal").findall(text)) >= 2)
