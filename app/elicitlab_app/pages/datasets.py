"""Upload a dataset, see how it was read, and delete it."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from elicitlab.data.reading import ReadOptions
from elicitlab.errors import Refusal
from elicitlab_app.actions import datasets, experiments
from elicitlab_app.actions.paging import PAGE
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages import faults, queries
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.problems import Conflict, parse
from elicitlab_app.routes.datasets import UploadForm, upload_dataset
from elicitlab_app.service import Caller

router = page_router()

_CHOICES = {
    "header": ("true", "false"),
    "feedback": ("explicit", "implicit"),
    "date_order": ("dmy", "mdy"),
    "skip_bad_rows": ("true",),
}
_FIELDS = {name: name for name in UploadForm.model_fields}


@router.get("/datasets")
@needs("read")
def datasets_page(request: Request, caller: CurrentCaller, cursor: str | None = None) -> Response:
    return _listing(request, caller, {}, cursor=cursor)


@router.post("/datasets")
@needs("write", body="upload_bytes")
async def upload_page(request: Request, caller: CurrentCaller) -> Response:
    async with request.form(max_files=3) as form:
        # A file input that was left empty arrives as a file without a name.
        given = {key: value for key, value in form.items() if getattr(value, "filename", value)}
        try:
            dataset = await upload_dataset(caller, parse(UploadForm, given), Response())
        except Refusal as refusal:
            return await run_in_threadpool(_listing, request, caller, given, refusal)
    return redirect(f"/datasets/{dataset.id}")


@router.get("/datasets/{id}")
@needs("read")
def dataset_page(request: Request, caller: CurrentCaller, id: str) -> Response:
    return render(request, "dataset.html", dataset=datasets.get(caller, id=id))


@router.get("/datasets/{id}/delete")
@needs("write")
def confirmation_page(request: Request, caller: CurrentCaller, id: str) -> Response:
    return _confirmation(request, caller, id)


@router.post("/datasets/{id}/delete")
@needs("write")
def delete_page(
    request: Request, caller: CurrentCaller, id: str, newest: Annotated[str, Form()] = ""
) -> Response:
    """`newest` is the newest experiment that the confirmation named."""
    if max(queries.experiments_on(caller, id), default="") > newest:
        unseen = Conflict("an experiment was started on it meanwhile; look at the list again")
        return _confirmation(request, caller, id, unseen)
    datasets.delete(caller, id=id, with_experiments=bool(newest))
    return redirect("/datasets")


def _confirmation(
    request: Request, caller: Caller, id: str, refusal: Refusal | None = None
) -> Response:
    dataset, ids = datasets.get(caller, id=id), queries.experiments_on(caller, id)
    named = [experiments.get(caller, id=each) for each in ids[:PAGE]]
    return render(
        request,
        "delete.html",
        refusal,
        dataset=dataset,
        named=named,
        numbers=queries.run_numbers(caller, named),
        count=len(ids),
    )


def _listing(
    request: Request,
    caller: Caller,
    form: Mapping[str, object],
    refusal: Refusal | None = None,
    cursor: str | None = None,
) -> Response:
    return render(
        request,
        "datasets.html",
        refusal,
        faults=faults.by_field(refusal, _FIELDS) if refusal else {},
        page=datasets.newest(caller, cursor=cursor),
        options=ReadOptions.model_fields,
        choices=_CHOICES,
        form=form,
    )
