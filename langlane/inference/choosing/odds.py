"""How likely a line is to be the request, as log odds.

The weights are rounded from a logistic regression on train rows in the development wrappers of
`benchmarks/wrappers`. Those of roles that the wrappers seldom show are set by judgement.
"""

import math

from langlane.inference.choosing.meanings import Meaning
from langlane.text.links import LINK
from langlane.text.notices import names_a_phone
from langlane.text.parts import Part, Role
from langlane.text.shapes import is_brief, is_name, is_prose

# What a line loses for each mail that it lies under.
_OLDER_DOUBT = 6.5
_OLDER_CEILING = -2.0
_DOUBTS = {
    Role.BODY: 0.0,
    Role.NOTICE: 1.0,
    Role.GREETING: 2.0,
    Role.FRAME: 2.5,
    Role.FIELD: 2.5,
    Role.EXCERPT: 3.0,
    Role.SIGNATURE: 3.5,
    Role.SUBJECT: 4.0,
    Role.SECTION: 1.0,
    Role.HEADING: 4.5,
    Role.CODE: 5.0,
    Role.TOKENS: 8.0,
}
# However much these say, they are labelled only where the sender's own lines say little.
CEILINGS = {
    Role.SIGNATURE: -0.5,
    Role.SUBJECT: -1.0,
    Role.SECTION: -1.0,
    Role.CODE: -1.5,
    Role.TOKENS: -math.inf,
}
_SAYING_FROM = 2.0
_FITTING_FROM, _FILLER_LEAD = 0.4, 0.1
_OFFENCE_FROM = 0.3
_SUSPECT_FROM = 0.12
_PLAINLY_FILLER = 0.72


def odds_by_meaning(meaning: Meaning) -> float:
    substance = min(max(meaning.substance, -1.0), 0.8)
    return 1.6 + 4.3 * substance - 8.3 * meaning.filler + 3.2 * meaning.label


def odds_of(part: Part, meaning: Meaning, *, is_first: bool) -> float:
    """Within its own mail. The first line is often a subject, whose capitals make it no name."""
    text = part.text
    by_shape = (
        2.4 * is_prose(text)
        - 3.0 * (is_name(text) and not is_first)
        - 2.0 * bool(LINK.search(text))
        - 2.0 * (names_a_phone(text) and not is_first)
    )
    return odds_by_meaning(meaning) + by_shape - _DOUBTS[part.role]


def overall_odds(part: Part, odds: float) -> float:
    """Older mail often says more than the reply, and still is seldom what the sender wants."""
    odds = min(odds, CEILINGS.get(part.role, math.inf))
    return min(odds - _OLDER_DOUBT * part.depth, _OLDER_CEILING) if part.depth else odds


def says_something(meaning: Meaning) -> bool:
    """Whether the line would pass for a request wherever it stood."""
    fits_a_label = meaning.label >= max(_FITTING_FROM, meaning.filler - _FILLER_LEAD)
    return fits_a_label or odds_by_meaning(meaning) >= _SAYING_FROM


def is_offence(meaning: Meaning) -> bool:
    """A warning against spam is about an offence, but is none."""
    return meaning.offence >= _OFFENCE_FROM and meaning.substance > 0


def may_offend(part: Part, meaning: Meaning) -> bool:
    """The examples hold few of the world's insults. So for moderation the burden is reversed: a
    few words that the sender typed count unless they are plainly filler."""
    if part.role is Role.HEADING:
        return False
    if part.role is Role.TOKENS or is_brief(part.text):
        return meaning.filler < _PLAINLY_FILLER or part.role is Role.GREETING
    return meaning.offence >= _SUSPECT_FROM
