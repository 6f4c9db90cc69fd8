"""Whatever goes wrong outside the API, a browser gets a page and not a problem document."""

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from elicitlab.api import Problem
from elicitlab_app.pages.access import PageRoute
from elicitlab_app.pages.rendering import render
from elicitlab_app.prefix import path_without_prefix
from elicitlab_app.problems import MEDIA_TYPE


class ErrorPages:
    """Middleware, outside all others, because an unexpected error is worded by one of them."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        held: Headers | None = None

        async def send_page(message: Message) -> None:
            nonlocal held
            if held is not None:
                request, problem = Request(scope), Problem.model_validate_json(message["body"])
                page = render(request, "refused.html", problem=problem)
                page.status_code = problem.status
                page.headers.update({**held, **page.headers})
                await page(scope, receive, send)
            elif _is_problem(message) and _wants_a_page(Request(scope)):
                held = Headers(raw=message["headers"])
            else:
                await send(message)

        await self.app(scope, receive, send_page)


def _is_problem(message: Message) -> bool:
    return (b"content-type", MEDIA_TYPE.encode()) in message.get("headers", ())


def _wants_a_page(request: Request) -> bool:
    is_browser = "text/html" in request.headers.get("accept", "")
    is_api = path_without_prefix(request).startswith("/v1/")
    return isinstance(request.scope.get("route"), PageRoute) or (is_browser and not is_api)
