"""Puts the FastAPI application together."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from elicitlab_app import pages, problems
from elicitlab_app.observing import RequestObserver, new_registry
from elicitlab_app.prefix import PathPrefix
from elicitlab_app.routes import ROUTERS
from elicitlab_app.service import Service

_DESCRIPTION = """\
Press **Authorize** and paste the token that `elicitlab token` prints. Then upload a ratings file
under the name `ratings`, post an example experiment, poll it with `wait`, and read its results.
"""


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="Elicitlab",
        summary="Offline evaluation of rating elicitation strategies",
        description=_DESCRIPTION,
        version=version("elicitlab"),
        redoc_url=None,
        telemetry={"auto_configure": False},  # or a CI's OTEL_* variables would make it call out
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    app.state.service, app.state.registry = service, new_registry(service.store)
    app.add_middleware(RequestObserver, registry=app.state.registry)
    app.add_middleware(PathPrefix, prefix=service.settings.path_prefix.rstrip("/"))
    problems.install(app)
    for router in ROUTERS:
        app.include_router(router)
    pages.install(app)

    describe = app.openapi
    app.openapi = cache(lambda: _with_problems(describe()))  # type: ignore[method-assign]
    return app


def _with_problems(document: dict[str, Any]) -> dict[str, Any]:
    """Gives the errors their own media type. FastAPI lists them under that of the success."""
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in document["paths"].values():
        for operation in path.values():
            for status in operation["responses"].keys() & {"4XX", "5XX"}:
                operation["responses"][status]["content"] = content
    return document
