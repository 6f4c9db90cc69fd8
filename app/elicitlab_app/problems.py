"""Refusals by their HTTP status, and every error as a problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from sqlalchemy import exc as sql
from starlette.exceptions import HTTPException

from elicitlab.api import FieldError, Problem
from elicitlab.errors import Invalid, Refusal
from elicitlab_worker.store.files import StorageError

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)

MEDIA_TYPE = "application/problem+json"


class HttpRefusal(Refusal):
    """A refusal with a status of its own. Any other `Refusal` is a 422."""

    status = 422
    headers: Mapping[str, str] = {}


class Unauthorized(HttpRefusal):
    status, headers = 401, {"WWW-Authenticate": "Bearer"}


class Forbidden(HttpRefusal):
    status = 403


class NotFound(HttpRefusal):
    status = 404


class Conflict(HttpRefusal):
    status = 409


class TooLarge(HttpRefusal):
    status = 413


class TooMany(HttpRefusal):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.headers = {"Retry-After": str(retry_after)}


class NoWorker(HttpRefusal):
    status, headers = 503, {"Retry-After": "2"}


class WorkerFailed(HttpRefusal):
    """The workers could not read an upload or make a download, through no fault of the caller."""

    status = 507


def parse(model: type[M], given: object) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Invalid(error.errors(include_input=False, include_url=False)) from None


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **more: Any
) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **more)
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(_: Request, error: Refusal) -> Response:
        kind = error if isinstance(error, HttpRefusal) else HttpRefusal
        faults = error.faults if isinstance(error, Invalid) else {}
        errors = [FieldError(field=field, detail=text) for field, text in faults.items()] or None
        place = {"field": error.field, "line": error.line, "errors": errors}
        return problem(kind.status, error.message, kind.headers, **place)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = [{**one, "loc": one["loc"][1:] or one["loc"]} for one in error.errors()]
        return await refused(request, Invalid(errors))

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> Response:
        # FastAPI makes a bare 400 of whatever is raised while it reads a body.
        if isinstance(error.__cause__, Refusal):
            return await refused(request, error.__cause__)
        if isinstance(error.__cause__, OSError):
            return await not_stored(request, StorageError(error.__cause__.strerror))
        hint = "; /docs lists the calls" if error.status_code in (404, 405) else ""
        return problem(error.status_code, f"{error.detail}{hint}", error.headers)

    @app.exception_handler(StorageError)
    async def not_stored(_: Request, error: StorageError) -> Response:
        log.error("the storage failed", exc_info=error)
        return problem(507, f"the service's storage failed: {error}")

    @app.exception_handler(sql.NoResultFound)
    async def vanished(_: Request, __: Exception) -> Response:
        return problem(404, "it was deleted during this call")

    @app.exception_handler(sql.OperationalError)
    @app.exception_handler(sql.TimeoutError)
    async def unavailable(_: Request, error: Exception) -> Response:
        log.error("the database failed: %s", error)
        detail = "the service's database is down, overloaded or out of space; try again"
        return problem(503, detail, {"Retry-After": "2"})
