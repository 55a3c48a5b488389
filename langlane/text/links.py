"""URLs and mail addresses, which are written in English whatever the message's language."""

import re

# Each form starts only where a run of its characters starts, so no run is scanned twice.
ADDRESS = r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++"
_URL = r"(?i:(?:https?|ftp)://|(?<![a-z0-9])(?:www\.|mailto:|tel:\+))[!-;=?-~]++"
_BARE_URL = (
    r"(?<![A-Za-z0-9.@/-])[A-Za-z0-9-]++(?:\.[a-z0-9-]++)++(?<=[a-z]{2})/[a-z][!-;=?-~]{7,}+"
)
LINK = re.compile(f"[<(\\[]?(?:{_URL}|{ADDRESS}|{_BARE_URL})[>)\\]]?")
LETTER = re.compile(r"[^\W\d_]")
_HOST = re.compile(r"(?i)[<(\[]?(?:[a-z]++://)?(?:www\.)?([a-z0-9-]++(?:\.[a-z0-9-]++)++)(?![@_])")


def without_links(text: str) -> str:
    return LINK.sub(lambda link: _stop_of(link[0]), text) if _may_have_link(text) else text


def host_of(link: str) -> str:
    """In a form that is still a link. Nothing for a mail address."""
    host = _HOST.match(link)
    return (f" www.{host[1].lower()}" if host else "") + _stop_of(link)


def has_words(text: str) -> bool:
    """Whether there is more than digits, punctuation, emoji and addresses."""
    return LETTER.search(without_links(text)) is not None


def _may_have_link(text: str) -> bool:
    return "/" in text or "@" in text or ":" in text or "www." in text or "WWW." in text


def _stop_of(link: str) -> str:
    """A URL takes in the stop that ends its sentence."""
    return link[-1] if link[-1] in ".,!?" else " "
