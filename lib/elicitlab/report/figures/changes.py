"""The headline's changes from the baseline, cut in the ways of Carraro and Bridge."""

from elicitlab.report.blocks import Code, Words, say
from elicitlab.report.figures.figure import CHANGE, FEWEST_FOR_A_BAR, Figure
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import EFFECT_MEANINGS, dimension_name, meaning
from elicitlab.results import GROUPS, Group, MetricInfo

_PAPERS_GROUPS: tuple[Group, ...] = ("respondents", "all", "all_less_respondents")
_ACCURACY = ("accuracy", "error")
_SWEEP_TITLES = {
    "questions": "How many questions are worth asking",
    "active_fraction": "How many users to ask",
    "max_per_user": "What the cap on each user's questions costs",
}
_NO_SMALL_BARS = f"Fewer than {FEWEST_FOR_A_BAR} get no bar; the results have their figures."


def by_sweep(index: ResultsIndex) -> Figure:
    swept = index.results.sweep or ""
    figure = Figure(
        _SWEEP_TITLES.get(swept, ""),
        say("The change from asking nothing, at each value of {}.", Code(swept)),
        "lines",
        ("effect", "strategy", swept, *CHANGE),
        ("metric", "group"),
        interval=True,
        glossary=EFFECT_MEANINGS,
    )
    for row in index.whole_groups if figure.title else ():
        if row.effect in index.effects(row.metric):
            figure.add_change(index, row, row.effect, index.arms[row.strategy].sweep)
    return figure


def by_group(index: ResultsIndex) -> Figure:
    figure = Figure(
        "Who gains",
        say("Each group against itself with no question asked. {}", _NO_SMALL_BARS),
        "bars",
        ("effect", "strategy", "group", *CHANGE),
        ("metric", "sweep"),
        interval=True,
        glossary=EFFECT_MEANINGS | dict(term for term in map(index.group_term, GROUPS) if term[1]),
    )
    for row in index.whole_groups:
        if row.effect in index.effects(row.metric):
            figure.add_change(index, row, row.effect, index.group_name(row.group))
    return figure


def by_segment(index: ResultsIndex) -> Figure:
    figure = Figure(
        "Segment by segment",
        say("The group, divided by profile and by attribute. {}", _NO_SMALL_BARS),
        "bars",
        ("divided by", "strategy", "segment", *CHANGE),
        ("metric", "group", "effect", "sweep"),
        interval=True,
    )
    for row in index.headline:
        if row.segment:
            segment = index.segments[row.segment]
            figure.add_change(
                index, row, dimension_name(segment, index.is_interview), segment.value
            )
    return figure


def accuracy(index: ResultsIndex) -> Figure:
    metrics = [metric for metric in index.results.metrics if metric.family in _ACCURACY]
    caption = say("For those who answered, for everyone, and for the rest, each on its own scale.")
    return _by_metric(index, "Accuracy", caption, metrics)


def beyond_accuracy(index: ResultsIndex) -> Figure:
    metrics = [
        metric
        for metric in index.results.metrics
        if metric.family not in _ACCURACY and f"{metric.name}_all" not in index.metrics
    ]
    caption = say(
        "Diversity, novelty, surprise and the catalogue. A metric that counts only hits mostly "
        "restates precision, so its `_all` variant stands here where there is one."
    )
    return _by_metric(index, "Beyond accuracy", caption, metrics)


def _by_metric(
    index: ResultsIndex, title: str, caption: Words, metrics: list[MetricInfo]
) -> Figure:
    figure = Figure(
        title,
        caption,
        "bars",
        ("group", "strategy", "metric", *CHANGE),
        ("effect", "sweep"),
        interval=True,
        glossary={metric.name: meaning(metric) for metric in metrics},
    )
    for group in _PAPERS_GROUPS:
        for row in index.whole_groups:
            if row.group == group and row.metric in figure.glossary:
                figure.add_change(index, row, index.group_name(group), row.metric)
    return figure
