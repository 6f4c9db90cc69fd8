"""What happened from round to round, as in Elahi, Ricci and Rubens, and during tuning."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from elicitlab.report.blocks import Code, say
from elicitlab.report.figures.figure import CHANGE, Figure, sweep_label
from elicitlab.report.index import ResultsIndex
from elicitlab.results import SHARED_GROUPS, Tuning


def against_baseline(index: ResultsIndex) -> Figure:
    name = index.round_name
    figure = Figure(
        f"{name.capitalize()} by {name}, against the baseline",
        say(f"The baseline is the same run without questions. At {name} 0 nothing has been asked."),
        "lines",
        ("", "strategy", name, *CHANGE),
        ("metric", "group", "effect", "sweep"),
        interval=True,
    )
    for row in index.results.rows:
        if row.round is not None:
            figure.add_change(index, row, "", row.round)
    return figure


def learning_curves(index: ResultsIndex) -> Figure:
    swings = f" Each {index.round_name} has its own test ratings, so all curves swing together."
    figure = Figure(
        "Learning curves",
        say("The metric itself, as the answers accumulate." + swings * index.is_temporal),
        "lines",
        ("group", "strategy", index.round_name, "value"),
        ("metric", "effect", "sweep"),
        zero=False,
    )
    # On a shared group all strategies have one baseline. The longest interview has all its rounds.
    longest = index.arms[max(index.steps, key=lambda step: step[1] or 0)[0]].strategy
    for row in index.results.rows:
        if row.round is not None and row.group in SHARED_GROUPS and row.value is not None:
            panel, arm = index.group_name(row.group), index.arms[row.strategy]
            if arm.strategy == longest:
                view = f"{row.metric}|{row.effect}|{sweep_label(arm.sweep)}"
                figure.add(panel, "baseline", row.round, row.baseline, view=view)
            figure.add_for(index, row, arm.name, panel, row.round, row.value)
    return figure


def added(index: ResultsIndex) -> Figure:
    name = index.round_name
    figure = Figure(
        f"What each further {name} adds",
        say("To the gain that the advice rests on, in percent of the baseline."),
        "lines",
        (
            "",
            "strategy",
            name,
            "added %",
            "95% low",
            "95% high",
            "seconds so far",
            "share who stay",
        ),
        ("sweep",),
        interval=True,
    )
    for each in index.results.elicitation if index.is_interview else ():
        if each.added_pct is not None:
            cells = (each.added_pct, each.added_ci_low, each.added_ci_high)
            figure.add_for(
                index, each, each.strategy, "", each.round, *cells, each.seconds, each.finish_rate
            )
    return figure


def answers(index: ResultsIndex) -> Figure:
    figure = Figure(
        f"Answers in each {index.round_name}",
        say("A question is answered if the user rates or chooses anything."),
        "lines",
        ("", "strategy", index.round_name, "answers", "questions"),
        ("sweep",),
    )
    for each in index.results.elicitation:
        if each.round is not None:
            figure.add_for(index, each, each.strategy, "", each.round, each.elicited, each.asked)
    return figure


def standings(index: ResultsIndex) -> Figure:
    rounds = f"{index.round_name}s"
    figure = Figure(
        "How often each strategy led",
        say(f"In how many {rounds} it was best or second best. Ties share the higher place."),
        "bars",
        ("group", "strategy", "place", rounds, "out of"),
        ("metric", "effect", "sweep"),
    )
    for each in index.results.standings if len(index.strategies) > 1 else ():
        for place, times in (("best", each.best), ("second best", each.second)):
            panel = index.group_name(each.group)
            figure.add_for(index, each, each.strategy, panel, place, times, each.rounds)
    return figure


def switches(index: ResultsIndex) -> Figure:
    figure = Figure(
        "What switching chose",
        say("Its members are tried on some of the users, and the best one asks the rest."),
        "stack",
        ("strategy", "member", index.round_name, "repeats won"),
        ("sweep",),
    )
    for switch in index.results.switches:
        arm = index.arms[switch.strategy]
        for member, wins in switch.wins.items():
            figure.add(arm.strategy, member, switch.round, wins, view=sweep_label(arm.sweep))
    return figure


def tuning(index: ResultsIndex) -> Figure:
    goal = index.results.spec["tuning"]
    figure = Figure(
        "Tuning",
        say(
            "Validation on inner splits of each repeat's known ratings: {} for {}, as the "
            "recommender's value or a strategy's {} gain in percent. Other tuned parameters are as "
            "chosen. The band spans the repeats.",
            Code(goal["metric"]),
            index.group_name(goal["group"]),
            Code(goal["effect"]),
        ),
        "lines",
        ("tuned", "of", "parameter's value", "validation", "lowest", "highest", "times chosen"),
        interval=True,
        zero=False,
    )
    curves: dict[tuple[str, str, float], list[tuple[float, bool]]] = defaultdict(list)
    for record in index.results.tuning:
        owner = index.arms[record.strategy].strategy if record.strategy else "baseline"
        for name, value, merit in _profile(record):
            panel = f"{record.strategy or 'recommender'}: {name}"
            curves[panel, owner, value].append((merit, record.chosen[name] == value))
    for position, points in curves.items():
        merits, chosen = zip(*points, strict=True)
        figure.add(*position, fmean(merits), min(merits), max(merits), sum(chosen))
    return figure


def _profile(record: Tuning) -> Iterator[tuple[str, float, float]]:
    """The validation curve along each parameter, through the point that was chosen."""
    for name in record.chosen:
        for trial in record.curve:
            value = trial.parameters[name]
            if trial.value is not None and trial.parameters == record.chosen | {name: value}:
                yield name, value, trial.value
