"""Recognises the ways in which a translation model visibly fails."""

from collections.abc import Sequence

from langlane.messages import normalised

_LONGEST_LOOP_TOKENS = 12
# "Very, very, very" is still language.
_NATURAL_REPEATS = 3
# English has more than half the letters of nearly any source. A short one proves nothing.
_LEAST_SHARE_OF_LETTERS = 0.25
_SHORTEST_JUDGED_SOURCE = 40


def output_cap(source_tokens: int) -> int:
    """More tokens than a faithful translation needs, even from a dense script."""
    return 3 * source_tokens + 16


def is_looping(source: Sequence[str], output: Sequence[str]) -> bool:
    repeats = _most_repeats(output)
    return repeats > _NATURAL_REPEATS and repeats > 2 * _most_repeats(source)


def is_cut_short(source: str, english: str) -> bool:
    """Whether a whole message came back empty, or far too short to say the same."""
    given, returned = (sum(map(str.isalnum, text)) for text in (source, english))
    if given < _SHORTEST_JUDGED_SOURCE:
        return not returned
    return returned < _LEAST_SHARE_OF_LETTERS * given


def is_unchanged(source: str, english: str) -> bool:
    """The English encoder cannot read a word that was only copied, and the direct one may."""
    given, returned = ("".join(filter(str.isalpha, normalised(text))) for text in (source, english))
    return given == returned


def _most_repeats(tokens: Sequence[str]) -> int:
    """How many times in a row the most repeated phrase comes."""
    most = 1
    for period in range(1, _LONGEST_LOOP_TOKENS + 1):
        run = 0
        for earlier, token in zip(tokens, tokens[period:], strict=False):
            run = run + 1 if token == earlier else 0
            most = max(most, 1 + run // period)
    return most
