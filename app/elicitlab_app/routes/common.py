"""What the routes' declarations share."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from elicitlab.api import LONGEST_WAIT, Problem
from elicitlab_app.guard import GuardedRoute, bearer

Wait = Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to hold the reply")]
Limit = Annotated[int, Query(ge=1, le=500, description="The most items on a page")]
Cursor = Annotated[str | None, Query(description="`next` of the page before")]


def api_router(tag: str, prefix: str = "") -> APIRouter:
    problems: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": "Refused; `detail` gives the cause and remedy"},
        "5XX": {"model": Problem, "description": "The service or one of its parts has failed"},
    }
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        responses=problems,
        dependencies=[Depends(bearer)],  # only so that the OpenAPI document names the token
    )


def gives(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for a success that is not JSON."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}
