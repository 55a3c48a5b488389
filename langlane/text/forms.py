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
    patterned = _patterned_fields(parts, lines)
    fields = _without_prose(_candidate_fields(lines, patterned), parts, min(lines, default=0))
    if len(fields) < 2:
        return list(parts)
    fields = _questions_under_contacts(fields, lines) | fields
    answers = [field.value or _line_under(parts, at, fields) for at, field in fields.items()]
    if not (patterned or fields.keys() == lines.keys() or _are_answers_of_form(answers)):
        return list(parts)
    return list(_apart(parts, fields, Role.FRAME if _hold_message(answers) else Role.BODY))


def _patterned_fields(parts: Sequence[Part], lines: dict[int, str]) -> list[Fields]:
    """The fields of each shape without a colon that the message has several of."""
    headings = {at: Field(line, "") for at, line in lines.items() if _is_heading(parts, at)}
    by_shape = (headings, _matching(_LOOSE_FIELD, lines), _matching(_BRACKETED_FIELD, lines))
    return [found for found in by_shape if len(found) >= _FEWEST_ALIKE]


def _candidate_fields(lines: dict[int, str], patterned: Sequence[Fields]) -> Fields:
    """Where a line has two shapes, `name: value` wins, and then the earlier pattern."""
    fields = {
        at: field
        for at, line in lines.items()
        if (field := as_field(line)) and field.name.count(" ") < _MOST_NAME_WORDS
    }
    for found in patterned:
        for at, field in found.items():
            # "Parcel lost - please help" may be a subject above the fields.
            if at > 0 or not is_prose(field.value):
                fields.setdefault(at, field)
    return fields


def _without_prose(fields: Fields, parts: Sequence[Part], opening: int) -> Fields:
    named = {at: field for at, field in fields.items() if not _is_sentence(at, fields)}
    return {
        at: field
        for at, field in named.items()
        if not _is_statement(
            field, is_first=at == opening, has_answer=bool(_line_under(parts, at, named))
        )
    }


def _questions_under_contacts(fields: Fields, lines: dict[int, str]) -> Fields:
    """Such as "What went wrong? It never came", between a mail address and a later field."""
    last = max(fields)
    under_contacts = {
        at: line
        for at, line in lines.items()
        if at < last and at - 1 in fields and has_contact(fields[at - 1].value)
    }
    return _matching(_ASKED_FIELD, under_contacts)


def _are_answers_of_form(answers: Sequence[str]) -> bool:
    return len(answers) > _MOST_TOLD_FIELDS or any(
        has_contact(answer) or _VERSION.search(answer) for answer in answers
    )


def _hold_message(answers: Sequence[str]) -> bool:
    """Otherwise the fields are a device's details, and the message is the text around them."""
    has_address = any("@" in answer and has_contact(answer) for answer in answers)
    return has_address and any(is_prose(answer) and not has_contact(answer) for answer in answers)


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
        at: Field(name=found[1], value=found[2])
        for at, line in lines.items()
        if (found := pattern.match(line))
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
            part = Part(fields[at].value)
            is_answer_next, is_in_message = True, False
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
