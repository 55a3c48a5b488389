"""Takes a form apart: the names of its fields, its short answers, and what the sender wrote."""

import re
from collections.abc import Iterator, Sequence

from langlane.text.parts import Part, Role
from langlane.text.shapes import Field, as_field, has_contact, is_brief, is_prose

Fields = dict[int, Field]

_VERSION = re.compile(r"\d\.\d")
# "From: Paris", "To: Rome" and "Date: 4 May" are part of a story.
_MOST_TOLD_FIELDS = 3
# A longer name is a sentence that announces something.
_MOST_NAME_WORDS = 9
# Prose has these shapes too, so they count only where a message has several.
_FEWEST_ALIKE = 3
_LONGEST_HEADING = 100
# In bytes.
_LONGEST_SURE_NAME = 30
_NUMBER = re.compile(r"\d\d?[.)] |\[\d\d?:\d\d(?::\d\d)?\] ")
_LOOSE_FIELD = re.compile(r"([^\W\d_][^.!:]{0,39}?)(?: [-–] | ?\.{4,}+ ?)(.+)")
_BRACKETED_FIELD = re.compile(r"[【\[]([^\W\d_][^\]】]{1,30}+)[\]】] ?(.*)")
_ASKED_FIELD = re.compile(r"([^?？؟.!]{5,60}+[?？؟]) (.+)")
# In bold, after a square or the like, or with the star of a required field.
_MARKED_HEADING = re.compile(r"\*{1,2}[^*]++\*{1,2}|[^*]++\*|[■□▼◆●◇].++")


def with_form_apart(parts: Sequence[Part]) -> list[Part]:
    """Unchanged if there is no form."""
    lines = {at: _unnumbered(part.text) for at, part in enumerate(parts) if part.is_body}
    fields = {
        at: field
        for at, line in lines.items()
        if (field := as_field(line)) and field.name.count(" ") < _MOST_NAME_WORDS
    }
    headings = {at: Field(line, "") for at, line in lines.items() if _is_heading(parts, at)}
    patterned = (headings, _matching(_LOOSE_FIELD, lines), _matching(_BRACKETED_FIELD, lines))
    alike = [found for found in patterned if len(found) >= _FEWEST_ALIKE]
    for found in alike:
        # "Parcel lost - please help" may be a subject above the fields.
        fields = {at: each for at, each in found.items() if at or not is_prose(each.value)} | fields
    fields = {at: field for at, field in fields.items() if not _is_sentence(at, fields)}
    opening = min(lines, default=0)
    fields = {
        at: field
        for at, field in fields.items()
        if not _is_statement(
            field, is_first=at == opening, has_answer=bool(_line_under(parts, at, fields))
        )
    }
    if len(fields) < 2:
        return list(parts)
    first, last = min(fields), max(fields)
    inner = {at: line for at, line in lines.items() if first < at < last and at - 1 in fields}
    asked = _matching(_ASKED_FIELD, inner).items()
    fields = {at: field for at, field in asked if has_contact(fields[at - 1].value)} | fields
    answers = [field.value or _line_under(parts, at, fields) for at, field in fields.items()]
    contacts = [answer for answer in answers if has_contact(answer)]
    is_form = (
        alike
        or contacts
        or len(fields) > _MOST_TOLD_FIELDS
        or fields.keys() == lines.keys()
        or any(_VERSION.search(answer) for answer in answers)
    )
    if not is_form:
        return list(parts)
    # Otherwise the fields are a device's details, and the message is the text around them.
    holds_message = any("@" in each for each in contacts) and any(
        is_prose(answer) and not has_contact(answer) for answer in answers
    )
    return list(_apart(parts, fields, Role.FRAME if holds_message else Role.BODY))


def _is_sentence(at: int, fields: Fields) -> bool:
    """ "The app says this: no network" may be the answer under a heading, or stand alone."""
    field, above = fields[at], fields.get(at - 1) or fields.get(at - 2)
    if not field.value or len(field.name.encode()) <= _LONGEST_SURE_NAME:
        return False
    return not above.value if above else at + 1 not in fields


def _is_statement(field: Field, *, is_first: bool, has_answer: bool) -> bool:
    """An item of a list has no answer, and nor has "It never came, here are my details:"."""
    if field.value:
        return False
    return not has_answer and (is_prose(field.name) or is_first)


def _unnumbered(line: str) -> str:
    number = _NUMBER.match(line)
    return line[number.end() :] if number else line


def _matching(pattern: re.Pattern[str], lines: dict[int, str]) -> Fields:
    return {
        at: Field(*found.groups()) for at, line in lines.items() if (found := pattern.match(line))
    }


def _is_heading(parts: Sequence[Part], at: int) -> bool:
    """A field's name on a line of its own: marked, or alone above its answer."""
    line = parts[at].text
    if len(line) > _LONGEST_HEADING or at + 1 == len(parts):
        return False
    if _MARKED_HEADING.fullmatch(line):
        return True
    around = [*parts[max(at - 1, 0) : at], *parts[at + 2 : at + 3]]
    is_pair = parts[at + 1].is_body and not any(part.text for part in around)
    return is_pair and (
        line.endswith(("?", "？", "؟"))
        or (is_brief(_unnumbered(line)) and line[-1].isalpha())
        or bool(_NUMBER.match(line))
    )


def _line_under(parts: Sequence[Part], at: int, fields: Fields) -> str:
    near = range(at + 1, min(at + 3, len(parts)))
    under = next((each for each in near if parts[each].text), at)
    return "" if under in fields else parts[under].text


def _apart(parts: Sequence[Part], fields: Fields, around: Role) -> Iterator[Part]:
    """`around` is the role of the lines above the first field and under the last."""
    first, last = min(fields), max(fields)
    is_answer_next = is_in_message = False
    for at, part in enumerate(parts):
        if at in fields:
            yield Part(fields[at].name, Role.HEADING)
            part, is_answer_next, is_in_message = Part(fields[at].value), True, False
        if not part.is_body:
            yield part
        elif is_answer_next:
            is_answer_next, is_in_message = False, is_prose(part.text)
            yield part if is_in_message else part.taken_for(Role.FIELD)
        elif is_in_message or first < at < last or (at > last and not fields[last].value):
            # A message may go on for paragraphs, and may open with a greeting.
            yield part
        else:
            yield part.taken_for(around)
