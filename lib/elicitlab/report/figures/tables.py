"""The figures that read better as tables."""

from collections import Counter

from elicitlab.report.blocks import say
from elicitlab.report.figures.figure import CHANGE, Figure, sweep_label
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import ends, in_short, meaning, number, percent, side

ITEMS_SHOWN = 10


def overview(index: ResultsIndex) -> Figure:
    figure = Figure(
        "Every strategy on every metric",
        say(
            "The change from asking nothing. A cell is marked better (✓) or worse (✗) if its 95% "
            "interval excludes 0, so chance alone marks about one in twenty. The advice allows for "
            "that, and is stricter."
        ),
        "grid",
        ("family", "strategy", "metric", *CHANGE, "in short", "reading"),
        ("group", "effect", "sweep"),
        glossary={metric.name: meaning(metric) for metric in index.results.metrics},
    )
    for row in index.whole_groups:
        family = index.metrics[row.metric].family
        reading = {1: "better", 0: "", -1: "worse"}[side(index.gain(row))]
        figure.add_change(index, row, family, row.metric, in_short(row), reading)
    return figure


def comparisons(index: ResultsIndex) -> Figure:
    figure = Figure(
        "Strategy against strategy",
        say(
            "By how much the first is better, paired by repeat, on the groups that all strategies "
            "share. A winner is named if p stays under 0.05 after Holm's correction for the pairs."
        ),
        "table",
        ("group", "strategy", "against", "gain", "95% interval", "corrected p", "winner"),
        ("metric", "effect", "sweep"),
    )
    for duel in sorted(index.results.comparisons, key=lambda duel: duel.group):
        one, other = index.arms[duel.strategy], index.arms[duel.against]
        winner = duel.winner or "undecided"
        p = None if duel.p_holm is None else f"{duel.p_holm:.3f}".replace("0.000", "< 0.001")
        cells = (one.name, other.name, percent(duel.gain_pct), ends(duel), p, winner)
        for value in dict.fromkeys((one.sweep, other.sweep)) if duel.gain_pct is not None else ():
            view = f"{duel.metric}|{duel.effect}|{sweep_label(value)}"
            figure.add(index.group_name(duel.group), *cells, view=view)
    return figure


def costs(index: ResultsIndex) -> Figure:
    asked, subject = ("users asked", "item") if index.is_about_items else ("questions", "user")
    figure = Figure(
        "What was asked",
        say("In a mean repeat. A grid counts as one question."),
        "table",
        ("", "strategy", asked, "answers", "answer rate", f"answers per {subject}"),
        ("sweep",),
    )
    for cost in index.results.costs:
        each = number(index.steps[cost.strategy, None].elicited_per_solicitee, ",.2f")
        cells = (round(cost.questions), round(cost.answers), number(cost.answer_rate, ".1%"), each)
        figure.add_for(index, cost, cost.strategy, "", *cells)
    return figure


def leads(index: ResultsIndex) -> Figure:
    name = index.round_name
    figure = Figure(
        "How much sooner the ratings came",
        say(
            "Every elicited rating is one that its user gave later. Asking only brings it forward."
        ),
        "table",
        ("", "strategy", "median days sooner", f"due that {name} anyway"),
        ("sweep",),
    )
    for lead in index.results.leads:
        share = number(lead.same_period_share, ".1%")
        figure.add_for(index, lead, lead.strategy, "", lead.median_days, share)
    return figure


def most_asked(index: ResultsIndex) -> Figure:
    subject = "user" if index.is_about_items else "item"
    figure = Figure(
        f"The {subject}s asked most",
        say("How often each was asked and answered, in a mean repeat."),
        "table",
        ("strategy", subject, "asked", "answers"),
        ("sweep",),
    )
    shown = Counter[str]()
    for item in index.results.most_asked:
        arm = index.arms[item.strategy]
        shown[arm.name] += 1
        if shown[arm.name] <= ITEMS_SHOWN:
            cells = (item.title or item.item, round(item.asked), round(item.elicited))
            figure.add(arm.strategy, *cells, view=sweep_label(arm.sweep))
    return figure


def timings(index: ResultsIndex) -> Figure:
    figure = Figure(
        "Computing time",
        say("Seconds in one repeat. These are the only figures that differ on another run."),
        "table",
        ("", "strategy", "choosing questions", "retraining"),
        ("sweep",),
    )
    for each in index.results.timings:
        seconds = (f"{part:,.3f}" for part in (each.choosing_seconds, each.retraining_seconds))
        figure.add_for(index, each, each.strategy, "", *seconds)
    return figure
