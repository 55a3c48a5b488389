"""Takes a mail's plain text apart, by its structure."""

import re
from collections.abc import Iterator, Sequence

from langlane.text.courtesies import (
    is_closing,
    is_thanks,
    with_closing_apart,
    with_greetings_apart,
    without_courtesies,
)
from langlane.text.forms import with_form_apart
from langlane.text.notices import with_notices_apart
from langlane.text.parts import Part, Role
from langlane.text.phrases import folded, is_made_of, phrases
from langlane.text.quotes import split_thread, with_attribution_apart, with_marks_on_own_lines
from langlane.text.shapes import COLONS, RULE, STOPS, as_field, is_name, is_remark
from langlane.text.signatures import with_signature_apart

# How far down a thread or a chain of forwards the message is looked for.
_MOST_LAYERS = 6
# The middle of a longer text, such as a pasted log, is not searched for forms and signatures.
_LINES_AT_EACH_END = 500
_LONGEST_NOTE = 120
_MOST_EXCERPT_LINES = 4
_PREFIX = re.compile(r"([^\W\d_]{1,12}+)(?:\[\d++\])? ?[:：] ?")
_LONGEST_UNLISTED_PREFIX = 3
# Gateways and help desks put one before the subject.
_TAG = re.compile(r"[\[【][^\]】]{2,24}+[\]】] ?(?=.{1,60}$)")
# Clients wrap plain text at 72 to 80 columns.
_WRAPPED_LENGTHS = range(55, 101)
_WIDEST, _WIDTH_SPREAD = 80, 10
_ITEM = re.compile(r"[-*•–—_=■\[]|\d{1,2}[.)] ")


def mail_parts(lines: Sequence[str]) -> Iterator[Part]:
    """The sender's lines, then those of each older mail."""
    if sum(map(bool, lines)) <= 3:
        lines = with_marks_on_own_lines("\n".join(lines)).split("\n")
    lines = [piece for line in lines for piece in with_attribution_apart(line)]
    if any(lines[1:]) and (tag := _TAG.match(lines[0])):
        yield Part(tag[0].strip("[]【】 "), Role.FIELD)
        lines[0] = lines[0][tag.end() :]
    subject, is_forward = _subject(lines)
    if subject is not None:
        yield subject
        lines = lines[1:]
    depth, body_role = 0, Role.BODY
    for _ in range(_MOST_LAYERS):
        thread = split_thread(lines)
        own = _own_parts(thread.own)
        said = " ".join(part.text for part in own if part.is_body)
        is_note = len(said) <= _LONGEST_NOTE and any(thread.older)
        is_pointer = is_note and is_made_of(folded(said), "pointer")
        for part in own:
            role = Role.NOTICE if is_pointer else body_role
            yield Part(part.text, role if part.is_body else part.role, depth)
        older_depth = depth + 1 if thread.is_sure else depth
        yield from (_introduction(line, older_depth) for line in thread.introductions)
        lines = thread.older
        # "The app shows:" goes on in the quote, and so does a short note under "Fwd:".
        leads_on = said.endswith(COLONS) or (is_forward and is_note) or is_pointer or not said
        if not thread.introductions and _is_excerpt(lines):
            is_needed = leads_on or is_remark(said)
            role = body_role if is_needed else Role.EXCERPT
            yield from (Part(line, role, depth) for line in _unwrapped(lines))
            return
        if not any(lines):
            return
        if not leads_on and thread.is_sure:
            depth, body_role = older_depth, Role.BODY
        elif not leads_on:
            body_role = Role.SECTION
        is_forward = False
    yield from (Part(line, body_role, depth) for line in lines)


def _subject(lines: Sequence[str]) -> tuple[Part | None, bool]:
    """The first line if it is marked as a reply's or a forward's, and whether as a forward's."""
    line, start, kinds = lines[0], 0, set()
    while prefix := _PREFIX.match(line, start):
        name = folded(prefix[1])
        if name in phrases("forward_prefix") or name in phrases("reply_prefix"):
            kinds.add("forward" if name in phrases("forward_prefix") else "reply")
        # "UPS:" and "App:" look the same, but have no older mail under them.
        elif start or len(name) > _LONGEST_UNLISTED_PREFIX or not split_thread(lines[1:]).is_sure:
            break
        start = prefix.end()
    if not start:
        return None, False
    is_forward = kinds == {"forward"}
    return Part(line[start:], Role.BODY if is_forward else Role.SUBJECT), "forward" in kinds


def _is_excerpt(quoted: Sequence[str]) -> bool:
    inner = split_thread(quoted)
    return 0 < len(quoted) <= _MOST_EXCERPT_LINES and not (inner.introductions or inner.older)


def _introduction(line: str, depth: int) -> Part:
    """A form may have been taken for headers, so their values are kept."""
    field = as_field(line)
    return Part(field.value, Role.FIELD, depth) if field else Part(line, Role.NOTICE, depth)


def _own_parts(lines: Sequence[str]) -> list[Part]:
    if len(lines) > 2 * _LINES_AT_EACH_END:
        head, tail = lines[:_LINES_AT_EACH_END], lines[-_LINES_AT_EACH_END:]
        middle = _unwrapped(lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END])
        return [*_own_parts(head), *map(Part, middle), *_own_parts(tail)]
    cells = (cell for line in _unwrapped(lines) for cell in _cells(line))
    parts = [Part(piece) for cell in cells for piece in with_closing_apart(cell)]
    for step in (with_notices_apart, with_form_apart, with_greetings_apart, with_signature_apart):
        parts = step(parts)
    return [
        piece
        for part in parts
        if part.text and not RULE.fullmatch(part.text) and part.text != "--"
        for piece in without_courtesies(part)
    ]


def _cells(row: str) -> list[str]:
    """A table's row of two cells is a field. In a wider one, each cell is a line."""
    if row.startswith("|") and row.endswith("|"):
        row = "\t".join(cell.strip() for cell in row.split("|") if cell.strip("-: "))
    return row.split("\t") if row.count("\t") > 1 else [row]


def _unwrapped(lines: Sequence[str]) -> list[str]:
    """Joins the lines of a sentence, which would otherwise be read and translated apart."""
    groups: list[list[str]] = []
    for line in lines:
        if groups and _continues(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [" ".join(group) for group in groups]


def _continues(group: Sequence[str], line: str) -> bool:
    previous = group[-1]
    if not line or len(previous) not in _WRAPPED_LENGTHS or "\t" in previous:
        return False
    if previous.endswith((*STOPS, *COLONS)) and len(group) == 1:
        return False
    if line[0].islower():
        return not as_field(line)
    is_full = len(previous) <= _WIDEST < len(previous) + len(line.partition(" ")[0]) + _WIDTH_SPREAD
    return is_full and not (
        _ITEM.match(line) or as_field(line) or is_name(line) or is_closing(line) or is_thanks(line)
    )
