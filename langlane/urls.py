"""URLs that hold secrets: how they are read, and what may be shown of them.

Each client library splits a URL in its own way, and quotes the pieces when it fails. So they only
get URLs that were split here and written out again with every special character encoded.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from urllib.parse import parse_qsl, quote, unquote, urlencode

from langlane.errors import first_line

HIDDEN = "***"

_ENCODE = (
    "Percent-encode special characters in the password, and any @ after the host: "
    "%40 for @, %2F for /, %3F for ?, %23 for #, %26 for &, %25 for %, %20 for a space."
)
_UNCLEAR = f"It is unclear where the URL's password ends. {_ENCODE}"
_MALFORMED = f"The URL must look like scheme://user:password@host:port/path. {_ENCODE}"

_SCHEME = re.compile(r"([A-Za-z][\w+]*)://(.*)", re.S)
# By the standard, the user, password, host and port end at the first of these three.
_AUTHORITY = re.compile(r"([^/?#]*)(.*)", re.S)
_ADDRESS = re.compile(r"(\[[\w:.%-]+\]|[\w.,%-]*)(?::([0-9]{0,5}))?")
_PLAIN_PATH_SEGMENT = re.compile(r"[a-z_.-]{0,20}[0-9]?")


class UrlError(ValueError):
    """Its message quotes nothing of the URL."""


@dataclass(frozen=True, repr=False)
class Url:
    scheme: str
    # These two are decoded, and the rest are as they were written.
    user: str
    password: str
    host: str
    port: int | None
    path: str
    query: str

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self._address}"

    @property
    def shown(self) -> str:
        """A server's URL, with neither its user nor its options."""
        return self.origin + self.path

    @property
    def options(self) -> list[tuple[str, str]]:
        return parse_qsl(self.query, keep_blank_values=True)

    def encoded(self, options: list[tuple[str, str]]) -> str:
        """A server's URL with its secrets, in a form that every library reads alike."""
        credentials = quote(self.user, safe="")
        if self.password:
            credentials += ":" + quote(self.password, safe="")
        if credentials:
            credentials += "@"
        path = quote(self.path, safe="/%")
        query = "?" + urlencode(options, safe="/", quote_via=quote) if options else ""
        return f"{self.scheme}://{credentials}{self._address}{path}{query}"

    def require_clear_options(self, known: Collection[str]) -> None:
        """An unknown option after `password=` may be the rest of a password with an &."""
        from_password = dropwhile(lambda name: "password" not in name, dict(self.options))
        if any(name not in known for name in from_password):
            raise UrlError(f"The URL has an unknown option at or after its password. {_ENCODE}")

    def describe(self, error: BaseException) -> str:
        """The gist of a client library's error, without a password that the server repeated."""
        # Redis quotes the start of a command that it does not know, AUTH included.
        gist = first_line(error).partition(", with args beginning with")[0]
        passwords = [self.password, *(value for name, value in self.options if "password" in name)]
        for password in filter(None, passwords):
            gist = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", HIDDEN, gist)
        return gist

    @property
    def _address(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"


def parse_server_url(text: str) -> Url:
    """A database's or a broker's. A raw / ? or # in a password is fine if it has one reading."""
    scheme, authority, tail = _split(text.strip())
    if "@" in tail:
        credentials, _, place = (authority + tail).rpartition("@")
        is_in_an_option = re.search(r"\?.*=", credentials, re.S) is not None
        if ":" in authority and "@" not in credentials and not is_in_an_option:
            _, address, tail = _split(f"{scheme}://{place}")
            authority = f"{credentials}@{address}"
        elif ":" in credentials or not (is_in_an_option and tail.startswith("/")):
            raise UrlError(_UNCLEAR)
    url = _build(scheme, authority, tail)
    if not all("=" in option for option in url.query.split("&") if option):
        raise UrlError(_MALFORMED)
    return url


def parse_webhook_url(text: str) -> Url:
    """By the standard alone, since an @ is common in a web address's path and query."""
    scheme, authority, tail = _split(text)
    if "@" in tail and ":" in authority.rpartition("@")[0]:
        raise UrlError(_UNCLEAR)
    return _build(scheme, authority, tail.partition("#")[0])


def require_clear_webhook_url(text: str) -> Url:
    """Also refuses http://name:123/4@host, where the port may be the start of a password."""
    url = parse_webhook_url(text)
    if url.port is not None and "@" in _split(text)[2]:
        raise UrlError(_UNCLEAR)
    if " " in text or not text.isprintable():
        raise UrlError(_MALFORMED)
    return url


def shown_webhook_url(text: str) -> str:
    """Without the user and the query. The path ends where a token may start, as Slack's does."""
    try:
        url = require_clear_webhook_url(text)
    except UrlError:
        return HIDDEN
    segments = url.path.split("/")
    plain = list(takewhile(_PLAIN_PATH_SEGMENT.fullmatch, segments))
    path = url.path if plain == segments else "/".join([*plain, HIDDEN])
    return url.origin + path + (f"?{HIDDEN}" if url.query else "")


def _split(text: str) -> tuple[str, str, str]:
    """The scheme, the authority and what follows it."""
    if not (whole := _SCHEME.fullmatch(text)) or not (rest := _AUTHORITY.fullmatch(whole[2])):
        raise UrlError(_MALFORMED)
    return whole[1].lower(), rest[1], rest[2]


def _build(scheme: str, authority: str, tail: str) -> Url:
    credentials, _, place = authority.rpartition("@")
    user, _, password = credentials.partition(":")
    path, _, query = tail.partition("?")
    address = _ADDRESS.fullmatch(place)
    if address is None or (address[2] and not 0 < int(address[2]) <= 65_535):
        raise UrlError(_MALFORMED)
    # A raw % before two hex digits can decode to a byte that is no text.
    if re.search(r"[\0\ud800-\udfff]", unquote(credentials, errors="surrogateescape")):
        raise UrlError(_MALFORMED)
    return Url(
        scheme=scheme,
        user=unquote(user),
        password=unquote(password),
        host=address[1],
        port=int(address[2]) if address[2] else None,
        path=path,
        query=query,
    )
