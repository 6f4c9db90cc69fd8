from typing import Annotated, Literal

import polars as pl
import polars.selectors as cs
from fastapi import Body, Response
from pydantic import SkipValidation

from elicitlab import api
from elicitlab.turns import Answer, Failure
from elicitlab_app.actions import turns
from elicitlab_app.actions.paging import PAGE
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.routes.common import Cursor, Limit, api_router, gives

router = api_router("Turns", "/v1/experiments/{id}/turns")

_MEDIA_TYPES = {
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv",
    "json": "application/json",
}
_ANSWER = {"questions": {"1": ["50", "181"], "2": ["258"]}}
_FAILURE = {"error": "the model did not converge"}


@router.get("")
@needs("read")
def list_open_turns(
    caller: CurrentCaller, id: str, limit: Limit = PAGE, cursor: Cursor = None
) -> api.Page[api.OpenTurn]:
    return turns.open_turns(caller, id=id, limit=limit, cursor=cursor)


@router.get(
    "/{turn}/{table}.{format}", response_class=Response, responses=gives(*_MEDIA_TYPES.values())
)
@needs("read")
def get_turn_table(
    caller: CurrentCaller,
    id: str,
    turn: str,
    table: Literal["known", "items", "attributes", "asked", "responses", "users"],
    format: Literal["parquet", "csv", "json"],
) -> Response:
    """While the turn is open. Ids are text. In CSV, an item's features are joined by `|`."""
    content: bytes | str
    content = parquet = turns.table(caller, id=id, turn=turn, name=table)
    if format == "json":
        content = pl.read_parquet(parquet).write_json()
    elif format == "csv":
        content = pl.read_parquet(parquet).with_columns(cs.list().list.join("|")).write_csv()
    return Response(content, media_type=_MEDIA_TYPES[format])


@router.put("/{turn}/answer", status_code=204)
@needs("write", body="answer_bytes")
def answer_turn(
    caller: CurrentCaller,
    id: str,
    turn: str,
    answer: Annotated[SkipValidation[Answer], Body(examples=[_ANSWER])],
) -> None:
    """A refused answer leaves the turn open. The accepted one may be sent again, but no other."""
    turns.answer(caller, id=id, turn=turn, body=load_json(answer))


@router.put("/{turn}/failure", status_code=204)
@needs("write")
def fail_turn(
    caller: CurrentCaller,
    id: str,
    turn: str,
    failure: Annotated[SkipValidation[Failure], Body(examples=[_FAILURE])],
) -> None:
    """In place of an answer: the experiment ends as `failed`, with this error."""
    turns.fail(caller, id=id, turn=turn, body=load_json(failure))
