"""Signing in, with a token or a single-use link, and out."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from elicitlab_app.guard import needs
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.pages.sessions import SESSION_SECONDS, Sessions
from elicitlab_app.problems import Forbidden, Unauthorized

router = page_router()


@router.get("/sign-in")
@needs(None)
def sign_in_page(request: Request, code: str = "", next: str = "/") -> Response:
    if token := request.app.state.sessions.use_link(code):
        return _begin_session(request, token, next)
    spent = Forbidden("this link has been used or has expired; sign in with a token")
    return render(request, "sign_in.html", spent if code else None, next=next)


@router.post("/sign-in")
@needs(None)
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    try:
        return _begin_session(request, token.strip(), next)
    except Unauthorized:
        refusal = Forbidden("this token is unknown or revoked; check that you pasted all of it")
        return render(request, "sign_in.html", refusal, next=next)


@router.post("/sign-out")
@needs(None)
def sign_out(request: Request) -> Response:
    sessions: Sessions = request.app.state.sessions
    sessions.end(request.cookies.get(sessions.cookie_name, ""))
    response = redirect("/sign-in")
    response.delete_cookie(sessions.cookie_name, path=_cookie_path(request))
    return response


def _begin_session(request: Request, token: str, next: str) -> Response:
    sessions: Sessions = request.app.state.sessions
    response = redirect(next if re.match(r"/\w", next) else "/")  # never to another host
    response.set_cookie(
        sessions.cookie_name,
        sessions.begin(token),
        max_age=SESSION_SECONDS,
        path=_cookie_path(request),
        httponly=True,
        samesite="lax",
        # Behind a proxy that ends TLS, only the browser may know the scheme.
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
    )
    return response


def _cookie_path(request: Request) -> str:
    return str(request.scope["root_path"] or "/")
