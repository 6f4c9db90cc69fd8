"""What else the results conclude. Where they show no harm, nothing is said: that is no proof."""

from collections.abc import Iterator
from statistics import fmean

from elicitlab.report.blocks import Code, Finding, Words, joined, listed, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import (
    Gain,
    count,
    gain_or_loss,
    in_short,
    interval,
    number,
    percent,
    score,
)
from elicitlab.results import SHARED_GROUPS, Row

MOST_POINTS = 4


def notes(index: ResultsIndex) -> list[Finding]:
    """The most important first."""
    makers = (
        _harm,
        _leaders,
        _uncompared,
        _for_whom,
        _quicker,
        _tag_noise,
        _recommenders,
        _length,
        _trade_offs,
    )
    return [finding for make in makers for finding in make(index)]


def other_harms(index: ResultsIndex) -> Iterator[Finding]:
    """The losses that the first screen does not show."""
    shown = [*index.ranking, *_harms_of_shipping(index)[:1]]
    if losses := [row for row in index.results.harms if row not in shown]:
        points = [
            Finding(say("{}.", Code(row.strategy)), _loss(index, row), "bad")
            for row in losses[:MOST_POINTS]
        ]
        cut = f"The worst {MOST_POINTS} of {len(losses)} losses." * (len(losses) > MOST_POINTS)
        yield Finding(say("Losses in detail."), say(cut), points=points)


def _harms_of_shipping(index: ResultsIndex) -> list[Row]:
    """Harms are measured at full length, and so say nothing of an interview that is cut short.

    The groups that the answers select, such as those who gave none, belong to the details.
    """
    whole = [arm for arm in index.to_ship if not index.costs[arm].best_length]
    return [r for r in index.results.harms if r.strategy in whole and r.group in SHARED_GROUPS]


def _harm(index: ResultsIndex) -> Iterator[Finding]:
    for row in _harms_of_shipping(index)[:1]:
        whom = "items" if index.is_about_items else "users"
        claim = say("But {} harms some {}.", Code(row.strategy), whom)
        yield Finding(claim, _loss(index, row), "bad")


def _loss(index: ResultsIndex, row: Row) -> Words:
    gain = index.gain(row)
    return say(
        "For {}{}: {}{}{} ({}).",
        index.group_name(row.group),
        f" with {index.segment_name(row.segment)}" if row.segment else "",
        gain_or_loss(gain.gain_pct or 0),
        say(" in `total`") if row.effect == "total" else (),
        " at full length" * bool(index.costs[row.strategy].best_length),
        interval(gain),
    )


def _for_whom(index: ResultsIndex) -> Iterator[Finding]:
    advice = index.results.recommendation
    if advice.helps_most and advice.helps_least:
        whom = "which items" if index.is_about_items else "whom"
        most, least = (
            f"{index.segment_name(str(row.segment))} ({percent(index.gain(row).gain_pct)})"
            for row in (advice.helps_most, advice.helps_least)
        )
        yield Finding(
            say("For {} {} does most:", whom, Code(advice.strategy)),
            say("those with {}. Least: those with {}.", most, least),
        )


def _quicker(index: ResultsIndex) -> Iterator[Finding]:
    """The best arm of those that earn most of the winner's gain in half of its time."""
    best = index.results.recommendation.best
    if not index.to_ship or not best or not index.is_timed:
        return
    if any(cost.best_length or cost.seconds is None for cost in index.costs.values()):
        return
    seconds = {arm: cost.seconds or 0 for arm, cost in index.costs.items()}
    # By values, since in a sweep of recommenders each gain is over another start.
    halfway, sign = ((best.baseline or 0) + (best.value or 0)) / 2, index.sign(best.metric)
    for row in index.ranking:
        own, winners = seconds[row.strategy], seconds[best.strategy]
        earns_most = row.value is not None and sign * (row.value - halfway) > 0
        if earns_most and 0 < 2 * own <= winners and row.strategy not in index.held_back:
            gain = percent(index.gain(row).gain_pct)
            grounds = f"It gets {gain} in {own:.0f} seconds, where {{}} takes {winners:.0f}."
            claim = say("{} is much quicker.", Code(row.strategy))
            yield Finding(claim, say(grounds, Code(best.strategy)))
            return


