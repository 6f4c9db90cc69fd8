"""Upload a dataset, and see how it was read."""

from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from elicitlab.data.reading import ReadOptions
from elicitlab.errors import Refusal
from elicitlab_app.actions import datasets
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import redirect, render
from elicitlab_app.problems import parse
from elicitlab_app.routes.datasets import UploadForm, upload_dataset
from elicitlab_app.service import Caller

router = page_router()

_CHOICES = {
    "header": ("true", "false"),
    "feedback": ("explicit", "implicit"),
    "date_order": ("dmy", "mdy"),
    "skip_bad_rows": ("true",),
}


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
        page=datasets.newest(caller, cursor=cursor),
        options=ReadOptions.model_fields,
        choices=_CHOICES,
        form=form,
    )
