"""The checks before each route and page: who is calling, may they, and only then the body."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.types import Message

from elicitlab.errors import Refusal
from elicitlab_app.problems import TooLarge, Unauthorized
from elicitlab_app.service import Caller, Right, Service

F = TypeVar("F", bound=Callable[..., Any])
Handler = Callable[[Request], Awaitable[Response]]

bearer = HTTPBearer(auto_error=False, description="`elicitlab token` prints the admin token.")


def needs(right: Right | None, body: str = "body_bytes") -> Callable[[F], F]:
    """Marks an endpoint with the right that it takes, and the name of the limit on its body.

    Each endpoint of a `GuardedRoute` must be marked. `None` opens it to everybody.
    """

    def mark(endpoint: F) -> F:
        vars(endpoint)["needs"] = right, body
        return endpoint

    return mark


class GuardedRoute(APIRoute):
    """Not a dependency, because FastAPI reads a whole upload before it runs any dependency."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return partial(self.respond, handler=super().get_route_handler())

    async def respond(self, request: Request, handler: Handler) -> Response:
        right, limit = vars(self.endpoint)["needs"]
        if right:
            request.state.caller = await self.authenticate(request)
            request.state.caller.require(right)
        return await handler(_with_body_limit(request, limit))

    async def authenticate(self, request: Request) -> Caller:
        if (given := await bearer(request)) is None:
            raise Unauthorized("send a token, as `Authorization: Bearer <token>`")
        service: Service = request.app.state.service
        return await service.authenticate_async(given.credentials)


def _with_body_limit(request: Request, limit: str) -> Request:
    """The same request, which refuses a body past the named limit, whether announced or not."""
    most, received = getattr(request.app.state.service.limits, limit), 0

    def check(size: int) -> None:
        if size > most:
            raise TooLarge(
                f"the body is over {most:,} bytes; send less, or have "
                f"ELICITLAB_MAX_{limit.upper()} raised"
            )

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        check(received := received + len(message.get("body", b"")))
        return message

    check(int(request.headers.get("content-length", 0)))
    return _RawJsonRequest(request.scope, receive)


class _RawJsonRequest(Request):
    """Routes get JSON as bytes, so that it is parsed on their thread and not on the event loop."""

    async def json(self) -> bytes:
        return await self.body()


def load_json(body: Any) -> Any:
    try:
        return from_json(body)
    except ValueError as error:
        raise Refusal(f"the body must be JSON: {error}") from None


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
