"""Signing in with a key, and out again."""

import asyncio
import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from langlane.client import SIGN_IN_S, digest_of
from langlane.web.pages.visitor import COOKIE, Anyone, check_form, csrf_token, render
from langlane.web.state import Server

router = APIRouter()

# Before there is a sign-in, this is what ties the form to its browser.
_FORM_COOKIE = "langlane_form"


def _set_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    is_secure = request.url.scheme == "https"
    response.set_cookie(name, value, SIGN_IN_S, httponly=True, samesite="lax", secure=is_secure)
    return response


def _form(request: Request, problem: str | None = None) -> Response:
    nonce = secrets.token_urlsafe()
    page = render("sign_in.html", 401 if problem else 200, csrf=csrf_token(nonce), problem=problem)
    return _set_cookie(request, page, _FORM_COOKIE, nonce)


@router.get("/")
def home(visitor: Anyone) -> Response:
    return visitor.go_to(visitor.home)


@router.get("/sign-in")
def show_form(request: Request) -> Response:
    return _form(request)


@router.post("/sign-in")
async def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    await check_form(request, request.cookies.get(_FORM_COOKIE, ""))
    server: Server = request.app.state.server
    if (digest := digest_of(key.strip())) not in await server.keys():
        return _form(request, "That key is not known here.")
    token = await asyncio.to_thread(server.client.keys.sign_in, digest)
    return _set_cookie(request, RedirectResponse("/", 303), COOKIE, token)


@router.post("/sign-out")
def sign_out(visitor: Anyone) -> Response:
    visitor.client.keys.sign_out(visitor.token)
    return RedirectResponse("/sign-in", 303)
