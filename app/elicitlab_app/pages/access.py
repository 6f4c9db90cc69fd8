"""What stands before each page: a post's origin, then the session, and only then the body."""

import secrets
import time
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from elicitlab.errors import Refusal
from elicitlab_app.guard import limited
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.problems import Forbidden, Unauthorized
from elicitlab_app.service import Caller, Service

_MOST_FOR_A_TOKEN = 100


class Tickets:
    """Random names that stand for a token for a while. Used from the event loop alone."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self._issued: dict[str, tuple[str, float]] = {}

    def issue(self, token: str) -> str:
        now = time.monotonic()
        self._issued = {name: entry for name, entry in self._issued.items() if entry[1] > now}
        own = [name for name, entry in self._issued.items() if entry[0] == token]
        if len(own) >= _MOST_FOR_A_TOKEN:
            del self._issued[own[0]]
        self._issued[name := secrets.token_urlsafe(32)] = token, now + self.seconds
        return name

    def look_up(self, name: str) -> str | None:
        token, end = self._issued.get(name, (None, 0))
        return token if time.monotonic() < end else None

    def take(self, name: str) -> str | None:
        token = self.look_up(name)
        self._issued.pop(name, None)
        return token


class Sessions:
    """A cookie never holds the token itself: browsers send cookies to every port of a host."""

    def __init__(self) -> None:
        self.cookies, self.links = Tickets(12 * 3600), Tickets(600)


def cookie_name(request: Request) -> str:
    """Two services on one machine must not sign each other out."""
    return f"elicitlab_{request.scope['server'][1]}"


class PageRoute(APIRoute):
    """An endpoint that is marked with `guard.needs` is for those who are signed in."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        right, limit = vars(self.endpoint).get("needs", (None, "body_bytes"))

        async def guarded(request: Request) -> Response:
            try:
                if request.method == "POST":
                    _require_own_page(request)
                if right:
                    request.state.caller = await _authenticate(request)
                    request.state.caller.require(right)
                return await handle(limited(request, limit))
            except Unauthorized:
                wanted = f"{request.url.path}?{request.url.query}" * (request.method == "GET")
                return redirect("/sign-in?" + urlencode({"next": wanted.rstrip("?") or "/"}))
            except Refusal as refusal:
                return render(request, "refused.html", refusal)

        return guarded


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute)


def _require_own_page(request: Request) -> None:
    """SameSite is not enough: other ports and sibling subdomains count as the same site."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] == "same-origin"
    else:  # browsers send that header only over HTTPS and to loopback
        own = headers.get("origin", "").partition("://")[2] == headers.get("host")
    if not own:
        raise Forbidden("this form was not sent from one of these pages; open the page and retry")


async def _authenticate(request: Request) -> Caller:
    """The token is checked on every request, so revoking it ends its sessions."""
    state = request.app.state
    if not (token := state.sessions.cookies.look_up(request.cookies.get(cookie_name(request)))):
        raise Unauthorized("sign in first")
    service: Service = state.service
    return await run_in_threadpool(service.authenticate, token)
