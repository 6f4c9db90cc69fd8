"""Start an experiment, from a short form or a pasted spec."""

from contextlib import suppress
from typing import Annotated, Any

import yaml
from fastapi import Form, Request, Response
from pydantic import BaseModel

from elicitlab.catalogue import catalogue
from elicitlab.client.specs import externals, parse_spec
from elicitlab.errors import Refusal
from elicitlab_app.actions import datasets, experiments
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.service import Caller

router = page_router()

_LONGEST_SPEC = 50_000
_USUAL = ["popularity", "highest_predicted", "random"]


class Launch(BaseModel):
    """Either form, as it was typed. `Spec` does the checking."""

    dataset: str = ""
    strategies: list[str] = []
    protocol: str = "holdout"
    known_count: str = ""
    questions: str = "5"
    repeats: str = "10"
    label: str = ""
    spec: str = ""


@router.get("/experiments/new")
@needs("write")
def launch_page(request: Request, caller: CurrentCaller, dataset: str = "") -> Response:
    return _forms(request, caller, Launch(dataset=dataset, strategies=_USUAL))


@router.post("/experiments/new")
@needs("write")
def launch(request: Request, caller: CurrentCaller, form: Annotated[Launch, Form()]) -> Response:
    try:
        spec = _pasted(form.spec, caller.service.limits.nesting) if form.spec else _short(form)
        if form.dataset:
            spec |= _naming(caller, form.dataset)
        experiment = experiments.submit(caller, spec=spec)
    except Refusal as refusal:
        return _forms(request, caller, form, refusal)
    return redirect(f"/experiments/{experiment.id}")


def _forms(
    request: Request, caller: Caller, form: Launch, refusal: Refusal | None = None
) -> Response:
    ready = [one for one in datasets.newest(caller, limit=200).items if one.status == "ready"]
    return render(request, "launch.html", refusal, form=form, datasets=ready, catalogue=catalogue())


def _short(form: Launch) -> dict[str, Any]:
    several = [number.strip() for number in form.questions.split(",")]
    key, _, value = form.label.partition("=")
    if form.label and not value:
        raise Refusal("write the label as `key=value`, such as `branch=main`")
    known = {"known_count": form.known_count} if form.known_count else {}
    return {
        "strategies": form.strategies,
        "protocol": {"type": form.protocol, **known},
        "questions": {"sweep": several} if len(several) > 1 else several[0],
        "repeats": form.repeats,
        "labels": {key.strip(): value.strip()} if form.label else {},
    }


def _pasted(text: str, nesting: int) -> dict[str, Any]:
    """Read as the command line reads a file."""
    _require_modest(text, nesting)
    spec = parse_spec(text, "the text")
    for name, _ in externals(spec):
        raise Refusal(
            f"{name!r} is external, and a page cannot answer for it; use the command line"
        )
    return spec


def _require_modest(text: str, nesting: int) -> None:
    """YAML is slow to read, very slow when it is deep, and a few aliases can stand for billions."""
    if len(text) > _LONGEST_SPEC:
        raise Refusal(f"the spec is over {_LONGEST_SPEC:,} characters; use the command line")
    depth = 0
    with suppress(yaml.YAMLError):  # the reader will say what is wrong
        for event in yaml.parse(text):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > nesting:
                raise Refusal(f"the spec is nested more than {nesting} levels deep; flatten it")
            if isinstance(event, yaml.AliasEvent):
                raise Refusal("a pasted spec may hold no YAML alias; write it out in full")


def _naming(caller: Caller, id: str) -> dict[str, Any]:
    """By name, which reads better in a report, unless a newer upload has taken that name."""
    dataset = datasets.get(caller, id=id)
    try:
        current = datasets.resolve(caller, id_or_name=dataset.name) == id
    except Refusal:
        current = False
    return {"dataset": dataset.name if current else id}
