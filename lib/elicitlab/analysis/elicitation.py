"""What each arm asked, what it heard, and what that cost."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from elicitlab.analysis.arms import ArmResults
from elicitlab.analysis.statistics import estimate, mean, or_none, overall
from elicitlab.data.population import Population
from elicitlab.results import ALPHA, AskedItem, Cost, Elicitation, Lead, Switch, Timing

_FEWEST_LISTED, _MOST_LISTED = 20, 500
_COUNTS = "active", "finished", "solicitees", "respondents", "asked", "elicited"


def elicitation(results: ArmResults, lead_metric: str) -> Iterator[Elicitation]:
    """The whole run first, and then each of several steps."""
    totals = np.sum(
        [each.counts.select(_COUNTS).to_numpy() for each in results.all_outcomes], axis=0
    )
    steps = results.all_outcomes[0].counts.select("round", "seconds")
    table = steps.hstack(pl.DataFrame(totals / len(results.outcomes), _COUNTS, orient="row"))
    curve = results.curve(lead_metric)
    added = [or_none(each) for each in estimate(np.diff(curve.gains, axis=1))[:3]]
    for step in table.head(max(len(curve.cells), 1)).iter_rows(named=True):
        active, finished, round = step.pop("active"), step.pop("finished"), step["round"]
        gain, low, high = (each[round - 1] if round else None for each in added)
        yield Elicitation(
            **step,
            strategy=results.arm.name,
            elicited_per_solicitee=_per(step["elicited"], step["solicitees"]),
            finish_rate=_per(finished, active),
            added_pct=gain,
            added_ci_low=low,
            added_ci_high=high,
        )


def cost(results: ArmResults, whole: Elicitation, screens: int, lead_metric: str) -> Cost:
    (gain,) = or_none(overall(results.headline(lead_metric).gains))
    return Cost(
        strategy=results.arm.name,
        questions=whole.asked,
        answers=whole.elicited,
        answer_rate=_per(whole.elicited, whole.asked),
        gain_per_100_answers=None if gain is None else _per(100 * gain, whole.elicited),
        screens=screens,
        seconds=whole.seconds,
        finish_rate=whole.finish_rate,
        best_length=_best_length(results, lead_metric) if (whole.finish_rate or 0) < 1 else None,
    )


def _per(amount: float, count: float) -> float | None:
    return amount / count if count else None


def _best_length(results: ArmResults, lead_metric: str) -> int | None:
    """The curve's peak, if the curve falls significantly from there to its end."""
    gains = results.curve(lead_metric).gains
    if not gains.shape[1]:
        return None
    peak = int(np.nan_to_num(overall(gains), nan=-np.inf).argmax())
    fall = estimate(gains[:, peak] - gains[:, -1])
    return peak if fall.p_value < ALPHA else None


def timing(results: ArmResults) -> Timing:
    seconds = [(each.choosing_seconds, each.retraining_seconds) for each in results.all_outcomes]
    choosing, retraining = np.sum(seconds, axis=0) / len(results.outcomes)
    return Timing(
        strategy=results.arm.name, choosing_seconds=choosing, retraining_seconds=retraining
    )


def lead(results: ArmResults) -> Iterator[Lead]:
    leads = [(each.median_lead_days, each.same_period_share) for each in results.all_outcomes]
    days, share = or_none(mean(leads))
    if days is not None:
        yield Lead(strategy=results.arm.name, median_days=days, same_period_share=share)


def switches(results: ArmResults) -> Iterator[Switch]:
    by_round = zip(*(outcome.winners for outcome in results.all_outcomes), strict=True)
    for n, winners in enumerate(by_round):
        if wins := Counter(winner for of_unit in winners for winner in of_unit):
            yield Switch(strategy=results.arm.name, round=n + 1, wins=dict(sorted(wins.items())))


def most_asked(results: ArmResults, population: Population, shown: int) -> Iterator[AskedItem]:
    """The items and tags that were shown most often: at least the number `shown` to one user."""
    subjects = pl.concat(each.subjects for each in results.all_outcomes)
    totals = subjects.group_by("is_tag", "subject").sum()
    ranked = totals.sort(
        "asked", "elicited", "is_tag", "subject", descending=[True, True, False, False]
    )
    count = min(max(shown, _FEWEST_LISTED), _MOST_LISTED)
    for is_tag, n, asked, elicited in ranked.head(count).rows():
        yield AskedItem(
            strategy=results.arm.name,
            item=population.features.names[n] if is_tag else population.item_ids[n],
            title=None if is_tag else population.items["title"][n],
            asked=asked / len(results.outcomes),
            elicited=elicited / len(results.outcomes),
        )
