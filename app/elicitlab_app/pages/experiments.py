"""Follow experiments, cancel them, and open their results."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from elicitlab.api import ENDED, Status
from elicitlab.client.specs import externals
from elicitlab.report import file_name
from elicitlab.report.index import ResultsIndex
from elicitlab_app.actions import experiments, results
from elicitlab_app.actions.results import RowFilter
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages import queries
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import headers, redirect, render
from elicitlab_app.pages.spec_form import QUESTIONS
from elicitlab_app.problems import NotFound
from elicitlab_app.routes import results as api
from elicitlab_app.service import Caller

router = page_router()

_DOWNLOADS: dict[str, Callable[[Caller, str], Awaitable[Response]]] = {
    "report.html": api.get_report_html,
    "report.md": api.get_report_markdown,
    "results.json": partial(api.get_results, where=RowFilter()),
    "results.csv": partial(api.get_results_csv, where=RowFilter()),
    "junit.xml": api.get_junit,
}


class ListQuery(BaseModel):
    status: Status | Literal[""] = ""
    label: str = ""
    cursor: str | None = None


@router.get("/")
@router.get("/experiments")
@needs("read")
def experiments_page(
    request: Request, caller: CurrentCaller, query: Annotated[ListQuery, Query()]
) -> Response:
    labels = [query.label.partition("=")[::2]] if query.label else []
    page = experiments.newest(
        caller, status=query.status or None, labels=labels, cursor=query.cursor
    )
    return render(
        request,
        "experiments.html",
        page=page,
        form=query.model_dump(exclude={"cursor"}),
        questions=QUESTIONS,
        statuses=get_args(Status),
        labels=queries.labels(caller),
        dataset_names=queries.dataset_names(caller, page.items),
        numbers=queries.run_numbers(caller, page.items),
    )


@router.get("/experiments/{id}")
@needs("read")
def experiment_page(request: Request, caller: CurrentCaller, id: str) -> Response:
    experiment = experiments.get(caller, id=id)
    summary = results.summary(caller, id=id) if experiment.status == "succeeded" else None
    return render(
        request,
        "experiment.html",
        experiment=experiment,
        dataset_name=queries.dataset_names(caller, [experiment])[id],
        live=experiment.status not in ENDED,
        number=queries.run_numbers(caller, [experiment])[id],
        has_own_code=any(externals(experiment.spec)),
        summary=summary,
        to_ship=ResultsIndex(summary).to_ship if summary else [],
        downloads=_DOWNLOADS,
    )


@router.post("/experiments/{id}/cancel")
@needs("write")
def cancel_page(caller: CurrentCaller, id: str) -> Response:
    return redirect(f"/experiments/{experiments.cancel(caller, id=id).id}")


@router.get("/experiments/{id}/report")
@needs("read")
async def report_page(caller: CurrentCaller, id: str) -> Response:
    response = await api.get_report_html(caller, id)
    # The rest of its policy is in the file, and fits its scripts even if an older version made it.
    response.headers.update(headers("base-uri 'none'"))
    return response


@router.get("/experiments/{id}/files/{name}")
@needs("read")
async def download(caller: CurrentCaller, id: str, name: str) -> Response:
    if name not in _DOWNLOADS:
        raise NotFound(f"an experiment has these files: {', '.join(_DOWNLOADS)}")
    return await _as_attachment(caller, id, await _DOWNLOADS[name](caller, id), name)


@router.get("/experiments/{id}/questionnaire")
@needs("read")
async def export(caller: CurrentCaller, id: str, strategy: str) -> Response:
    response = await api.get_questionnaire(caller, id, strategy)
    words = re.findall(r"\w+", strategy[:40], re.ASCII)
    return await _as_attachment(caller, id, response, "-".join([*words, "questionnaire.json"]))


async def _as_attachment(caller: Caller, id: str, response: Response, suffix: str) -> Response:
    name = file_name(await run_in_threadpool(results.summary, caller, id=id), suffix)
    response.headers.update(headers() | {"Content-Disposition": f'attachment; filename="{name}"'})
    return response
