"""Finds where a message's closing and signature start."""

import re
from collections.abc import Sequence

from langlane.text.courtesies import is_closing, is_thanks
from langlane.text.links import has_words
from langlane.text.parts import Part, Role
from langlane.text.shapes import (
    COLONS,
    RULE,
    STOPS,
    has_contact,
    is_brief,
    is_formula,
    is_name,
    is_prose,
    may_be_name,
)

_DELIMITER = re.compile(r"--|—|__")
_POSTSCRIPT = re.compile(r"(?i)p?p\.? ?s\b|追伸")
# A longer tail is more likely to be a pasted log or a second message.
_MOST_SIGNATURE_LINES = 30
_LONGEST_SIGNATURE_LINE = 500
_MOST_CARD_LINES = 6
_LONGEST_CARD_LINE = 120


def with_signature_apart(parts: Sequence[Part]) -> list[Part]:
    """A postscript or a question is the sender's wherever it stands."""
    parts = list(parts)
    filled = [at for at, part in enumerate(parts) if part.is_body]
    said = next(
        (place for place, at in enumerate(filled) if has_words(parts[at].text)), len(filled)
    )
    for place in range(max(said + 1, len(filled) - _MOST_SIGNATURE_LINES), len(filled)):
        above, start = filled[place - 1], filled[place]
        tail = [parts[at].text for at in filled[place:]]
        if _opens_signature(tail, parts[above].text, is_after_blank=start - above > 1):
            for at in filled[place:]:
                if not _is_afterthought(parts[at].text):
                    parts[at] = parts[at].taken_for(Role.SIGNATURE)
            break
    return parts


def _opens_signature(tail: Sequence[str], above: str, *, is_after_blank: bool) -> bool:
    line, following = tail[0], tail[1] if len(tail) > 1 else ""
    if _DELIMITER.fullmatch(line) or is_closing(line):
        return not _is_sentence(following) or (line == "--" and above.endswith(STOPS))
    if is_thanks(line):
        return may_be_name(following) or (bool(following) and " " not in following)
    if RULE.fullmatch(line):
        return _is_card(tail[1:], needs_name=False)
    # After a colon comes what was announced, such as the words of an error.
    if above.endswith(COLONS) or not (is_after_blank or above.endswith(STOPS) or len(tail) > 2):
        return False
    if len(tail) == 1:
        return line.startswith(tuple("-–—~/")) and is_name(line) and line[0] != above[0]
    may_close = is_formula(line) or (is_brief(line) and line[0].isupper() and is_after_blank)
    if may_close and not line.endswith(("?", *COLONS)) and may_be_name(following):
        return is_formula(line) or is_prose(above)
    return _is_card(tail, needs_name=True)


def _is_sentence(line: str) -> bool:
    return is_prose(line) and not has_contact(line) and not may_be_name(line)


def _is_card(lines: Sequence[str], *, needs_name: bool) -> bool:
    """Short lines that lead to a phone number or an address."""
    for at, line in enumerate(lines[:_MOST_CARD_LINES]):
        if len(line) > _LONGEST_CARD_LINE or (_is_sentence(line) and line.count(" ") > 3):
            return False
        if has_contact(line) and (at or " | " in line or not needs_name):
            return may_be_name(lines[0]) or (not needs_name and not _is_sentence(lines[0]))
    return False


def _is_afterthought(line: str) -> bool:
    return bool(
        _POSTSCRIPT.match(line)
        or len(line) > _LONGEST_SIGNATURE_LINE
        or (line.endswith(("?", "？", "؟")) and is_prose(line))
    )
