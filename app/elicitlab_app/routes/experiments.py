from typing import Annotated, Any

from fastapi import Body, Header, Query, Response
from pydantic import Field, SkipValidation

from elicitlab import api
from elicitlab.catalogue import Catalogue, catalogue
from elicitlab.spec import Spec
from elicitlab_app.actions import experiments
from elicitlab_app.actions.paging import PAGE
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.routes.common import Cursor, Limit, Wait, api_router

router = api_router("Experiments", "/v1")

EXAMPLES: dict[str, Any] = {
    "first": {
        "summary": "Three strategies against the baseline",
        "value": {
            "dataset": "ratings",
            "strategies": ["popularity", "highest_predicted", "random"],
        },
    },
    "gated": {
        "summary": "A rule for a CI",
        "value": {
            "dataset": "ratings",
            "labels": {"branch": "main"},
            "strategies": ["popularity", "random"],
            "metrics": ["ndcg"],
            "gates": [{"strategy": "popularity", "against": "random", "min_gain_pct": -0.5}],
        },
    },
    "own": {
        "summary": "Your own strategy, which answers turns",
        "value": {
            "dataset": "ratings",
            "repeats": 1,
            "strategies": [{"type": "external", "name": "mine"}],
        },
    },
}

SpecBody = Annotated[SkipValidation[Spec], Body(openapi_examples=EXAMPLES)]
LabelPair = Annotated[str, Field(pattern="=")]


@router.post("/experiments", status_code=202)
@needs("write")
def submit_experiment(
    caller: CurrentCaller,
    spec: SpecBody,
    response: Response,
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="With it, a retry makes no second one")
    ] = None,
) -> api.Experiment:
    """A spec that cannot run on its dataset is refused at once."""
    key = idempotency_key or None
    experiment = experiments.submit(caller, spec=load_json(spec), idempotency_key=key)
    response.headers["Location"] = f"/v1/experiments/{experiment.id}"
    return experiment


@router.post("/experiments/validate")
@needs("read")
def validate_experiment(caller: CurrentCaller, spec: SpecBody) -> api.Validation:
    """Refuses what a submission would, and stores nothing."""
    return experiments.validate(caller, spec=load_json(spec))


@router.get("/experiments")
@needs("read")
def list_experiments(
    caller: CurrentCaller,
    status: api.Status | None = None,
    label: Annotated[list[LabelPair], Query(max_length=20, description="As `branch=main`")] = [],  # noqa: B006
    limit: Limit = PAGE,
    cursor: Cursor = None,
) -> api.Page[api.Experiment]:
    labels = [pair.partition("=")[::2] for pair in label]
    return experiments.newest(caller, status=status, labels=labels, limit=limit, cursor=cursor)


@router.get("/experiments/{id}")
@needs("read")
async def get_experiment(caller: CurrentCaller, id: str, wait: Wait = 0) -> api.Experiment:
    """With `wait`, the reply comes as soon as the experiment ends or a turn is open."""
    return await experiments.wait(caller, id=id, seconds=wait)


@router.post("/experiments/{id}/cancel")
@needs("write")
def cancel_experiment(caller: CurrentCaller, id: str) -> api.Experiment:
    """An experiment that has ended stays as it is."""
    return experiments.cancel(caller, id=id)


@router.delete("/experiments/{id}", status_code=204)
@needs("write")
def delete_experiment(caller: CurrentCaller, id: str) -> None:
    """Stops it if it runs, and frees its files."""
    experiments.delete(caller, id=id)


@router.get("/catalogue")
@needs("read")
def get_catalogue(_: CurrentCaller) -> Catalogue:
    """All that a spec can name."""
    return catalogue()
