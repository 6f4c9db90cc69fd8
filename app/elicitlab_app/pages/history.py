"""A metric across the experiments with one label, such as a branch's, and two runs compared."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel

from elicitlab.analysis import pairing
from elicitlab.api import Experiment
from elicitlab.errors import Refusal
from elicitlab.metrics import METRICS
from elicitlab.report import charts, wording
from elicitlab.report.blocks import say
from elicitlab.report.figures.figure import CHANGE, Figure
from elicitlab.results import Effect, Group, Reference, Row, SpecDifference
from elicitlab_app.actions import experiments, results
from elicitlab_app.actions.results import RowFilter
from elicitlab_app.guard import CurrentCaller, needs
from elicitlab_app.pages import queries
from elicitlab_app.pages.access import page_router
from elicitlab_app.pages.rendering import render, shortened
from elicitlab_app.problems import parse
from elicitlab_app.service import Caller

router = page_router()


class HistoryQuery(BaseModel):
    label: str = ""
    metric: str = ""
    group: Group = "active"
    effect: Effect = "learning"


@dataclass(frozen=True)
class HistoryEntry:
    number: int
    experiment: Experiment
    dataset: str
    rows: list[Row]
    changes: list[SpecDifference]
    """Since the entry before."""


@router.get("/history")
@needs("read")
def history_page(request: Request, caller: CurrentCaller) -> Response:
    choice = parse(HistoryQuery, dict(request.query_params))
    labels = {label: runs for label, runs in queries.labels(caller).items() if runs}
    choice.label = choice.label or max(labels, key=lambda label: labels[label] > 1, default="")
    label = choice.label.partition("=")[::2]
    found = experiments.newest(caller, status="succeeded", labels=[label]).items
    metrics = list(dict.fromkeys(name for one in found for name in one.spec["metrics"]))
    if metrics and choice.metric not in metrics:
        choice.metric = results.summary(caller, id=found[0].id).lead_metric
    with_metric = [one for one in found if choice.metric in one.spec["metrics"]]
    runs = _runs(caller, with_metric[::-1], choice)
    figures = _figures(runs, choice) if runs else []
    return render(
        request,
        "history.html",
        form=choice.model_dump(),
        labels=labels,
        metrics=metrics,
        runs=runs,
        figures=figures,
        data=charts.pack(figures, [], (row.strategy for run in runs for row in run.rows)),
    )


@router.get("/history/compare")
@needs("read")
def comparison_page(
    request: Request, caller: CurrentCaller, run: Annotated[list[str], Query(default_factory=list)]
) -> Response:
    if len(run) != 2:
        raise Refusal("tick exactly two runs to compare")
    earlier, later = pair = [experiments.get(caller, id=id) for id in sorted(run)]
    comparison = results.compare(caller, body={"a": earlier.id, "b": later.id})
    return render(
        request,
        "comparison.html",
        pair=pair,
        dataset_names=queries.dataset_names(caller, pair),
        numbers=queries.run_numbers(caller, pair),
        comparison=comparison,
        differences=[
            one for one in comparison.differences if (one.segment, one.effect) == (None, "learning")
        ],
    )


def _runs(
    caller: Caller, oldest_first: list[Experiment], choice: HistoryQuery
) -> list[HistoryEntry]:
    where = RowFilter(round="null", segment="null", **choice.model_dump(exclude={"label"}))
    numbers = queries.run_numbers(caller, oldest_first)
    names = queries.dataset_names(caller, oldest_first)
    runs = []
    for before, one in zip(oldest_first[:1] + oldest_first, oldest_first, strict=False):
        rows = list(results.rows(caller, id=one.id, where=where))
        specs = (Reference(spec=each.spec, samples=[]) for each in (before, one))
        changes = pairing.compare(*specs).spec_differences
        changes.sort(key=lambda change: change.key != "dataset_hash")
        runs.append(HistoryEntry(numbers[one.id], one, names[one.id], rows, changes))
    return runs


def _figures(runs: list[HistoryEntry], choice: HistoryQuery) -> list[Figure]:
    change = Figure(
        "Change from asking nothing",
        say("Each run against its own baseline, oldest first."),
        "lines",
        ("dataset", "strategy", "run", *CHANGE[:3]),
        interval=True,
        evenly_spaced=True,
        glossary={
            choice.metric: wording.meaning(METRICS[choice.metric].info),
            wording.GROUP_NAMES[choice.group]: wording.GROUP_MEANINGS[choice.group],
            choice.effect: wording.EFFECT_MEANINGS[choice.effect],
        },
    )
    level = Figure(
        "The metric itself",
        say("It also moves with the recommender."),
        "lines",
        ("dataset", "strategy", "run", "value", "baseline"),
        zero=False,
        evenly_spaced=True,
    )
    for run, panel in zip(runs, _panels(runs), strict=True):
        for row in run.rows:
            if row.change_pct is not None:
                change.add(panel, row.strategy, run.number, row.change_pct, row.ci_low, row.ci_high)
                level.add(panel, row.strategy, run.number, row.value, row.baseline)
    return [change, level]


def _panels(runs: list[HistoryEntry]) -> list[str]:
    """The title of each run's panel. Other data gets another panel, so no line joins the two."""
    hashes = [run.experiment.spec["dataset_hash"] for run in runs]
    first = {hash: runs[hashes.index(hash)] for hash in hashes}
    since = ", from run {}" if len(first) > 1 else ""
    return [shortened(first[hash].dataset) + since.format(first[hash].number) for hash in hashes]
