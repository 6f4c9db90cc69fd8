from typing import Annotated

import msgspec
from fastapi import Body, Query, Response
from pydantic import SkipValidation

from elicitlab import api, report
from elicitlab.results import Results
from elicitlab_app.actions import results
from elicitlab_app.actions.results import Gates, RowFilter
from elicitlab_app.guard import CurrentCaller, load_json, needs
from elicitlab_app.routes.common import api_router, gives

router = api_router("Results", "/v1/experiments/{id}")

Where = Annotated[RowFilter, Query()]
_GATES = {"gates": [{"strategy": "popularity", "min_gain_pct": 0}]}


@router.get("/results", response_model=Results)
@needs("read")
def get_results(caller: CurrentCaller, id: str, where: Where) -> Response:
    """The query filters `rows`. Like all below, a 409 until the experiment has succeeded."""
    document = results.document(caller, id=id, where=where)
    return Response(msgspec.json.encode(document), media_type="application/json")


@router.get("/results.csv", response_class=Response, responses=gives("text/csv"))
@needs("read")
def get_results_csv(caller: CurrentCaller, id: str, where: Where) -> Response:
    rows = results.get(caller, id=id, where=where).rows
    return Response(report.to_csv(rows), media_type="text/csv")


@router.get("/report.html", response_class=Response, responses=gives("text/html"))
@needs("read")
def get_report_html(caller: CurrentCaller, id: str) -> Response:
    return Response(report.to_html(results.get(caller, id=id)), media_type="text/html")


@router.get("/report.md", response_class=Response, responses=gives("text/markdown"))
@needs("read")
def get_report_markdown(caller: CurrentCaller, id: str) -> Response:
    return Response(report.to_markdown(results.get(caller, id=id)), media_type="text/markdown")


@router.get("/junit.xml", response_class=Response, responses=gives("application/xml"))
@needs("read")
def get_junit(caller: CurrentCaller, id: str) -> Response:
    return Response(report.to_junit(results.get(caller, id=id)), media_type="application/xml")


@router.get("/audit/{repeat}.zip", response_class=Response, responses=gives("application/zip"))
@needs("read")
def get_audit(caller: CurrentCaller, id: str, repeat: int) -> Response:
    """One repeat, from 0, as Parquet files: the split, questions, answers, lists and values."""
    archive = results.audit_archive(caller, id=id, repeat=repeat)
    return Response(archive, media_type="application/zip")


@router.post("/gates")
@needs("read")
def apply_gates(
    caller: CurrentCaller, id: str, body: Annotated[SkipValidation[Gates], Body(examples=[_GATES])]
) -> api.Judgement:
    """Judges other gates on the stored repeats. Nothing runs, and nothing changes."""
    return results.judge(caller, id=id, body=load_json(body))
