"""The guard of the pages: it takes a session in place of a token."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from elicitlab_app.guard import GuardedRoute, Handler
from elicitlab_app.pages.rendering import redirect
from elicitlab_app.pages.sessions import Sessions
from elicitlab_app.prefix import path_without_prefix
from elicitlab_app.problems import Forbidden, Unauthorized
from elicitlab_app.service import Caller


class PageRoute(GuardedRoute):
    async def respond(self, request: Request, handler: Handler) -> Response:
        try:
            if request.method == "POST":
                _require_same_origin(request)
            return await super().respond(request, handler)
        except Unauthorized:
            wanted = f"{path_without_prefix(request)}?{request.url.query}".rstrip("?")
            after = wanted if request.method == "GET" else "/"
            return redirect("/sign-in?" + urlencode({"next": after}))

    async def authenticate(self, request: Request) -> Caller:
        sessions: Sessions = request.app.state.sessions
        cookie = request.cookies.get(sessions.cookie_name, "")
        return await run_in_threadpool(sessions.authenticate, cookie)


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute)


def _require_same_origin(request: Request) -> None:
    """SameSite is not enough: other ports and sibling subdomains count as the same site."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        same = headers["sec-fetch-site"] == "same-origin"
    else:  # browsers send that header only over HTTPS and to loopback
        same = headers.get("origin", "").partition("://")[2] == headers.get("host")
    if not same:
        raise Forbidden("this form was not sent from one of these pages; open the page and retry")
