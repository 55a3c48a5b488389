"""Puts the API and the dashboard together."""

import logging
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY

from langlane.client import Client
from langlane.errors import (
    BacklogError,
    ErasureError,
    LanglaneError,
    NotFoundError,
    ServerError,
    StaleError,
)
from langlane.messages import storable
from langlane.web.api import labels, messages, operations
from langlane.web.api.access import REFUSALS
from langlane.web.guard import Guard, too_large
from langlane.web.pages import languages, policies, queues, review, sign_in, tickets
from langlane.web.pages.visitor import render_error
from langlane.web.state import Server

log = logging.getLogger(__name__)

# Its traces and logs would hold request bodies.
_NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)
_STATUSES: dict[type, int] = {
    NotFoundError: 404,
    StaleError: 409,
    BacklogError: 429,
    ServerError: 503,
    ErasureError: 503,
}


def create_app(client: Client) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from another host.
    app = FastAPI(
        title="langlane",
        version=version("langlane"),
        docs_url=None,
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
    )
    server = app.state.server = Server(client)
    app.add_middleware(Guard, server=server)
    for api in (messages, labels, operations):
        app.include_router(api.router, responses=REFUSALS)
    for page in (sign_in, queues, languages, policies, review, tickets):
        app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("langlane.web", "static")]))
    app.mount("/styles", StaticFiles(packages=[("langlane.reports", "styles")]))
    for kind in (HTTPException, RequestValidationError, LanglaneError):
        app.add_exception_handler(kind, _refuse)

    @app.get("/healthz", tags=["operations"], responses={503: {"description": "Down, or stalled"}})
    def health() -> Response:
        """Needs no key. 503 while the database is down, or work waits and none is done."""
        found = client.overview.health()
        status = "stalled" if found.stalled else "degraded" if found.warning else "ok"
        detail = {"detail": found.warning} if found.warning else {}
        return JSONResponse({"status": status} | detail, 503 if found.stalled else 200)

    _declare_keys(app.openapi())
    return app


def _declare_keys(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}]
    schema["paths"]["/healthz"]["get"]["security"] = []


def _refuse(request: Request, error: Exception) -> Response:
    status, detail, headers = _STATUSES.get(type(error), 422), str(error), {}
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
        if detail == "Content Too Large":
            detail = too_large(request.scope[MAX_BODY_SIZE_SCOPE_KEY])
    elif isinstance(error, RequestValidationError):
        # Never the input, which may be message text.
        detail = "; ".join(
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]
        )
    elif isinstance(error, ServerError):
        log.warning("%s", error)
        detail = "The database is down."
    if status in (429, 503):
        headers.setdefault("Retry-After", "5")
    if request.url.path.startswith(("/v1/", "/metrics", "/healthz")):
        return JSONResponse({"detail": storable(detail)}, status, headers)
    return render_error(request, status, storable(detail), headers)
