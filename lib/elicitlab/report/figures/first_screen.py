"""The first screen's curve: the deciding gain against questions, seconds or weeks."""

from collections.abc import Iterator

from elicitlab.report.blocks import say
from elicitlab.report.figures.figure import Figure, Value
from elicitlab.report.index import ResultsIndex
from elicitlab.results import Row

MOST_CURVES = 8
_SWEPT = {"questions": "questions", "max_per_user": "questions that one user may get"}


def gain_curve(index: ResultsIndex) -> Figure | None:
    """Without a curve, the summary's bars are the picture."""
    if axis := _SWEPT.get(index.results.sweep or ""):
        points = list(_by_swept_value(index))
    elif index.rounds > 1 and not index.results.sweep:
        in_seconds = index.has_patience or not index.has_only_ratings
        axis = "seconds" if in_seconds and index.is_interview else index.round_name
        points = list(_by_round(index, axis == "seconds"))
    else:
        return None
    if axis in ("question", "questions"):
        axis = "users asked" if index.is_about_items else "questions"
    figure = Figure(
        "Gain over asking nothing",
        say(""),
        "curves",
        ("", "strategy", axis, "gain %", "95% low", "95% high"),
        interval=True,
    )
    # In a sweep, a strategy takes the colour of an arm to ship, or else of its best one.
    for arm in [*index.to_ship, *(row.strategy for row in index.ranking)]:
        if len(figure.tones) < MOST_CURVES:
            figure.tones.setdefault(index.arms[arm].strategy, index.tone(arm))
    for row, position in points:
        strategy = index.arms[row.strategy].strategy
        if strategy in figure.tones and row.change_pct is not None:
            figure.add("", strategy, position, *index.gain(row))
            if row.strategy in index.to_ship and row in index.ranking:
                figure.to_ship.append((position, index.gain(row).gain_pct))
    return figure if figure.views else None


def _by_swept_value(index: ResultsIndex) -> Iterator[tuple[Row, Value]]:
    for arm in index.results.arms:
        yield index.deciding[arm.name, None], arm.sweep


def _by_round(index: ResultsIndex, in_seconds: bool) -> Iterator[tuple[Row, Value]]:
    for (arm, round), row in index.deciding.items():
        if round is not None:
            yield row, index.steps[arm, round].seconds if in_seconds and round else round
