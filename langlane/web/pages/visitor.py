"""Who is looking at a page, whether their form is their own, and how a page is drawn."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment

from langlane.client import Client, Key, Right, digest_of
from langlane.next_steps import naming_task
from langlane.reports.page import template_environment
from langlane.reports.wording import duration, named_language, timestamp
from langlane.web.guard import require
from langlane.web.state import Server

COOKIE = "langlane_sign_in"
PAGES = {
    "/queues": ("Queues", Right.OBSERVE),
    "/languages": ("Languages", Right.OBSERVE),
    "/policies": ("Policies", Right.OBSERVE),
    "/review": ("Review", Right.REVIEW),
    "/messages": ("Messages", Right.SUBMIT),
}


@cache
def _templates() -> Environment:
    templates = template_environment("langlane.web")
    templates.filters |= {"duration": duration, "timestamp": timestamp, "language": named_language}
    return templates


def render(
    name: str, status: int = 200, headers: Mapping[str, str] | None = None, /, **values: Any
) -> Response:
    return HTMLResponse(
        _templates().get_template(name).render({"visitor": None} | values), status, headers
    )


def render_error(
    request: Request, status: int, detail: str, headers: Mapping[str, str]
) -> Response:
    visitor: Visitor | None = request.scope.get("visitor")
    if visitor is not None:
        detail = naming_task(visitor.task, detail)
    return render("error.html", status, headers, detail=detail, visitor=visitor)


def csrf_token(cookie: str) -> str:
    return digest_of(f"form of {cookie}")


async def check_form(request: Request, cookie: str) -> None:
    sent = str((await request.form()).get("csrf", ""))
    if not cookie or not hmac.compare_digest(
        sent.encode(errors="replace"), csrf_token(cookie).encode()
    ):
        raise HTTPException(403, "This form has expired. Load its page again.")


@dataclass
class Visitor:
    key: Key
    token: str
    path: str
    tasks: list[str]
    # It acts on the task that the address names.
    client: Client

    @property
    def task(self) -> str:
        return self.client.settings.task

    @property
    def csrf(self) -> str:
        return csrf_token(self.token)

    @property
    def name(self) -> str:
        """People who share a key are still different reviewers."""
        return f"{self.key.name} ({digest_of(self.token)[:6]})"

    @property
    def pages(self) -> dict[str, str]:
        return {path: title for path, (title, right) in PAGES.items() if self.key.may(right)}

    @property
    def section(self) -> str:
        """The page of the menu that this one belongs to, or else the first."""
        first_part = "/" + self.path.split("/")[1]
        return next((path for path in self.pages if path.startswith(first_part)), self.home)

    @property
    def home(self) -> str:
        return next(iter(self.pages))

    def link(self, path: str, **query: object) -> str:
        """It always names the task, since the server's own may change under an open page."""
        named = {"task": self.task if self.task in self.tasks else None} | query
        written = urlencode({name: value for name, value in named.items() if value})
        return f"{path}?{written}" if written else path

    def see(self, template: str, **values: Any) -> Response:
        return render(template, visitor=self, **values)

    def go_to(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.link(path, **query), 303)


def _with(right: Right | None) -> Callable[..., Awaitable[Visitor]]:
    async def visitor(request: Request, task: str | None = None) -> Visitor:
        server: Server = request.app.state.server
        token = request.cookies.get(COOKIE, "")
        key = await asyncio.to_thread(server.client.keys.signed_in, token, await server.keys())
        if key is None:
            raise HTTPException(303, "Sign in first.", {"Location": "/sign-in"})
        tasks = await asyncio.to_thread(server.client.tasks)
        if not task:
            is_absent = tasks and server.settings.task not in tasks
            task = tasks[0] if is_absent else server.settings.task
        # Before any refusal, so that its page too is of the task that was asked for.
        client = await server.client_of(task) if task in tasks else server.client
        found = request.scope["visitor"] = Visitor(
            key=key, token=token, path=request.url.path, tasks=tasks, client=client
        )
        if request.method == "POST":
            await check_form(request, token)
        if right is not None:
            require(key, right)
            found.client = await server.client_of(task)
        return found

    return visitor


Anyone = Annotated[Visitor, Depends(_with(None))]
Submitter = Annotated[Visitor, Depends(_with(Right.SUBMIT))]
Reviewer = Annotated[Visitor, Depends(_with(Right.REVIEW))]
Observer = Annotated[Visitor, Depends(_with(Right.OBSERVE))]
Admin = Annotated[Visitor, Depends(_with(Right.ADMIN))]
