"""The report: one file that needs no network."""

from functools import partial

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from elicitlab.questionnaire import Questionnaire
from elicitlab.report import charts
from elicitlab.report.blocks import Code
from elicitlab.report.charts import Choice, Selector
from elicitlab.report.figures import figures_of
from elicitlab.report.figures.figure import sweep_label
from elicitlab.report.study import Study
from elicitlab.report.summary import summarise
from elicitlab.report.wording import EFFECT_MEANINGS, GROUP_MEANINGS, GROUP_NAMES, meaning
from elicitlab.results import GROUPS, Results

TEMPLATES = Environment(
    loader=PackageLoader("elicitlab.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.tests["code"] = lambda word: isinstance(word, Code)
TEMPLATES.filters["yaml"] = partial(
    yaml.safe_dump, sort_keys=False, allow_unicode=True, default_flow_style=None
)
TEMPLATES.globals["charts"] = charts


def to_html(results: Results, questionnaire: Questionnaire | None = None) -> str:
    study = Study(results)
    figures, selectors = figures_of(study), _selectors(study)
    members = [member for switch in results.switches for member in switch.wins]
    return TEMPLATES.get_template("report.html").render(
        summary=summarise(study),
        figures=figures,
        selectors=selectors,
        data=charts.pack(figures, selectors, study.strategies + members),
        spec=results.spec,
    )


def _selectors(study: Study) -> list[Selector]:
    results = study.results
    metrics = [Choice(metric.name, metric.name, meaning(metric)) for metric in results.metrics]
    groups = [Choice(group, GROUP_NAMES[group], GROUP_MEANINGS[group]) for group in GROUPS]
    effects = [Choice(effect, effect, text) for effect, text in EFFECT_MEANINGS.items()]
    values = dict.fromkeys(sweep_label(arm.sweep) for arm in results.arms)
    swept = [Choice(value, value) for value in values]
    best = sweep_label(study.arms[study.ranking[0]].sweep)
    return [
        Selector("metric", "Metric", metrics, results.lead_metric),
        Selector("group", "Group", groups, "active"),
        Selector("effect", "Effect", effects, "learning"),
        Selector("sweep", (results.sweep or "").replace("_", " ").capitalize(), swept, best),
    ]
