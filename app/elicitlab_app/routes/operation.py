from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.observing import readiness
from elicitlab_app.routes.common import api_router, gives

router = api_router("Operation")
open_router = APIRouter(tags=["Operation"])


class Readiness(BaseModel):
    database: bool
    storage: bool
    broker: bool
    workers: bool


@open_router.get("/healthz")
async def get_health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@open_router.get("/readyz", responses={503: {"model": Readiness, "description": "A part is down"}})
def get_readiness(request: Request, response: Response) -> Readiness:
    """Whether an experiment that is submitted now would run."""
    parts = readiness(request.app.state.service)
    response.status_code = 200 if all(parts.values()) else 503
    return Readiness(**parts)


@router.get("/metrics", response_class=Response, responses=gives("text/plain"))
@needs("admin")
def get_metrics(_: CurrentCaller, request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)
