"""Tells a mail's plain part that only points at its HTML part, in any language."""

import re

from langlane.text.links import without_links
from langlane.text.markup import without_markup

_NO_LETTER = re.compile(r"[\W\d_]+")
_LONGEST_STUB_LETTERS = 600
_JUDGED_CHARACTERS = 200_000
_COMPARED_LETTERS = 2000
# A word such as "refund", or two Chinese characters.
_FEWEST_HTML_BYTES = 6
# Unrelated sentences of one language share few runs of this length.
_RUN_LETTERS = 5


def is_stub(plain: str, html: str) -> bool:
    """Alternatives say the same. A short one that lacks most of what people see is no copy."""
    own = _letters(plain)
    if len(own) > _LONGEST_STUB_LETTERS:
        return False
    shown = _letters(without_markup(html[:_JUDGED_CHARACTERS]))[:_COMPARED_LETTERS]
    if len(shown.encode(errors="replace")) < _FEWEST_HTML_BYTES:
        return False
    starts = range(max(len(shown) - _RUN_LETTERS, 0) + 1)
    shared = sum(shown[start : start + _RUN_LETTERS] in own for start in starts)
    return 2 * shared < len(starts)


def _letters(text: str) -> str:
    return _NO_LETTER.sub("", without_links(text[:_JUDGED_CHARACTERS])).casefold()
