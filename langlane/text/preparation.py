"""Takes a message apart. Every stage reads it through this."""

import re
from collections.abc import Iterable, Sequence

from langlane.policies.models import Preparation
from langlane.text.characters import (
    BLANKS,
    STACKED,
    STYLED,
    is_shouted,
    plain_characters,
    without_shouting,
)
from langlane.text.links import has_words
from langlane.text.machine_text import split_off_code, split_off_markup, with_tokens_apart
from langlane.text.mail import mail_parts
from langlane.text.markup import without_markup
from langlane.text.parts import Part, Role, joined
from langlane.text.sentences import split_sentences

# Raised whenever a message would be read differently, so that `classify` and `replay` reuse no
# older result. Stored policies get the new rules too, and a migration must close the open trials.
RULES = 3

# One line without these is taken for a bare message.
_MAIL_SIGN = re.compile(
    r"[\n\r<>@]|--|##-|^\w{2,3} ?: |Sent from my|From: |egards,|Grüße|Cordialement"
)
_OTHER_SIGN = re.compile(
    # No sign starts with a space or with these letters, and saying so halves the search.
    "(?![ a-vx-z])(?:"
    f"[&/{{`{STYLED}{BLANKS}]|www\\.|\\[(?:image:|cid:|[~^])|:[a-z][\\w+-]++:|[|!](?<=[a-z].)\\S|{STACKED})"
)
# Three in a row of the Latin, Greek, Cyrillic or Armenian capitals.
_CAPITALS = re.compile("[A-ZÀ-ÞĞİŞŁΆ-ΫЀ-ЯԱ-Ֆ]{3}")
# Where the message proper is looked for, until words are found.
_LIKELIEST = (
    Role.BODY,
    Role.EXCERPT,
    Role.SECTION,
    Role.FRAME,
    Role.SUBJECT,
    Role.FIELD,
    Role.NOTICE,
    Role.CODE,
)


def prepare(text: str, preparation: Preparation) -> str:
    """The message proper, as far as its structure tells, in plain characters."""
    return joined(message_proper(take_apart(text, preparation)))


def message_proper(parts: Sequence[Part]) -> list[Part]:
    if len(parts) == 1:
        return list(parts)
    for depth in sorted({part.depth for part in parts}):
        for role in _LIKELIEST:
            found = [part for part in parts if part.role is role and part.depth == depth]
            if any(has_words(part.text) for part in found):
                return found
    return [part for part in parts if part.role is not Role.TOKENS] or list(parts)


def take_apart(text: str, preparation: Preparation) -> list[Part]:
    """At least one part. Only markup and listed courtesies are in none."""
    if not preparation.enabled:
        return [Part(text)]
    if text.isprintable() and not (_MAIL_SIGN.search(text) or _OTHER_SIGN.search(text)):
        return [Part(_calm(text))]
    # Entities may spell invisible characters, and the parser must not be given a NUL.
    plain = plain_characters(text)
    if (visible := without_markup(plain)) != plain:
        visible = plain_characters(visible)
    lines, code = split_off_code(visible.splitlines())
    lines, tokens = split_off_markup(lines)
    lines = list(map(_spaced, lines))
    is_mail = preparation.strip_mail and _MAIL_SIGN.search(plain)
    parts = [
        *(mail_parts(lines) if is_mail else map(Part, lines)),
        Part(" ".join(code), Role.CODE),
        *tokens,
    ]
    found = _tidy(
        piece
        for part in parts
        for piece in with_tokens_apart(part, strip_links=preparation.strip_links)
    )
    if any(part.role is not Role.TOKENS and has_words(part.text) for part in found):
        return found
    return _tidy(map(Part, visible.splitlines())) or [Part(text)]


def _spaced(line: str) -> str:
    """A tab stays, since it sets a field's name apart."""
    return "\t".join(filter(None, (" ".join(cell.split()) for cell in line.split("\t"))))


def _tidy(parts: Iterable[Part]) -> list[Part]:
    tidied = (part._replace(text=_calm(" ".join(part.text.split()))) for part in parts)
    return [part for part in tidied if part.text]


def _calm(line: str) -> str:
    if not _CAPITALS.search(line):
        return line
    sentences = split_sentences(line)
    if not any(map(is_shouted, sentences)):
        return line
    return " ".join(map(without_shouting, sentences))
