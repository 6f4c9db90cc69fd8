"""The same words and number formats in every report."""

import math
from typing import NamedTuple, Protocol

from elicitlab.results import Group, MetricInfo, Row, Segment

UNDEFINED = "–"

GROUP_NAMES: dict[Group, str] = {
    "all": "all users",
    "active": "active users",
    "solicitees": "users who were asked",
    "respondents": "users who answered",
    "solicitees_less_respondents": "users who were asked and gave no answer",
    "all_less_respondents": "users with no answer",
}
GROUP_MEANINGS: dict[Group, str] = {
    "all": "Everyone with a test rating, asked or not: the system as a whole.",
    "active": "The users who could be asked. They are the same for every strategy.",
    "solicitees": "Those who got at least one question. Papers call them solicitees.",
    "respondents": "Those who gave at least one answer: the respondents. They differ by strategy.",
    "solicitees_less_respondents": "Those who were asked and gave no answer.",
    "all_less_respondents": "Everyone who gave no answer, asked or not.",
}
ITEM_GROUP_NAMES: dict[Group, str] = {
    "all": "all items",
    "active": "new items",
    "solicitees": "items asked about",
    "respondents": "items that got a rating",
    "solicitees_less_respondents": "items that asked and got no rating",
    "all_less_respondents": "items with no rating",
}
EFFECT_MEANINGS: dict[str, str] = {
    "learning": "What the recommender gains by learning from the answers, and nothing else.",
    "total": "Learning, plus a side effect: an answered item leaves the user's list, which makes "
    "room for another even if nothing was learned.",
}
MEASURES = {"accuracy": "recommendation quality", "error": "prediction error"}
"""What a family of metrics measures."""
_DIMENSIONS = {
    "profile_size": "known ratings",
    "rating_variance": "rating variance",
    "profile_diversity": "profile diversity",
}


class Gain(NamedTuple):
    """In percent, and positive when it is good."""

    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None


class HasInterval(Protocol):
    @property
    def ci_low(self) -> float | None: ...
    @property
    def ci_high(self) -> float | None: ...


def count(number: float, noun: str) -> str:
    """
    >>> count(1, "repeat"), count(1200, "user")
    ('1 repeat', '1,200 users')
    """
    return f"{number:,.0f} {noun}" + "s" * (round(number) != 1)


def number(value: float | None, form: str) -> str:
    return UNDEFINED if value is None else format(value, form)


def score(value: float | None) -> str:
    """A metric's own value, to four digits and never with an exponent.

    >>> score(0.174948), score(0.0000123), score(12345.6), score(0)
    ('0.1749', '0.00001230', '12,346', '0')
    """
    if not value:
        return UNDEFINED if value is None else "0"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def percent(value: float | None) -> str:
    """
    >>> percent(38.018), percent(-0.044), percent(-1110.2), percent(0), percent(None)
    ('+38.0%', '-0.04%', '-1,110%', '0%', '–')
    """
    if not value:
        return UNDEFINED if value is None else "0%"
    return f"{value:+,.{_decimals(value)}f}%"


def gain_or_loss(gain: float) -> str:
    """
    >>> gain_or_loss(5), gain_or_loss(-12), gain_or_loss(0)
    ('a gain of 5.00%', 'a loss of 12.0%', 'no change')
    """
    return f"a {'gain' if gain > 0 else 'loss'} of {percent(gain)[1:]}" if gain else "no change"


def with_margin(of: Row | Gain) -> tuple[str, str]:
    """The figure, and to the same decimal how far its interval reaches on the longer side.

    >>> with_margin(Gain(-20, -25, -17))
    ('-20.0%', '±5.0')
    """
    figure = of.change_pct if isinstance(of, Row) else of.gain_pct
    if figure is None or of.ci_low is None or of.ci_high is None or of.ci_low == of.ci_high:
        return percent(figure), ""
    margin = max(of.ci_high - figure, figure - of.ci_low)
    decimals = _decimals(max(abs(figure), margin))
    return f"{figure:+,.{decimals}f}%", f"±{margin:,.{decimals}f}"


def in_short(of: Row | Gain) -> str:
    """
    >>> in_short(Gain(5, 4, 6)), in_short(Gain(5, None, None))
    ('+5.00% ±1.00', '+5.00%')
    """
    return " ".join(with_margin(of)).strip()


def ends(of: HasInterval) -> str:
    return UNDEFINED if of.ci_low is None else f"{percent(of.ci_low)} to {percent(of.ci_high)}"


def level(confidence: float) -> str:
    return f"{100 * confidence:.3g}%"


def interval(of: HasInterval, confidence: float = 0.95) -> str:
    return "no interval" if of.ci_low is None else f"{level(confidence)} interval {ends(of)}"


def side(of: HasInterval) -> int:
    """1 if the whole interval is above 0, −1 if it is below, and else 0."""
    return ((of.ci_low or 0) > 0) - ((of.ci_high or 0) < 0)


def meaning(metric: MetricInfo) -> str:
    return metric.description.replace("`", "") + " Lower is better." * (not metric.higher_is_better)


def dimension_name(segment: Segment, is_interview: bool) -> str:
    if segment.is_attribute:
        return segment.dimension
    if is_interview and segment.dimension == "profile_size":
        return "lifetime ratings"  # nothing is known of a newcomer yet
    return _DIMENSIONS[segment.dimension]


def segment_name(segment: Segment, is_interview: bool) -> str:
    name = dimension_name(segment, is_interview)
    is_count = segment.dimension == "profile_size" and not segment.is_attribute
    return f"{segment.value} {name}" if is_count else f"{name} {segment.value}"


def _decimals(value: float) -> int:
    size = abs(value)
    return 0 if size >= 100 else 1 if size >= 10 else 3 if 0 < size < 0.005 else 2
