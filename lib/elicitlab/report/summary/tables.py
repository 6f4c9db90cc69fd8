"""The summary's tables: a bar for each strategy, and the figures that the papers report."""

from collections.abc import Callable, Iterator
from operator import attrgetter

from elicitlab.report.blocks import Bar, Cell, Code, Column, Table, Tone, Words, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import EFFECT_MEANINGS, MEASURES, meaning, number, score, with_margin
from elicitlab.results import Group, MetricInfo, Row

MOST_ROWS = 20
_ADVICE: dict[Tone, str] = {"good": "ship", "bad": "harms"}


def gains(index: ResultsIndex) -> Table:
    rows, metric = index.ranking[:MOST_ROWS], index.results.lead_metric
    sizes = [index.gain(row).gain_pct or 0 for row in rows]
    least, room = min(0, *sizes), max(0, *sizes) - min(0, *sizes) or 1

    def gain(row: Row) -> Cell:
        figure = index.gain(row)
        bar = Bar(-least / room, ((figure.gain_pct or 0) - least) / room)
        return Cell(*with_margin(figure), index.tone(row.strategy), bar)

    def advice(row: Row) -> Cell:
        tone = index.tone(row.strategy)
        return Cell(_ADVICE.get(tone, "blocked" * (row.strategy in index.held_back)), tone=tone)

    def cost(field: str, form: str) -> Callable[[Row], Cell]:
        return lambda row: Cell(number(getattr(index.steps[row.strategy, row.round], field), form))

    columns: dict[str, Callable[[Row], Cell]] = {
        "gain": gain,
        metric: lambda row: Cell(score(row.value)),
    }
    if index.is_timed:
        columns["seconds"] = cost("seconds", ",.0f")
    if index.has_patience:
        columns["finish"] = cost("finish_rate", ".0%")
    else:
        columns["answered"] = lambda row: Cell(number(index.costs[row.strategy].answer_rate, ".1%"))
    columns[""] = advice
    return Table(
        "Gain over asking nothing",
        [Column(title) for title in columns],
        {row.strategy: [cell(row) for cell in columns.values()] for row in rows},
        _gains_note(index, rows),
    )


def by_attribute(index: ResultsIndex) -> Iterator[Table]:
    """The best arm's gain in each segment of the users file's columns that the spec names."""
    if not (best := index.results.recommendation.best):
        return
    cell = attrgetter("strategy", "group", "metric", "effect")
    rows = {
        index.segment_name(row.segment): [
            Cell(" ".join(with_margin(index.gain(row))).strip()),
            Cell(f"{row.users:,.0f}"),
        ]
        for row in index.headline
        if row.segment and index.segments[row.segment].is_attribute and cell(row) == cell(best)
    }
    if rows:
        counted = "items" if index.is_about_items else "users"
        note = say("Of {}, at its full length.", Code(best.strategy))
        yield Table(
            "Gain by attribute", [Column("gain"), Column(counted)], rows, note, of="segment"
        )


def _gains_note(index: ResultsIndex, rows: list[Row]) -> Words:
    metric, note = index.results.lead_metric, say("")
    if index.results.sweep == "recommender":
        note += say("Each gain is over that recommender's own start. ")
    if index.sign(metric) < 0:
        note += say("A lower {} is a gain. ", Code(metric))
    if not index.has_patience:
        note += say("Answered is the share of screens on which a user rated or chose anything. ")
    if any(row.round for row in rows):
        note += say(f"A strategy that gains more with fewer {index.round_name}s is cut short. ")
    if any(row.strategy in index.held_back for row in rows):
        note += say("A strategy is blocked if its gate did not pass. ")
    return note + _cut(len(index.ranking), "best")


def papers_view(index: ResultsIndex) -> Iterator[Table]:
    """Both effects, for the active users and for the group that the protocol's paper leads with."""
    if index.is_interview:
        return
    lead = index.results.lead_metric
    papers: tuple[Group, str] = (
        "all" if index.is_temporal else "respondents",
        "ndcg_graded" if "ndcg_graded" in index.metrics else lead,
    )
    scopes: list[tuple[Group, str]] = [("active", lead), papers]
    cells = [(g, metric, effect) for g, metric in scopes for effect in index.effects(metric)]

    by_effect = {effect for *_, effect in cells}
    lead_in = say(
        "The advice above rests on the first column alone. The last is the one to compare with "
        "the research paper that this test follows, by {}. ",
        "Elahi, Ricci and Rubens" if index.is_temporal else "Carraro and Bridge",
    )
    if "total" in by_effect:
        lead_in += say(
            "`total` can be far larger than `learning`, and can favour another strategy."
        )
    yield Table(
        "The papers' view: other ways to count the gain",
        [Column(effect, f"{metric}, {index.group_name(group)}") for group, metric, effect in cells],
        {
            arm: [Cell(*with_margin(index.gain(index.row(arm, *cell)))) for cell in cells]
            for arm in list(index.arms)[:MOST_ROWS]
        },
        say("Gains over asking nothing, so a plus is good. ") + _cut(len(index.arms), "first"),
        lead_in,
        {effect: text for effect, text in EFFECT_MEANINGS.items() if effect in by_effect}
        | dict(index.group_term(group) for group, _ in scopes)
        | {metric: _plain_meaning(index.metrics[metric]) for _, metric in scopes},
    )


def _plain_meaning(metric: MetricInfo) -> str:
    measure = MEASURES.get(metric.family)
    return f"A measure of {measure}. " * bool(measure) + meaning(metric)


def _cut(arms: int, which: str) -> Words:
    return say(f"These are the {which} {MOST_ROWS} of {arms}." * (arms > MOST_ROWS))
