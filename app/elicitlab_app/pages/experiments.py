"""Follow experiments, cancel them, and open their results."""

from collections.abc import Awaitable, Callable
from functools import partial

from fastapi import Request, Response

from elicitlab.api import ENDED
from elicitlab.report import charts
from elicitlab_app.actions import experiments
from elicitlab_app.actions.results import RowFilter
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import headers, redirect, render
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


@router.get("/")
@needs("read")
def experiments_page(
    request: Request, caller: CurrentCaller, cursor: str | None = None
) -> Response:
    page = experiments.newest(caller, cursor=cursor)
    live = any(experiment.status not in ENDED for experiment in page.items)
    return render(request, "experiments.html", page=page, live=live)


@router.get("/experiments/{id}")
@needs("read")
def experiment_page(request: Request, caller: CurrentCaller, id: str) -> Response:
    experiment = experiments.get(caller, id=id)
    return render(
        request,
        "experiment.html",
        experiment=experiment,
        live=experiment.status not in ENDED,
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
    response.headers.update(headers(charts.policy(), framed_by="'self'"))
    return response


@router.get("/experiments/{id}/files/{name}")
@needs("read")
async def download(caller: CurrentCaller, id: str, name: str) -> Response:
    if name not in _DOWNLOADS:
        raise NotFound(f"an experiment has these files: {', '.join(_DOWNLOADS)}")
    response = await _DOWNLOADS[name](caller, id)
    response.headers.update(headers() | {"Content-Disposition": f'attachment; filename="{name}"'})
    return response
