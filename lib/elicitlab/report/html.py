"""The report: one file that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from elicitlab.questionnaire import Questionnaire
from elicitlab.report import charts, interview
from elicitlab.report.blocks import Code, Table
from elicitlab.report.charts import Choice, Selector
from elicitlab.report.figures import figures_of, gain_curve
from elicitlab.report.figures.figure import sweep_label
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import summarise
from elicitlab.report.wording import EFFECT_MEANINGS, meaning
from elicitlab.results import GROUPS, Results
from elicitlab.syntax import to_yaml

TEMPLATES = Environment(
    loader=PackageLoader("elicitlab.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.tests["code"] = lambda word: isinstance(word, Code)
TEMPLATES.tests["table"] = lambda block: isinstance(block, Table)
TEMPLATES.filters["yaml"] = to_yaml
TEMPLATES.globals["charts"] = charts


def to_html(results: Results, questionnaire: Questionnaire | None = None) -> str:
    index = ResultsIndex(results)
    figures, selectors = figures_of(index), _selectors(index)
    curve = gain_curve(index)
    drawn = [curve, *figures] if curve else figures
    taken = questionnaire if index.to_ship and not index.is_about_items else None
    members = [member for switch in results.switches for member in switch.wins]
    return TEMPLATES.get_template("report.html").render(
        summary=summarise(index, questionnaire),
        curve=curve,
        interview=taken and interview.packed(taken),
        is_about_items=index.is_about_items,
        figures=figures,
        selectors=selectors,
        data=charts.pack(drawn, selectors, index.strategies + members),
        spec=results.spec,
    )


def _selectors(index: ResultsIndex) -> list[Selector]:
    results = index.results
    metrics = [Choice(metric.name, metric.name, meaning(metric)) for metric in results.metrics]
    groups = [Choice(group, *index.group_term(group)) for group in GROUPS]
    effects = [Choice(effect, effect, text) for effect, text in EFFECT_MEANINGS.items()]
    values = dict.fromkeys(sweep_label(arm.sweep) for arm in results.arms)
    swept = [Choice(value, value) for value in values]
    best = sweep_label(index.arms[index.ranking[0].strategy].sweep)
    return [
        Selector("metric", "Metric", metrics, results.lead_metric),
        Selector("group", "Group", groups, "active"),
        Selector("effect", "Effect", effects, "learning"),
        Selector("sweep", (results.sweep or "").replace("_", " ").capitalize(), swept, best),
    ]
