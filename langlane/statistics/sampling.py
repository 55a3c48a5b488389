"""Which messages are audited, and in what order a trial takes them."""

import hashlib
from collections.abc import Mapping

from pydantic import BaseModel

from langlane.messages import Lane, normalised

# A small deployment may audit this many a day, whatever share of its traffic that is.
FREE_AUDITS_A_DAY = 200


class AuditPlan(BaseModel):
    """A router's `audit_rate`, `audit_budget` and `challengers`."""

    rate: float | None
    budget: float
    challengers: tuple[Lane, ...]
    # The operator listed them, and they are not just the default.
    names_challengers: bool = True


def keyed_hash(key: str, text: str) -> bytes:
    return hashlib.blake2b(text.encode(), key=key.encode(), digest_size=16).digest()


def text_key(key: str, text: str) -> str:
    """The same for copies of a text, and no use for guessing it without the key."""
    return keyed_hash(key, normalised(text)).hex()


def draw_and_rank(key: str, message_id: int) -> tuple[float, int]:
    """A point in [0, 1) to compare with the rate, and an independent place in the order."""
    digest = keyed_hash(key, str(message_id))
    return int.from_bytes(digest[:6]) / 2**48, int.from_bytes(digest[6:13])


def audit_rates(traffic: Mapping[str, int], budget: float) -> dict[str, float]:
    """Each language gets an equal number of audits, and what a rare one cannot use goes to the
    rest. `traffic` is the last day's, and `budget` the share of it that may be audited."""
    left = max(budget * sum(traffic.values()), FREE_AUDITS_A_DAY if budget else 0)
    rates = {}
    for place, (language, count) in enumerate(sorted(traffic.items(), key=lambda item: item[1])):
        audits = min(count, left / (len(traffic) - place))
        rates[language] = audits / count
        left -= audits
    return rates
