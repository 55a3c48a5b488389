"""Checks a request's key, rate and size before any of its body is read."""

import math
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from langlane.client import Key, Right, digest_of
from langlane.errors import ServerError
from langlane.web.state import Server

MAX_BODY_BYTES = 16_000_000
# A dashboard's forms hold one message at most.
MAX_FORM_BYTES = 200_000

_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; "
        b"form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


@dataclass
class Allowance:
    """So many a second, of which one second's worth can be saved up."""

    per_s: float
    _left: float = math.inf
    _at: float = field(default_factory=time.monotonic)

    def take(self) -> None:
        now = time.monotonic()
        self._left, self._at = (
            min(self._left + (now - self._at) * self.per_s, max(self.per_s, 1)),
            now,
        )
        if self._left < 1:
            wait_s = str(math.ceil(1 / self.per_s))
            raise HTTPException(
                429, f"More than {self.per_s:g} requests a second.", {"Retry-After": wait_s}
            )
        self._left -= 1


def too_large(limit: int) -> str:
    return f"The request is larger than the limit of {limit:,} bytes."


def require(key: Key, right: Right) -> None:
    if not key.may(right):
        raise HTTPException(403, f"This needs a key with the right {right}.")


class Guard:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app = app
        self._server = server
        self._allowances: dict[str, Allowance] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith(("/v1/", "/metrics"))
        limit = MAX_BODY_BYTES if is_api else MAX_FORM_BYTES

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_SAFETY_HEADERS]
            await send(message)

        answer: ASGIApp = RequestBodyLimitMiddleware(self._app, limit)
        try:
            if is_api:
                await self._admit(scope)
            # Starlette refuses this too, but would not answer in JSON.
            if int(Headers(scope=scope).get("content-length", 0)) > limit:
                raise HTTPException(413, too_large(limit))
        except HTTPException as error:
            answer = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        except ServerError:
            answer = JSONResponse({"detail": "The database is down."}, 503)
        await answer(scope, receive, send_safely)

    async def _admit(self, scope: Scope) -> None:
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        digest = digest_of(secret.strip())
        if scheme.lower() != "bearer" or (key := (await self._server.keys()).get(digest)) is None:
            raise HTTPException(
                401,
                "Send a valid key as `Authorization: Bearer KEY`.",
                {"WWW-Authenticate": "Bearer"},
            )
        if digest not in self._allowances:
            self._allowances[digest] = Allowance(self._server.settings.rate_limit)
        self._allowances[digest].take()
        scope["key"] = key
