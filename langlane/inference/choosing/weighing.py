"""From the odds of a message's lines to its request."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langlane.inference.choosing.odds import overall_odds
from langlane.text.links import has_words
from langlane.text.parts import MACHINE_MADE, Part, Request, Rival, Role, joined
from langlane.text.shapes import is_brief, is_prose

# Filler is short, so only so many characters of a line are judged.
LONGEST_JUDGED = 1500
# In log odds: a line is read from here whatever the others say, and in plain text from lower down.
_READ_FROM = 0.0
_PLAIN_READ_FROM = -2.5
_WIDEST_RIVAL_GAP = 4.5
_NARROWEST_GAP_OF_CODE = 2.0
_MOST_OF_A_KIND = 4
_OPENING_LINES = 2


class Judgement(NamedTuple):
    odds: float
    is_offence: bool
    is_suspect: bool


def is_plain(parts: Sequence[Part]) -> bool:
    """A subject and a body, or paragraphs of prose, with no sign of a mail or a form."""
    if not all(part.is_body and not part.depth for part in parts):
        return False
    return len(parts) == 2 or all(is_prose(part.text) for part in parts[1:])


def weigh(
    parts: Sequence[Part],
    judged: Mapping[int, Judgement],
    *,
    keeps_body: bool,
    for_learned_lane: bool,
) -> Request:
    """`judged` is by place. A line of the body that was not judged is read."""
    overall = {at: overall_odds(each.odds, parts[at].depth) for at, each in judged.items()}
    # Among equals, as under a ceiling, the line that says more comes first.
    ranked = sorted(judged, key=lambda at: (-overall[at], -judged[at].odds))
    # Code may win the label as a rival, but it is never the message, nor gives it its language.
    best = next((at for at in ranked if parts[at].role not in MACHINE_MADE), ranked[0])
    read = _lines_to_read(parts, judged, best, keeps_body=keeps_body)
    offences, asides, rivals = [], [], []
    for at in (at for at in ranked if at not in read):
        part, gap = parts[at], overall[best] - overall[at]
        text, is_own = part.text[:LONGEST_JUDGED], not part.depth
        if is_own and judged[at].is_offence:
            offences.append(text)
            continue
        is_aside = judged[at].is_suspect
        if for_learned_lane:
            # Handles would teach a model who is written to, in place of what is said.
            is_aside = _may_greet(part, at) or (is_aside and part.role is not Role.TOKENS)
        if is_own and is_aside:
            asides.append(text)
        if part.role is Role.CODE:
            gap = max(gap, _NARROWEST_GAP_OF_CODE)
        if gap <= _WIDEST_RIVAL_GAP:
            rivals.append(Rival(text, gap))
    return Request(
        text=joined(parts[at] for at in sorted(read)),
        offences=tuple(offences[:_MOST_OF_A_KIND]),
        asides=tuple(asides[:_MOST_OF_A_KIND]),
        rivals=tuple(rivals[:_MOST_OF_A_KIND]),
    )


def _lines_to_read(
    parts: Sequence[Part], judged: Mapping[int, Judgement], best: int, *, keeps_body: bool
) -> set[int]:
    """Of the sender's own lines, and of the mail that has the best line."""
    read_from = _PLAIN_READ_FROM if is_plain(parts) else _READ_FROM
    places = [at for at, part in enumerate(parts) if part.depth in (0, parts[best].depth)]
    read = {best, *(at for at in places if at in judged and judged[at].odds >= read_from)}
    for at in (at for at in places if parts[at].is_body):
        text = parts[at].text
        if has_words(text):
            is_read = at not in judged or len(text) > LONGEST_JUDGED
        else:
            # A link or an emoji on a line of its own goes with the line beside it.
            is_read = not read.isdisjoint((at - 1, at + 1))
        if is_read or keeps_body:
            read.add(at)
    return read


def _may_greet(part: Part, place: int) -> bool:
    is_short_opening = place < _OPENING_LINES and part.is_body and is_brief(part.text)
    return is_short_opening or part.role is Role.GREETING
