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
from elicitlab_app.limits import Limits
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.service import Caller

router = page_router()

_LONGEST_SPEC = 50_000
_TICKED_AT_FIRST = ["popularity", "highest_predicted", "random"]


class LaunchForm(BaseModel):
    """The fields of both forms, as they were typed. `Spec` does the checking."""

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
    return _forms(request, caller, LaunchForm(dataset=dataset, strategies=_TICKED_AT_FIRST))


@router.post("/experiments/new")
@needs("write")
def launch(
    request: Request, caller: CurrentCaller, form: Annotated[LaunchForm, Form()]
) -> Response:
    try:
        spec = _from_text(form.spec, caller.service.limits) if form.spec else _from_fields(form)
        if form.dataset:
            spec["dataset"] = _name_or_id(caller, form.dataset)
        experiment = experiments.submit(caller, spec=spec)
    except Refusal as refusal:
        return _forms(request, caller, form, refusal)
    return redirect(f"/experiments/{experiment.id}")


def _forms(
    request: Request, caller: Caller, form: LaunchForm, refusal: Refusal | None = None
) -> Response:
    ready = [one for one in datasets.newest(caller, limit=200).items if one.status == "ready"]
    return render(request, "launch.html", refusal, form=form, datasets=ready, catalogue=catalogue())


def _from_fields(form: LaunchForm) -> dict[str, Any]:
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


def _from_text(text: str, limits: Limits) -> dict[str, Any]:
    """Read as the command line reads a file."""
    _check_before_loading(text, limits)
    spec = parse_spec(text, "the text")
    for name, _ in externals(spec):
        raise Refusal(
            f"{name!r} is external, and a page cannot answer for it; use the command line"
        )
    return spec


def _check_before_loading(text: str, limits: Limits) -> None:
    """YAML is slow to read, very slow when it is deep, and aliases can expand to any size."""
    if len(text) > _LONGEST_SPEC:
        raise Refusal(f"the spec is over {_LONGEST_SPEC:,} characters; use the command line")
    depth = 0
    with suppress(yaml.YAMLError):  # `parse_spec` will say what is wrong
        for event in yaml.parse(text):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            limits.check_depth(depth)
            if isinstance(event, yaml.AliasEvent):
                raise Refusal("a pasted spec may hold no YAML alias; write it out in full")


def _name_or_id(caller: Caller, id: str) -> str:
    """The name, which reads better in a report, unless a newer upload has taken that name."""
    dataset = datasets.get(caller, id=id)
    try:
        current = datasets.resolve(caller, id_or_name=dataset.name) == id
    except Refusal:
        current = False
    return dataset.name if current else id
