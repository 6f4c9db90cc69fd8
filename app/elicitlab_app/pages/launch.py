"""Start an experiment: from the form, from a pasted spec, or as an earlier one again."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from pydantic_core import to_json

from elicitlab.api import Dataset
from elicitlab.client.specs import externals
from elicitlab.errors import Refusal, unknown
from elicitlab.models import RECOMMENDERS
from elicitlab.protocols import PROTOCOLS
from elicitlab.strategies import STRATEGIES
from elicitlab.syntax import to_yaml
from elicitlab_app.actions import datasets, experiments
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages import faults, pasted_spec, spec_form
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.pages.spec_form import QUESTIONS, Form
from elicitlab_app.service import Caller, digest

router = page_router()


async def _posted(request: Request) -> Form:
    return await request.form(max_files=0)


Posted = Annotated[Form, Depends(_posted)]


@router.get("/experiments/new")
@needs("write")
def form_page(request: Request, caller: CurrentCaller) -> Response:
    question = QUESTIONS[_question(request.query_params)]
    ticked = [("strategies", name) for name in question.strategies]
    form = Form([*request.query_params.multi_items(), *ticked, ("kinds", "rate")])
    return _form_page(request, caller, form)


@router.post("/experiments/new")
@needs("write")
def run_form(request: Request, caller: CurrentCaller, form: Posted) -> Response:
    try:
        spec, dataset = spec_form.to_spec(form), form.get("dataset", "")
        if "as_text" in form:
            return _spec_page(request, caller, Form(spec=to_yaml(spec), dataset=dataset))
        return _start(caller, _on_dataset(caller, spec, dataset), form)
    except Refusal as refusal:
        return _form_page(request, caller, form, refusal)


@router.get("/experiments/paste")
@needs("write")
def spec_page(request: Request, caller: CurrentCaller, like: str | None = None) -> Response:
    if not like:
        return _spec_page(request, caller, request.query_params)
    earlier = experiments.get(caller, id=like)
    form = Form(spec=to_yaml(_unpinned(earlier.spec)), dataset=earlier.dataset)
    return _spec_page(request, caller, form)


@router.post("/experiments/paste")
@needs("write")
def run_spec(request: Request, caller: CurrentCaller, form: Posted) -> Response:
    text, chosen = form.get("spec", ""), form.get("dataset")
    try:
        spec = pasted_spec.read(text, caller.service.limits)
    except Refusal as refusal:
        return _spec_page(request, caller, form, refusal, refusal.message)
    try:
        return _start(caller, _on_dataset(caller, spec, chosen) if chosen else spec, form)
    except Refusal as refusal:
        return _spec_page(request, caller, form, refusal, pasted_spec.located(refusal, text))


@router.post("/experiments/{id}/again")
@needs("write")
def run_again(caller: CurrentCaller, id: str, form: Posted) -> Response:
    earlier = experiments.get(caller, id=id)
    return _start(caller, _on_dataset(caller, _unpinned(earlier.spec), earlier.dataset), form)


def _start(caller: Caller, spec: dict[str, Any], form: Form) -> Response:
    """A form has a random `once`, so that sending it twice unchanged starts one experiment."""
    for name, _ in externals(spec):
        raise Refusal(
            f"{name!r} is external, and a page cannot answer for it; use the command line"
        )
    key = digest(form["once"] + to_json(spec).decode()) if "once" in form else None
    experiment = experiments.submit(caller, spec=spec, idempotency_key=key)
    return redirect(f"/experiments/{experiment.id}")


def _unpinned(spec: dict[str, Any]) -> dict[str, Any]:
    """An earlier experiment's spec, for any dataset and today's engine."""
    pins = "dataset", "dataset_hash", "engine_version"
    return {key: value for key, value in spec.items() if key not in pins}


def _on_dataset(caller: Caller, spec: dict[str, Any], id: str) -> dict[str, Any]:
    dataset = datasets.get(caller, id=id)
    if spec.get("dataset", id) not in (id, *dataset.names):
        raise Refusal(
            'this is not the dataset chosen below; remove the key, or choose "the one that the '
            'spec names"',
            field="dataset",
        )
    # The name reads better in a report, but a newer upload may have taken it.
    return {"dataset": dataset.name if dataset.name in dataset.names else id, **spec}


def _question(form: Form) -> str:
    if (question := str(form.get("question", "signup"))) not in QUESTIONS:
        raise Refusal(unknown("question", question, QUESTIONS))
    return question


def _form_page(
    request: Request, caller: Caller, form: Form, refusal: Refusal | None = None
) -> Response:
    question = _question(form)
    return render(
        request,
        "launch.html",
        refusal,
        faults=faults.by_field(refusal, spec_form.fields_of(form)) if refusal else {},
        form=form,
        question=question,
        questions=QUESTIONS,
        protocol=PROTOCOLS.classes[question],
        datasets=_ready(caller, form),
        strategies=_strategies(),
        recommenders=[name for name, one in RECOMMENDERS.classes.items() if not one.external],
    )


def _spec_page(
    request: Request, caller: Caller, form: Form, refusal: Refusal | None = None, fault: str = ""
) -> Response:
    return render(
        request,
        "paste.html",
        refusal,
        faults={"spec": fault} if refusal else {},
        form=form,
        questions=QUESTIONS,
        datasets=_ready(caller, form),
    )


def _ready(caller: Caller, form: Form) -> list[Dataset]:
    """The newest datasets, and the chosen one however old it is."""
    listed = datasets.newest(caller, limit=200).items
    if form.get("dataset") not in (None, "", *(one.id for one in listed)):
        listed.append(datasets.get(caller, id=form["dataset"]))
    return [one for one in listed if one.status == "ready"]


@cache
def _strategies() -> dict[str, str]:
    """The built-in ones that a bare name is enough for, each with its description's first part."""
    offered = {}
    for name, description, _ in STRATEGIES.describe():
        with suppress(ValueError):
            if not STRATEGIES.parse(name).external:
                offered[name] = description.partition("\n\n")[0]
    return offered
