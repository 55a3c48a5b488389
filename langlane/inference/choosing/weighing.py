"""From the odds of a message's lines to its request."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langlane.inference.choosing.odds import CEILINGS, overall_odds
from langlane.text.links import has_words
from langlane.text.parts import MACHINE_MADE, Part, Request, Rival, Role, joined
from langlane.text.shapes import is_brief, is_prose
from langlane.text.windows import size

# Filler is short, so only so many characters of a line are judged.
LONGEST_JUDGED = 1500
# In log odds: a line is read from here whatever the others say, and in plain text from lower down.
_READ_FROM = 0.0
_PLAIN_READ_FROM = -2.5
_WIDEST_RIVAL_GAP = 4.5
_CLOSE_GAP = 2.0
_MOST_OF_A_KIND = 4
_OPENING_LINES = 2
_LONGEST_CHAT = 45


class Judgement(NamedTuple):
    odds: float
    says_something: bool
    is_offence: bool
    is_suspect: bool


def is_plain(parts: Sequence[Part]) -> bool:
    """A subject and a body, or paragraphs of prose, with no sign of a mail or a form."""
    if not all(part.is_body and not part.depth for part in parts):
        return False
    return len(parts) == 2 or is_chat(parts) or all(is_prose(part.text) for part in parts[1:])


def is_chat(parts: Sequence[Part]) -> bool:
    """Too short to hold a banner, and its words alone would fit labels by chance."""
    return size(joined(parts)) <= _LONGEST_CHAT


def weigh(
    parts: Sequence[Part],
    judged: Mapping[int, Judgement],
    *,
    keeps_body: bool,
    for_learned_lane: bool,
) -> Request:
    """`judged` is by place. A line of the body that was not judged is read."""
    overall = {at: overall_odds(parts[at], each.odds) for at, each in judged.items()}
    # Among equals, as under a ceiling, the line that says more comes first.
    ranked = sorted(judged, key=lambda at: (-overall[at], -judged[at].odds))
    # Code may win the label as a rival, but it is never the message, nor gives it its language.
    best = next((at for at in ranked if parts[at].role not in MACHINE_MADE), ranked[0])
    read = _lines_to_read(parts, judged, best, keeps_body=keeps_body)
    offences, asides, rivals = [], [], []
    for at in (at for at in ranked if at not in read):
        part, its = parts[at], judged[at]
        text, gap = part.text[:LONGEST_JUDGED], overall[best] - overall[at]
        if its.is_offence and not part.depth:
            offences.append(text)
            continue
        is_aside = its.is_suspect
        if for_learned_lane:
            # Handles would teach a model who is written to, in place of what is said.
            is_aside = _may_greet(part, at) or (is_aside and part.role is not Role.TOKENS)
        if is_aside and not part.depth:
            asides.append(text)
        says_something = its.says_something or part.role is Role.SUBJECT
        contends = its.is_offence or (says_something and _is_senders(part))
        if part.role is Role.CODE:
            gap = _contending_gap(overall[best])
        elif contends:
            gap = min(gap, _contending_gap(overall[best]))
        if gap <= _WIDEST_RIVAL_GAP:
            rivals.append(Rival(text, gap, is_close=contends or gap <= _CLOSE_GAP))
    return Request(
        text=joined(parts[at] for at in sorted(read)),
        offences=tuple(offences[:_MOST_OF_A_KIND]),
        asides=tuple(asides[:_MOST_OF_A_KIND]),
        rivals=tuple(sorted(rivals, key=lambda rival: rival.gap)[:_MOST_OF_A_KIND]),
    )


def _contending_gap(best_odds: float) -> float:
    """The furthest that a line which says something falls behind, whatever its role. So after a
    wrong guess at its role it can still win or ask for a review, the more so against filler."""
    return min(max(1.5 + 0.6 * best_odds, 0.25), 3.5)


def _is_senders(part: Part) -> bool:
    return not part.depth and part.role not in MACHINE_MADE


def _lines_to_read(
    parts: Sequence[Part], judged: Mapping[int, Judgement], best: int, *, keeps_body: bool
) -> set[int]:
    """Of the sender's own lines, and of the mail that has the best line."""
    read_from = _PLAIN_READ_FROM if is_plain(parts) else _READ_FROM
    places = [at for at, part in enumerate(parts) if part.depth in (0, parts[best].depth)]
    open_to_all = (
        at for at in places if parts[at].role not in CEILINGS.keys() - {parts[best].role}
    )
    read = {best, *(at for at in open_to_all if at in judged and judged[at].odds >= read_from)}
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
