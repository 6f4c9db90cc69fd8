from typing import Annotated

from fastapi import Body
from pydantic import SkipValidation

from elicitlab.results import RunComparison
from elicitlab_app.actions import results
from elicitlab_app.actions.results import Pair
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.routes.common import api_router

router = api_router("Results", "/v1/comparisons")

_PAIR = {"a": "exp_1", "b": "exp_2"}


@router.post("")
@needs("read")
def compare(
    caller: CurrentCaller, body: Annotated[SkipValidation[Pair], Body(examples=[_PAIR])]
) -> RunComparison:
    """How `b` differs from `a`, in its spec and its figures. Nothing runs, and nothing changes."""
    return results.compare(caller, body=load_json(body))
