"""What a line looks like, in any language."""

import re
from typing import NamedTuple

from langlane.text.links import LETTER, LINK, without_links

STOPS = tuple(".!?。！？؟।።")
COMMAS = (",", "،", "，", "、", "፣")
COLONS = (":", "：")
RULE = re.compile(r"[-_=*~—─━ـ]{3,}+")
# Words between rules, as in "----- Original Message -----".
RULED = re.compile(r"[-_=#—–]{2,}+ ?[^\W\d_].{2,150}[-_=#—–]{2}")

_MOST_NAME_WORDS = 4
_NAME_PARTICLES = frozenset(
    {"van", "von", "de", "der", "den", "da", "di", "del", "la", "al", "bin"}
)
_LONGEST_FORMULA = 40
# In bytes, which even out scripts that say more with a character.
_LONGEST_CASELESS_NAME = 36
_SHORTEST_CASELESS_PROSE = 24
_LONGEST_REMARK = 18
_PHONE = re.compile(
    r"\+\d[\d ()./-]{7,20}+|\b(?i:tel|phone|mobile?|fax|[tmp])\b[.:]{1,2} ?[\d(+]"
    r"|(?<![\w#-])\(?0\d{1,3}\)?[ /-]\d[\d -]{5,12}+"
)
_FIELD = re.compile(
    r"(?:[^\w\s*] ?){0,2}+\*{0,2}(?P<name>[^\W\d_][^:：=*\t.!?。]{0,70}+[.?]?+)\*{0,2}"
    r"(?:[:：](?!//|\S++$(?<=[a-z/]))|=|\t)\*{0,2}\s*+(?P<value>.*)"
)


class Field(NamedTuple):
    name: str
    value: str


def as_field(line: str) -> Field | None:
    """A `name: value` line. The value is empty where it follows on the next line."""
    found = _FIELD.match(line)
    # A time has a colon too.
    if found is None or (
        found["name"][-1].isdigit() and line[found.end("name") + 1 :][:1].isdigit()
    ):
        return None
    return Field(found["name"].strip(), found["value"].strip())


def is_caseless(line: str) -> bool:
    return line.lower() == line.upper()


def is_name(line: str) -> bool:
    """A few capitalised words, as a person or a company signs."""
    words = line.lstrip("-–—~/ ").split(maxsplit=_MOST_NAME_WORDS)
    return (
        0 < len(words) <= _MOST_NAME_WORDS
        and not line.endswith(("?", "!", ":"))
        and not any(map(str.isdigit, line))
        and all(word[0].isupper() or word in _NAME_PARTICLES for word in words)
    )


def may_be_name(line: str) -> bool:
    """Also in a script without capitals, and with a title or a company after it."""
    start = re.split(r"[|,(]| [-–·/] ", line, maxsplit=1)[0].strip()
    if is_caseless(start) and LETTER.search(start) and not line.endswith(STOPS):
        return len(start.encode()) <= _LONGEST_CASELESS_NAME and start.count(" ") <= 1
    return is_name(start)


def is_brief(line: str) -> bool:
    return (
        len(line) <= _LONGEST_FORMULA
        and line.count(" ") < _MOST_NAME_WORDS
        and not any(map(str.isdigit, line))
    )


def is_remark(text: str) -> bool:
    """So little, such as "please refund", that it leans on the words beside it."""
    return len(text.encode()) <= _LONGEST_REMARK


def is_formula(line: str) -> bool:
    """A few words and a comma, as greetings and closings are."""
    return line.endswith(COMMAS) and is_brief(line)


def is_prose(line: str) -> bool:
    """Words that may say something, as names, titles, numbers and addresses do not."""
    text = without_links(line)
    words = text.split()
    small = sum(word[0].islower() for word in words)
    if small >= 2:
        return 2 * small >= sum(word[0].isupper() for word in words)
    caseless = len("".join(filter(is_caseless, LETTER.findall(text))).encode())
    return caseless >= _SHORTEST_CASELESS_PROSE or (
        bool(small or caseless) and line.endswith(STOPS)
    )


def has_contact(line: str) -> bool:
    """A table's row is no contact, and nor is a link that a sentence mentions."""
    if _PHONE.search(line) or " | " in line:
        return not line.startswith("|")
    rest, links = LINK.subn(" ", line)
    return links > 0 and (":" in rest or not any(word[0].islower() for word in rest.split()))
