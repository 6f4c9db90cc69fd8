"""Serving under a path prefix, such as `/elicitlab` behind a proxy."""

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class PathPrefix:
    """Middleware. Requests may come with the prefix or without it, since some proxies strip it.

    It adds the prefix to each `Location`, so routes and pages write their paths without it.
    """

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self.prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_prefixed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "location" in headers:
                    headers["location"] = self.prefix + headers["location"]
            await send(message)

        path = scope["path"]
        if path == self.prefix or path.startswith(f"{self.prefix}/"):
            path = path.removeprefix(self.prefix) or "/"
        scope.update(root_path=self.prefix, path=self.prefix + path)
        await self.app(scope, receive, send_prefixed)


def path_without_prefix(request: Request) -> str:
    return request.url.path.removeprefix(request.scope["root_path"])
