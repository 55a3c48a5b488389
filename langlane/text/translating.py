"""Which parts of a message are translated, and how their English is written and read back."""

from collections.abc import Sequence
from typing import NamedTuple

from langlane.policies.models import Preparation
from langlane.text.parts import MACHINE_MADE, Part, Role, joined
from langlane.text.preparation import message_proper, take_apart
from langlane.text.sentences import split_sentences
from langlane.text.shapes import is_prose
from langlane.text.windows import WINDOW, size

_CHARACTERS_PER_WINDOW = 100
# A longer message is no mere pointer at the mail under it.
_LONGEST_NOTE = 200
_ASIDE_MARK = "> "


class TranslationSource(NamedTuple):
    proper: list[Part]
    # Parts that may hold the request or an offence after all. Only their English can tell.
    asides: list[Part]
    # Links' words and code, which need no translator.
    untranslated: list[Part]
    is_cut: bool = False

    @property
    def lines(self) -> list[str]:
        return [part.text for part in (*self.proper, *self.asides)]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def written(self, english: Sequence[str]) -> str:
        """A line for each of `lines`, with the asides quoted."""
        lines = [" ".join(line.split()) for line in english]
        asides = (_ASIDE_MARK + line for line in lines[len(self.proper) :])
        return "\n".join([*lines[: len(self.proper)], *asides])

    def read(self, translation: str, preparation: Preparation) -> list[Part]:
        """The parts of what `written` gave, each in the role of its original."""
        originals, lines = [*self.proper, *self.asides], translation.split("\n")
        if len(originals) != len(lines) or len(lines) == 1:
            return take_apart(translation, preparation) + self.untranslated
        english = (line.removeprefix(_ASIDE_MARK) for line in lines)
        parts = (part._replace(text=text) for part, text in zip(originals, english, strict=True))
        return [part for part in parts if part.text] + self.untranslated


def source_of(text: str, preparation: Preparation) -> TranslationSource:
    """Translating costs far more than encoding, so its bounds are lower."""
    parts = take_apart(text, preparation)
    proper = message_proper(parts)
    chosen = set(proper)
    others = [part for part in parts if part not in chosen]
    untranslated = [part for part in others if part.role in MACHINE_MADE]
    whole, most = joined(proper), preparation.max_windows * _CHARACTERS_PER_WINDOW
    if preparation.enabled and len(whole) > most:
        whole = "\n".join(dict.fromkeys(split_sentences(whole)))
        is_cut = len(whole) > most
        ends = f"{whole[: most // 2]}\n{whole[-most // 2 :]}" if is_cut else whole
        return TranslationSource(
            proper=[Part(ends)], asides=[], untranslated=untranslated, is_cut=is_cut
        )
    deepest = proper[0].depth + 1 if size(whole) <= _LONGEST_NOTE else proper[0].depth
    asides, room = [], WINDOW
    for part in sorted(others, key=_promise):
        if part.depth <= deepest and _may_matter(part) and room > 0:
            asides.append(part._replace(text=part.text[:WINDOW]))
            room -= size(part.text)
    return TranslationSource(proper=proper, asides=asides, untranslated=untranslated)


def _promise(part: Part) -> tuple[bool, bool, int]:
    return part.role is not Role.GREETING, not part.is_body, part.depth


def _may_matter(part: Part) -> bool:
    if part.role in (*MACHINE_MADE, Role.HEADING) or (part.depth and not part.is_body):
        return False
    return part.role in (Role.BODY, Role.GREETING, Role.SUBJECT) or is_prose(part.text)
