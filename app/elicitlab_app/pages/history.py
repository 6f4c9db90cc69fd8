"""A metric across the experiments with one label, such as a branch's."""

from dataclasses import dataclass

from fastapi import Request, Response
from pydantic import BaseModel

from elicitlab.analysis.pairing import MUST_MATCH
from elicitlab.api import Experiment
from elicitlab.metrics import METRICS
from elicitlab.report import charts, wording
from elicitlab.report.blocks import say
from elicitlab.report.figures.figure import CHANGE, Figure
from elicitlab.results import Effect, Group, Row
from elicitlab_app.actions import experiments, results
from elicitlab_app.actions.results import RowFilter
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import render
from elicitlab_app.problems import parse
from elicitlab_app.service import Caller

router = page_router()

_HEADLINE = RowFilter(round="null", segment="null")


class HistoryQuery(BaseModel):
    label: str = ""
    metric: str = ""
    group: Group = "active"
    effect: Effect = "learning"


@dataclass(frozen=True)
class HistoryEntry:
    number: int
    experiment: Experiment
    rows: list[Row]
    changed: list[str]
    """The spec's keys that differ from the run before, and make the two incomparable."""


@router.get("/history")
@needs("read")
def history_page(request: Request, caller: CurrentCaller) -> Response:
    choice = parse(HistoryQuery, dict(request.query_params))
    recent = experiments.newest(caller, status="succeeded", limit=200).items
    labels = list(dict.fromkeys("=".join(pair) for one in recent for pair in one.labels.items()))
    choice.label = choice.label or next(iter(labels), "")
    label = choice.label.partition("=")[::2]
    found = experiments.newest(caller, status="succeeded", labels=[label]).items
    metrics = list(dict.fromkeys(name for one in found for name in one.spec["metrics"]))
    if metrics and choice.metric not in metrics:
        choice.metric = results.document(caller, id=found[0].id, where=_HEADLINE)["lead_metric"]
    runs = _runs(
        caller, [one for one in found[::-1] if choice.metric in one.spec["metrics"]], choice
    )
    figures = _figures(runs, choice) if runs else []
    return render(
        request,
        "history.html",
        choice=choice,
        labels=labels,
        metrics=metrics,
        wording=wording,
        runs=runs,
        figures=figures,
        data=charts.pack(figures, [], (row.strategy for run in runs for row in run.rows)),
    )


def _runs(
    caller: Caller, oldest_first: list[Experiment], choice: HistoryQuery
) -> list[HistoryEntry]:
    where = _HEADLINE.model_copy(update=choice.model_dump(exclude={"label"}))
    runs = []
    for n, experiment in enumerate(oldest_first):
        rows = map(
            Row.model_validate, results.document(caller, id=experiment.id, where=where)["rows"]
        )
        before = oldest_first[max(n - 1, 0)].spec
        changed = [key for key in MUST_MATCH if before[key] != experiment.spec[key]]
        runs.append(HistoryEntry(n + 1, experiment, list(rows), changed))
    return runs


def _figures(runs: list[HistoryEntry], choice: HistoryQuery) -> list[Figure]:
    change = Figure(
        "Change from asking nothing",
        say("Each run against its own baseline, oldest first."),
        "lines",
        ("", "strategy", "run", *CHANGE[:3]),
        interval=True,
        glossary={
            choice.metric: wording.meaning(METRICS[choice.metric].info),
            wording.GROUP_NAMES[choice.group]: wording.GROUP_MEANINGS[choice.group],
            choice.effect: wording.EFFECT_MEANINGS[choice.effect],
        },
    )
    level = Figure(
        "The metric itself",
        say("It also moves with the recommender and the data."),
        "lines",
        ("", "strategy", "run", "value", "baseline"),
        zero=False,
    )
    for run in runs:
        for row in run.rows:
            if row.change_pct is not None:
                change.add("", row.strategy, run.number, row.change_pct, row.ci_low, row.ci_high)
                level.add("", row.strategy, run.number, row.value, row.baseline)
    return [change, level]