def _leaders(index: ResultsIndex) -> Iterator[Finding]:
    if len(index.results.leaders) != 2 or len(index.arms) < 2:
        return
    early, late = leaders = index.results.leaders
    claim = say("{} leads early, and {} late.", Code(early.strategy), Code(late.strategy))
    if early.strategy == late.strategy:
        claim = say("{} leads both early and late.", Code(early.strategy))
    halves = [
        f"{percent(each.gain_pct)} in {index.round_name}"
        + (f"s {each.first_round} to" if each.first_round < each.last_round else "")
        + f" {each.last_round}"
        for each in leaders
    ]
    grounds = "With each {} counted alike, the best gain is {}, and {}. These have no interval."
    yield Finding(claim, say(grounds, index.round_name, *halves))


def _uncompared(index: ResultsIndex) -> Iterator[Finding]:
    if (value := index.results.recommendation.sweep) is not None:
        yield Finding(
            say("This holds for {}.", Code(f"{index.results.sweep}: {value:g}")),
            say("Each value tests other users, so the values are not ranked."),
        )


def _tag_noise(index: ResultsIndex) -> Iterator[Finding]:
    if not (records := index.results.sensitivity):
        return
    arm = records[0].strategy
    ends = [say("{}", percent(each.gain_pct)) for each in records if each.strategy == arm]
    grounds = say("With careful and with careless picks, {} gets {}.", Code(arm), joined(ends, 2))
    if all(each.same_ranking for each in records):
        claim = say("The ranking does not depend on how carefully users pick genres or other tags.")
        yield Finding(claim, grounds)
    else:
        claim = say("The ranking depends on how carefully users pick genres or other tags.")
        yield Finding(claim, grounds, "unsure")


def _recommenders(index: ResultsIndex) -> Iterator[Finding]:
    """With a recommender that knows attributes, this is the gain of attributes alone."""
    parts = []
    for place, each in enumerate(index.results.recommenders):
        known = index.recommenders[each.recommender].get("attributes")
        figure = in_short(Gain(each.gain_pct, each.ci_low, each.ci_high))
        parts.append(
            say(
                "{}{} scores {}{}",
                Code(each.recommender),
                say(", which knows {},", listed(known)) if known else (),
                score(each.value),
                f" ({figure})" if place else "",
            )
        )
    if parts:
        grounds = say("With no question asked, {}.", joined(parts, len(parts)))
        yield Finding(say("Each recommender has its own start."), grounds)


def _length(index: ResultsIndex) -> Iterator[Finding]:
    """Only where users leave is there a best length. Elsewhere each question just adds its part."""
    advice, unit = index.results.recommendation, index.round_name
    if advice.strategy is None or not index.is_interview:
        return
    arm, screens = advice.strategy, index.costs[advice.strategy].screens or 1
    if advice.length:
        yield Finding(
            say("Longer is worse, because users leave."),
            say(
                "{} finish {}, and {} finish all {}, which give {}.",
                number(index.steps[arm, advice.length].finish_rate, ".0%"),
                count(advice.length, unit),
                number(index.costs[arm].finish_rate, ".0%"),
                str(screens),
                gain_or_loss(index.gain(index.deciding[arm, None]).gain_pct or 0),
            ),
        )
    elif screens > 1:
        steps = [index.steps[arm, screen] for screen in range(1, screens + 1)]
        last = steps[-1]
        added = Gain(last.added_pct, last.added_ci_low, last.added_ci_high)
        mean = fmean(step.added_pct or 0 for step in steps)
        yield Finding(
            say("What each of the {} adds:", count(screens, unit)),
            say("{} on average, and the last {}.", percent(mean), in_short(added)),
        )


def _trade_offs(index: ResultsIndex) -> Iterator[Finding]:
    arm = index.results.recommendation.strategy
    losses = [
        say("{} {}", Code(row.metric), percent(row.change_pct))
        for row in index.results.trade_offs
        if row.strategy == arm and not index.costs[row.strategy].best_length
    ]
    if losses:
        claim = say("With {}, other metrics get worse:", Code(arm))
        yield Finding(claim, say("{}.", joined(losses, most=2)), "unsure")
