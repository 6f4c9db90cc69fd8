"""Sums up a finished unit."""

import numpy as np

from elicitlab.arrays import Float64Array, Int64Array
from elicitlab.kernels.ragged import Ragged
from elicitlab.protocols.temporal import DAY
from elicitlab.results import GROUPS
from elicitlab.simulation.ledger import Ledger
from elicitlab.simulation.records import Figures, Outcome, Trace


def conclude(trace: Trace, ledger: Ledger) -> Outcome:
    ratings, evaluations = ledger.ratings, trace.evaluations
    rounds = Figures.stack([evaluation.figures for evaluation in evaluations])
    weights = np.array([evaluation.test_ratings for evaluation in evaluations])[1:]
    tested = weights[:, :, 0].sum(axis=0)
    elicited = np.concatenate(ledger.elicited)

    def tally(questions: Ragged, places: Int64Array) -> list[int]:
        respondents = len(np.unique(np.searchsorted(ratings.starts, places, side="right")))
        solicitees = int(np.count_nonzero(questions.sizes))
        return [solicitees, respondents, len(questions.members), len(places)]

    by_round = map(tally, (each.questions for each in trace.interviews), ledger.elicited)
    median_lead_days, same_period_share = _lead(ledger, elicited)
    with np.errstate(invalid="ignore"):
        return Outcome(
            evaluations[-1].figures if ledger.scenario.stands_still else _mean(rounds, weights),
            Figures(rounds.users[:, :, 0], rounds.baseline[:, :, 0], rounds.value[:, :, 0]),
            np.array([tally(ledger.asked, elicited), *by_round]),
            np.bincount(ledger.asked.members, minlength=ratings.n_items),
            np.bincount(ratings.items[elicited], minlength=ratings.n_items),
            [interview.winners for interview in trace.interviews],
            median_lead_days,
            same_period_share,
            float(tested[GROUPS.index("active")] / tested[GROUPS.index("all")]),
            sum(interview.seconds for interview in trace.interviews),
            trace.retraining_seconds,
        )


def _mean(rounds: Figures, test_ratings: Float64Array) -> Figures:
    """Over the rounds from 1, each weighted by its test ratings."""
    weights = test_ratings[..., None, None] * (rounds.users[1:] > 0)

    def weighted(figures: Float64Array) -> Float64Array:
        mean: Float64Array = np.nansum(figures[1:] * weights, axis=0) / weights.sum(axis=0)
        return mean

    return Figures(rounds.users[1:].mean(axis=0), weighted(rounds.baseline), weighted(rounds.value))


def _lead(ledger: Ledger, elicited: Int64Array) -> tuple[float, float]:
    """The median days by which answers beat their own dates, and the share that beat no period."""
    calendar, times = ledger.scenario.calendar, ledger.scenario.population.times
    if calendar is None or times is None or not len(elicited):
        return np.nan, np.nan
    periods = calendar.round_of(times[elicited]) - ledger.known_since[elicited]
    return float(np.median(periods)) * calendar.period / DAY, float(np.mean(periods == 0))
