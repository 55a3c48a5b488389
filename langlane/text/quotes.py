"""Separates what the sender wrote from the older mail that is quoted or forwarded with it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from langlane.text.links import ADDRESS
from langlane.text.phrases import any_of, folded, phrases
from langlane.text.shapes import COLONS, RULE, RULED, STOPS, Field, as_field

_QUOTE_MARK = re.compile(r">(?![\d=]|[_.]<|:[(\[]) ?")
_ADDRESS = re.compile(ADDRESS)
_TIME = re.compile(r"\d[:h]\d\d|(?<![\d.])\d\d?\.\d\d(?:\.\d\d)?(?![\d.])")
_YEAR = re.compile(r"(?<!\d)(?:19|20|25)\d\d(?!\d)|\d[./-] ?\d\d?[./-] ?\d\d")
_HELP_DESK_MARK = re.compile(r"##-.*-##")
# In bytes.
_SHORTEST_REPLY_MARK = 20
_LONGEST_ATTRIBUTION = 300
_MOST_ATTRIBUTION_LINES = 3
_LONGEST_SEPARATOR = 90
_MOST_HEADER_LINES = 16
_LONGEST_HEADER_NAME = 24

# Exports that put a body on one line leave these marks in the middle of it.
_RUN_IN = re.compile(
    r"(?<= )(?:-{3,12}+ ?[^\W\d_][^\n-]{3,40}+-{3,12}+|##-[^\n#]{3,100}-##"
    r"|(?:On|Am|Le|El|Em|Op|Il giorno) (?=[^\n]{0,20}\d)[^\n<]{8,120}+"
    r"<[^\n<>]{3,100}+>[^\n:]{0,20}+:"
    r"|(?:From|Von|De|Van|Da) ?: "
    r"(?=[^\n]{3,120} (?:Sent|Date|Gesendet|Envoyé|Enviado|Verzonden) ?:))"
)
_RUN_IN_HEADER = re.compile(
    r" (?=(?:Sent|Date|To|Subject|Gesendet|An|Betreff|Envoyé|Objet|Enviado|Asunto|Verzonden) ?:)"
)
_ATTRIBUTION_AND_MORE = re.compile(
    rf"[^<>:]{{0,60}}\d[:.]\d\d[^<>]{{0,80}}+<{ADDRESS}>[^:：]{{0,30}}+[:：](?= ?\S)"
)


class Thread(NamedTuple):
    own: list[str]
    # The attributions and headers that lead to the older mail.
    introductions: list[str]
    older: list[str]
    # Whether each of the older lines had a `>`.
    is_marked: bool

    @property
    def is_sure(self) -> bool:
        """Whether a mail client introduced the older lines. People write headings and dates too."""
        if not self.introductions:
            # Apple Mail quotes the introduction too.
            start = _next_filled(self.older, 0)
            return any(self.older[start : start + 1]) and _introduction(self.older, start) > 0
        text = " ".join(self.introductions)
        return (
            len(self.introductions) >= _MOST_ATTRIBUTION_LINES
            or bool(_ADDRESS.search(text) or _HELP_DESK_MARK.search(text))
            or bool(
                any_of("wrote").search(folded(text)) or any_of("separator").search(folded(text))
            )
            or self.is_marked
        )


def with_marks_on_own_lines(text: str) -> str:
    """For a mail whose line breaks were lost."""
    found = _RUN_IN.search(text)
    if found is None:
        return text
    own, mark, older = text[: found.start()], found[0], text[found.end() :]
    if mark.endswith(": "):
        return f"{own}\n" + _RUN_IN_HEADER.sub("\n", mark + older, count=3)
    return f"{own}\n{mark}\n{older}"


def with_attribution_apart(line: str) -> list[str]:
    """Some clients go on with the older mail in the line that introduces it."""
    found = _ATTRIBUTION_AND_MORE.match(line) if "@" in line else None
    if found is None or _signs(found[0]) < 3:
        return [line]
    return [found[0], line[found.end() :].lstrip()]


def split_thread(lines: Sequence[str]) -> Thread:
    """A reply may be under or between quotes that are marked."""
    own: list[str] = []
    introductions: list[str] = []
    older: list[str] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        if mark := _QUOTE_MARK.match(line):
            older.append(line[mark.end() :])
            own.append("")
        elif line and (length := _introduction(lines, at)):
            introductions.extend(lines[at : at + length])
            at += length
            if not _is_quote_next(lines, at):
                older += lines[at:]
                return Thread(own=own, introductions=introductions, older=older, is_marked=False)
            continue
        else:
            own.append(line)
        at += 1
    return Thread(own=own, introductions=introductions, older=older, is_marked=True)


def _introduction(lines: Sequence[str], at: int) -> int:
    """How many lines from here introduce an older mail. Mostly none."""
    line = lines[at]
    if len(line) <= _LONGEST_SEPARATOR and (RULED.fullmatch(line) or line.endswith(COLONS)):
        start = _next_filled(lines, at + 1)
        headers = _headers(lines, start, is_announced=not line.endswith(COLONS))
        if headers or folded(line) in phrases("separator"):
            return start - at + headers
    if _is_reply_mark(lines, at):
        return 1
    is_under_rule = any(RULE.fullmatch(above) for above in lines[max(at - 2, 0) : at])
    return _headers(lines, at, is_announced=is_under_rule) or _attribution(lines, at)


def _is_reply_mark(lines: Sequence[str], at: int) -> bool:
    """Such as "--- Reply above this line ---". A heading is shorter, and a banner comes first."""
    line = lines[at]
    if _HELP_DESK_MARK.fullmatch(line):
        return True
    words = RULED.fullmatch(line) and folded(line)
    if not words or len(words.encode()) < _SHORTEST_REPLY_MARK:
        return False
    above = [each for each in lines[max(at - _MOST_HEADER_LINES, 0) : at] if each]
    return bool(above) and (above[-1].endswith(STOPS) or not lines[at - 1])


def _next_filled(lines: Sequence[str], at: int) -> int:
    return next((near for near in range(at, min(at + 3, len(lines))) if lines[near]), at)


def _is_quote_next(lines: Sequence[str], at: int) -> bool:
    return bool(_QUOTE_MARK.match(next(filter(None, lines[at : at + 5]), "")))


def _signs(text: str) -> int:
    return sum(bool(sign.search(text)) for sign in (_ADDRESS, _TIME, _YEAR))


def _attribution(lines: Sequence[str], at: int) -> int:
    """The length of "On DATE, NAME wrote:", which clients wrap."""
    text = ""
    for end, line in enumerate(lines[at : at + _MOST_ATTRIBUTION_LINES], at + 1):
        if not line and text.endswith("<"):
            continue
        text = f"{text} {line}"
        if not line or _QUOTE_MARK.match(line) or len(text) > _LONGEST_ATTRIBUTION:
            return 0
        if end > at + 1 and _signs(line) >= 2 and _YEAR.search(line):
            # This one is whole, and those above it are the sender's.
            return 0
        if line.rstrip("- \u200f").endswith((*COLONS, "wrote")):
            is_set_apart = at == 0 or not lines[at - 1]
            is_quote_next = _is_quote_next(lines, end)
            return end - at if _is_attribution(text, is_quote_next, is_set_apart) else 0
        if not (_ADDRESS.search(text) or _YEAR.search(text)):
            return 0
    return 0


def _is_attribution(text: str, is_quote_next: bool, is_set_apart: bool) -> bool:
    signs = _signs(text)
    # "On 3 May 2026 your agent wrote:" is part of the story, unless a marked quote follows.
    if any_of("wrote").search(folded(text)):
        return is_quote_next or signs >= 2 or ("<" in text and "@" in text)
    if _ADDRESS.search(text):
        return signs + is_quote_next + ("<" in text) >= 3
    return signs + is_quote_next + is_set_apart >= 3


def _headers(lines: Sequence[str], at: int, *, is_announced: bool) -> int:
    """The length of a block of mail headers."""
    fields: list[Field] = []
    length, is_spaced = 0, False
    for offset, line in enumerate(lines[at : at + _MOST_HEADER_LINES]):
        field = as_field(line)
        if field and len(field.name) <= _LONGEST_HEADER_NAME and (field.value or "@" in lines[at]):
            fields.append(field)
        elif not fields:
            return 0
        elif not line and offset == length and (is_spaced or length == 1):
            # HTML may put a blank line under each header.
            is_spaced = True
            continue
        # A long list of recipients is wrapped.
        elif offset > length or "@" not in line:
            break
        length = offset + 1
    return length if len(fields) >= 2 and _are_headers(fields, is_announced) else 0


def _are_headers(fields: Sequence[Field], is_announced: bool) -> bool:
    """A form has names and addresses too, but it does not start with a sender and a time."""
    names = [folded(field.name) for field in fields]
    has_sender = "@" in fields[0].value
    addresses = sum("@" in field.value for field in fields)
    is_dated = any(_TIME.search(each.value) and _YEAR.search(each.value) for each in fields[:4])
    if not phrases("from_header").isdisjoint(names if is_announced else names[:1]):
        is_full = len(fields) >= 3 and not phrases("subject_header").isdisjoint(names)
        is_short_form = len(fields) == 2 and names[1] in phrases("subject_header")
        if (has_sender or is_full) and not is_short_form:
            return True
    if is_dated and _signs(fields[1].value) >= 2 and len(fields) in (4, 5):
        return has_sender or is_announced or addresses != 1
    return is_dated + addresses + is_announced >= 2 and (has_sender or is_announced)
