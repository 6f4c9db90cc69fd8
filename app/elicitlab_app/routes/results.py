import asyncio
from typing import Annotated

from fastapi import Body, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import SkipValidation

from elicitlab import api
from elicitlab.questionnaire import Questionnaire
from elicitlab.results import Results
from elicitlab_app.actions import downloads, results
from elicitlab_app.actions.results import Gates, RowFilter
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.routes.common import api_router, gives
from elicitlab_app.service import Caller
from elicitlab_worker.store.downloads import Download

router = api_router("Results", "/v1/experiments/{id}")

Where = Annotated[RowFilter, Query()]
_GATES = {"gates": [{"strategy": "popularity", "min_gain_pct": 0}]}


@router.get("/results", response_model=Results)
@needs("read")
async def get_results(caller: CurrentCaller, id: str, where: Where) -> Response:
    """The query filters `rows`. Like all below, a 409 until the experiment has succeeded."""
    pieces = await asyncio.to_thread(results.as_json, caller, id=id, where=where)
    return StreamingResponse(pieces, media_type="application/json")


@router.get("/results.csv", response_class=Response, responses=gives("text/csv"))
@needs("read")
async def get_results_csv(caller: CurrentCaller, id: str, where: Where) -> Response:
    pieces = await asyncio.to_thread(results.as_csv, caller, id=id, where=where)
    return StreamingResponse(pieces, media_type="text/csv")


@router.get("/report.html", response_class=Response, responses=gives("text/html"))
@needs("read")
async def get_report_html(caller: CurrentCaller, id: str) -> Response:
    """Like the next four, it is made by a worker at the first call, which waits for it."""
    return await _send(caller, id, Download(kind="report.html"), "text/html")


@router.get("/report.md", response_class=Response, responses=gives("text/markdown"))
@needs("read")
async def get_report_markdown(caller: CurrentCaller, id: str) -> Response:
    return await _send(caller, id, Download(kind="report.md"), "text/markdown")


@router.get("/junit.xml", response_class=Response, responses=gives("application/xml"))
@needs("read")
async def get_junit(caller: CurrentCaller, id: str) -> Response:
    return await _send(caller, id, Download(kind="junit.xml"), "application/xml")


@router.get("/audit/{repeat}.zip", response_class=Response, responses=gives("application/zip"))
@needs("read")
async def get_audit(caller: CurrentCaller, id: str, repeat: int) -> Response:
    """One repeat, from 0, as Parquet files: the split, questions, answers, lists and values."""
    return await _send(caller, id, Download(kind="audit.zip", repeat=repeat), "application/zip")


@router.get("/questionnaires/{strategy:path}.json", response_model=Questionnaire)
@needs("read")
async def get_questionnaire(caller: CurrentCaller, id: str, strategy: str) -> Response:
    """An `exportable` arm, fitted on all of the data, and cut to its best length if it has one."""
    wanted = Download(kind="questionnaire.json", strategy=strategy)
    return await _send(caller, id, wanted, "application/json")


@router.post("/gates")
@needs("read")
def apply_gates(
    caller: CurrentCaller, id: str, body: Annotated[SkipValidation[Gates], Body(examples=[_GATES])]
) -> api.Judgement:
    """Judges other gates on the stored repeats. Nothing runs, and nothing changes."""
    return results.judge(caller, id=id, body=load_json(body))


async def _send(caller: Caller, id: str, wanted: Download, media_type: str) -> Response:
    file = await downloads.get(caller, id=id, wanted=wanted)
    headers = {
        "Content-Length": str(file.size),
        "Content-Disposition": f'inline; filename="{file.name}"',
    }
    return StreamingResponse(file.content, headers=headers, media_type=media_type)
