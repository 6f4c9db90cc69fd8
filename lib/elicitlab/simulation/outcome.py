"""Sums up a finished unit."""

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray, Int64Array
from elicitlab.protocols.temporal import DAY
from elicitlab.questions.behaviour import STAYED
from elicitlab.results import RATES
from elicitlab.simulation import groups
from elicitlab.simulation.aggregate import CELL
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.records import Evaluation, MetricTable, Outcome, Trace
from elicitlab.simulation.unit import Unit


def summarise(unit: Unit, trace: Trace, known: KnownRatings) -> Outcome:
    scenario, evaluations = known.scenario, trace.evaluations
    tables = [evaluations[-1].figures if scenario.is_static else _mean_over_rounds(evaluations[1:])]
    if scenario.rounds > 1 or scenario.is_signup:
        curve = MetricTable.by_step([each.figures for each in evaluations])
        whole = pl.col("segment").is_null()
        tables.append(
            curve.where(whole & (pl.col("group") == "active") if scenario.is_signup else whole)
        )
    tally = _Tally(unit, trace, known)
    median_lead_days, same_period_share = _lead(known)
    return Outcome(
        MetricTable.concat([*tables, tally.rates()]),
        tally.counts(),
        _subjects(known),
        [interview.winners for interview in trace.interviews],
        all(interview.exportable for interview in trace.interviews),
        median_lead_days,
        same_period_share,
        _active_test_share(evaluations[-1:] if scenario.is_static else evaluations[1:]),
        sum(interview.seconds for interview in trace.interviews),
        trace.retraining_seconds,
    )


def _mean_over_rounds(evaluations: list[Evaluation]) -> MetricTable:
    """Each round is weighted by the cell's test ratings."""
    users = np.array([each.figures.users for each in evaluations])
    weights = (np.array([each.test_ratings for each in evaluations]) * (users > 0))[..., None]

    def weighted(figures: list[Float64Array]) -> Float64Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(np.array(figures) * weights, axis=0) / weights.sum(axis=0))

    baseline = weighted([each.figures.baseline for each in evaluations])
    value = weighted([each.figures.value for each in evaluations])
    return MetricTable(
        evaluations[0].figures.cells, users.mean(axis=0), weights.sum(axis=0), baseline, value
    )


def _active_test_share(evaluations: list[Evaluation]) -> float:
    names = evaluations[0].figures.cells["group"].to_list()
    tested = np.sum([each.test_ratings for each in evaluations], axis=0)
    with np.errstate(invalid="ignore"):
        return float(tested[names.index("active")] / tested[names.index("all")])


class _Tally:
    """Counts the screens that were `seen` and `answered`. Both are steps (from 1) × users."""

    def __init__(self, unit: Unit, trace: Trace, known: KnownRatings) -> None:
        self.scenario = scenario = known.scenario
        self.batch_of = groups.batches(scenario, unit.seed)
        self.active = scenario.active(scenario.rounds)
        self.leaves_at: IndexArray = trace.interviews[-1].leaves_at
        by_screen = [stage.kind.effort for stage in unit.stages for _ in range(stage.screens)]
        by_screen = by_screen or [0.0]  # the baseline has one step, with no screen
        by_step = by_screen if scenario.is_signup else [sum(by_screen)] * scenario.rounds
        self.seconds = np.cumsum(by_step)
        self.seen, self.answered = np.zeros((2, len(self.seconds), len(self.active)), np.int32)
        for round, interview in enumerate(trace.interviews):
            before = 0
            for part in interview.stages:
                for out, screens in (self.seen, part.seen), (self.answered, part.answered):
                    if scenario.is_signup:
                        out[before : before + part.screens, part.users] = screens.T
                    else:
                        out[round, part.users] += screens.sum(axis=1)
                before += part.screens

    def counts(self) -> pl.DataFrame:
        """The whole run first, and then each step."""
        seen, answered = (
            np.vstack([each.sum(axis=0), each]) for each in (self.seen, self.answered)
        )
        steps = np.arange(1, len(self.seconds) + 1)
        screens = [STAYED - 1, *steps] if self.scenario.is_signup else [STAYED - 1] * len(seen)
        return pl.DataFrame(
            {
                "round": pl.Series([None, *steps.tolist()], dtype=pl.Int32),
                "active": np.full(len(seen), self.active.sum()),
                "finished": [int((self.leaves_at[self.active] > each).sum()) for each in screens],
                "solicitees": np.count_nonzero(seen, axis=1),
                "respondents": np.count_nonzero(answered, axis=1),
                "asked": seen.sum(axis=1),
                "elicited": answered.sum(axis=1),
                "seconds": np.append(self.seconds[-1], self.seconds),
            }
        )

    def rates(self) -> MetricTable:
        """`RATES`, as figures that a gate can judge. Asking nothing has 0 of each."""

        def by_batch(counts: Int64Array | BoolArray) -> Float64Array:
            sums = np.bincount(self.batch_of, counts, groups.n_batches(self.scenario))
            return sums.astype(np.float64)

        finished = self.active & (self.leaves_at == STAYED)
        weight = np.array([by_batch(self.seen.sum(axis=0)), by_batch(self.active)])
        with np.errstate(invalid="ignore"):
            value = np.array([by_batch(self.answered.sum(axis=0)), by_batch(finished)]) / weight
        cells = pl.DataFrame(
            [(None, "active", None, "learning", name) for name in RATES], CELL, orient="row"
        )
        return MetricTable(
            cells, np.full(len(RATES), self.active.sum(), np.float64), weight, value * 0, value
        )


def _subjects(known: KnownRatings) -> pl.DataFrame:
    tables = []
    for about, size in (
        ("items", known.ratings.n_items),
        ("tags", known.scenario.population.features.total),
    ):
        asked, elicited = np.zeros((2, size), np.int64)
        for part in (part for part in known.log if part.kind.about == about):
            asked += np.bincount(part.subjects.ravel() - NO_ITEM, minlength=size + 1)[1:]
            elicited += np.bincount(part.answers[2], minlength=size)
        shown = np.flatnonzero(asked)
        columns = {"subject": shown, "asked": asked[shown], "elicited": elicited[shown]}
        tables.append(pl.DataFrame({"is_tag": np.full(len(shown), about == "tags")} | columns))
    return pl.concat(tables)


def _lead(known: KnownRatings) -> tuple[float, float]:
    """The median days by which answers came before their own dates, and the share of them that came
    in their own period."""
    calendar, times = known.scenario.calendar, known.scenario.population.times
    if calendar is None or times is None or not len(known.places):
        return np.nan, np.nan
    periods = calendar.round_of(times[known.places]) - known.steps
    return float(np.median(periods)) * calendar.period / DAY, float(np.mean(periods == 0))
