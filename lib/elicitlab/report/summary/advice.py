"""The results' `recommendation` in words: what to do, and what it gains."""

from elicitlab.report.blocks import Code, Finding, Tone, Words, joined, marked, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import MEASURES, count, gain_or_loss, interval, score, side
from elicitlab.results import ALPHA, Reason, Row

_WITHOUT_STRATEGY: dict[Reason, str] = {
    "harm": "Ask nothing: every strategy does harm.",
    "no_gain": "Ask nothing for now: no strategy is shown to help.",
    "no_interval": "No advice yet: run more repeats.",
    "no_figure": "No advice: there is nothing to compare.",
}


def recommendation(index: ResultsIndex) -> Finding:
    advice = index.results.recommendation
    figure = _deciding_figure(index, advice.best) if advice.best else ()
    grounds = say("{}{}", figure, marked(advice.why))
    if advice.strategy is None:
        if advice.best and _gains_only_uncorrected(index, advice.best):
            stricter = " The best of {} must pass a stricter test than its own interval."
            grounds += say(stricter, str(len(index.ranking)))
        tone: Tone = "bad" if advice.reason == "harm" else "unsure"
        return Finding(say(_WITHOUT_STRATEGY[advice.reason]), grounds, tone)
    if not index.to_ship:
        claim = "{} does best in this run, but has not passed its gate."
        return Finding(say(claim, arm_name(index, advice.strategy)), grounds)
    names = joined([arm_name(index, arm) for arm in index.to_ship], most=2, last="or")
    claim = "Ship {}: this run cannot tell them apart." if len(index.to_ship) > 1 else "Ship {}."
    if index.results.verdict == "fail" and len(index.to_ship) == 1:
        failed = (g for g in index.results.gates if g.outcome == "fail" and not g.informational)
        is_reference = any(gate.against == advice.strategy for gate in failed)
        claim = "Stay with {}." if is_reference else "Ship {} instead."
    return Finding(say(claim, names), grounds, "good")


def _gains_only_uncorrected(index: ResultsIndex, row: Row) -> bool:
    return side(index.gain(row)) > 0 and (row.p_value or 0) * len(index.ranking) >= ALPHA


def arm_name(index: ResultsIndex, name: str) -> Words:
    """Such as "`popularity` with 5 questions"."""
    arm, swept = index.arms[name], index.results.sweep
    if length := index.costs[name].best_length:
        return say("{} cut to {}", Code(name), count(length, index.round_name))
    if swept == "questions":
        return say("{} with {}", Code(arm.strategy), count(float(arm.sweep or 0), "question"))
    if swept == "recommender":
        return say("{} with {}", Code(arm.strategy), Code(arm.sweep))
    return say("{}", Code(name))


def _deciding_figure(index: ResultsIndex, row: Row) -> Words:
    gain, metric = index.gain(row), index.metrics[row.metric]
    measure = MEASURES.get(metric.family, "the metric")
    name = arm_name(index, row.strategy) if row.round else Code(row.strategy)
    opening = say("With {}, {}", name, measure)
    if index.results.recommendation.strategy is None and len(index.ranking) > 1:
        opening = say("With {}, the best of them, {}", name, measure)
    elif len(index.to_ship) == 1:
        opening = say(measure.capitalize())
    return say(
        "{} ({}) for simulated {} goes from {} without questions to {}: {} ({}). ",
        opening,
        Code(row.metric),
        index.group_name("active"),
        score(row.baseline),
        score(row.value),
        gain_or_loss(gain.gain_pct or 0),
        interval(gain),
    )
