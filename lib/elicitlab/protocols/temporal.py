"""The protocol of Elahi, Ricci and Rubens (2012), section 3."""

import datetime as dt
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from elicitlab.arrays import Int64Array
from elicitlab.components import Capabilities
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.errors import Refusal
from elicitlab.protocols.base import FEWEST_USERS, PROTOCOLS, Protocol
from elicitlab.protocols.holdout import Holdout
from elicitlab.protocols.realism import Realism
from elicitlab.protocols.scenario import NEVER, Calendar, Scenario, only
from elicitlab.seeds import stream

DAY = 86_400


@PROTOCOLS.register("temporal")
class Temporal(Protocol):
    """Replays the data period by period: asks, lets ratings arrive, retrains, tests on the next.

    Round `r` is period `warmup_periods + r`. The window's last period is only tested on.
    """

    default_metrics = ("mae", "rmse", "ndcg_rated")

    period_days: float = Field(7, ge=0.01, le=3660, description="The length of a period")
    periods: int = Field(
        48, ge=3, le=1000, description="The most in the window, the warm-up included"
    )
    warmup_periods: int = Field(4, ge=1, description="All ratings up to their end are known")
    window: Literal["last", "first"] | dt.date = Field(
        "last", description="The data's last periods, its first, or those from a date (UTC)"
    )
    test_fraction: float = Field(
        0.3, gt=0, lt=1, description="Of the later ratings; the rest can be elicited"
    )
    natural: bool = Field(True, description="Whether ratings also arrive by themselves")
    future_items: bool = Field(
        False, description="Whether items can be asked or recommended before their first rating"
    )
    min_active_days: float = Field(
        0, ge=0, description="Users with less time from first to last rating are left out"
    )

    @model_validator(mode="after")
    def _room_for_a_round(self) -> Self:
        if self.periods < self.warmup_periods + 2:
            raise ValueError("`periods` must exceed `warmup_periods` by 2: one to ask, one to test")
        return self

    def default_recommender(self, implicit: bool) -> str:
        return "als" if implicit else "sgd"

    def population(self, dataset: Dataset) -> Population:
        if not dataset.has_times:
            raise Refusal(
                "the `temporal` protocol needs timestamps, and the dataset has none; use `holdout`",
                field="protocol",
            )
        time = pl.col("timestamp")
        spans = dataset.ratings.group_by("user").agg(time.max() - time.min()).sort("user")
        days = spans["timestamp"].to_numpy() / DAY
        kept = days >= self.min_active_days
        if kept.sum() < FEWEST_USERS:
            enough = len(days) >= FEWEST_USERS
            remedy = f"set it to {int(np.sort(days)[-FEWEST_USERS])}" if enough else "add more data"
            raise Refusal(
                f"`min_active_days: {self.min_active_days:g}` keeps {kept.sum()} of {len(days):,} "
                f"users, and an experiment needs {FEWEST_USERS}; {remedy}",
                field="protocol.min_active_days",
            )
        population = Population.of(dataset, kept)
        self._calendar(population)
        # A count sums later events too, which would leak them into the earlier rounds.
        return population.counted_once() if population.ratings.implicit else population

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        times = _times(capabilities.population)
        calendar, rounds = self._calendar(capabilities.population)
        dated = calendar.round_of(times)
        if not ((dated > 1) & (dated <= rounds + 1)).any():
            start, end = calendar.start_of(np.array([1 - self.warmup_periods, rounds + 2])).tolist()
            later = times[dated > rounds + 1]
            hint = f"the next are from {_date(int(later.min()))}, so " if len(later) else ""
            raise Refusal(
                f"the window, from {_date(start)} to {_date(end - 1)}, holds no test ratings after "
                f"its first questions; {hint}choose another `window`",
                field="protocol.window",
            )

    def scenario(self, population: Population, seed: int, fold: int = 0) -> Scenario:
        ratings, (calendar, rounds) = population.ratings, self._calendar(population)
        dated = np.clip(calendar.round_of(_times(population)), 0, NEVER).astype(np.int16)
        is_test = (dated > 0) & (stream(seed, "split").random(len(ratings)) < self.test_fraction)
        arrives = dated if self.natural else only(dated == 0, 0)
        listed_from = np.full(ratings.n_items, 0 if self.future_items else NEVER, np.int16)
        np.minimum.at(listed_from, ratings.items, dated)
        scenario = Scenario(
            population,
            rounds,
            arrives=arrives,
            hidden=(dated > 0) & ~is_test,
            tested=np.where(is_test, dated - 1, NEVER),
            active_from=np.minimum.reduceat(arrives, ratings.starts[:-1]) + np.int16(1),
            listed_from=listed_from,
            calendar=calendar,
        )
        return self.realistic(scenario, seed)

    def validation(self, scenario: Scenario, seed: int) -> Scenario:
        realism = {name: getattr(self, name) for name in Realism.model_fields}
        return Holdout(**realism).validation(scenario, seed)

    def _calendar(self, population: Population) -> tuple[Calendar, int]:
        """The window's dates, and how many rounds it holds."""
        times, period = _times(population), round(self.period_days * DAY)
        first, end = int(times.min()), int(times.max()) + 1
        start = first
        if isinstance(self.window, dt.date):
            start = int(dt.datetime.combine(self.window, dt.time(), dt.UTC).timestamp())
        periods = min(self.periods, -((start - end) // period))
        if self.window == "last":
            start = end - periods * period

        calendar = Calendar(start + self.warmup_periods * period, period)
        if calendar.first_round <= first:
            raise Refusal(
                f"no rating is known after the warm-up: the first is from {_date(first)}; "
                "set `window` to that date or later",
                field="protocol.window",
            )
        if periods < self.warmup_periods + 2:
            days, needed = max(end - start, 0) / DAY, self.warmup_periods + 2
            fitting = np.floor((end - first) / DAY / needed * 100) / 100
            remedy = f"`window: first` with `period_days: {fitting:g}` would fit"
            raise Refusal(
                f"the data, from {_date(first)} to {_date(end - 1)}, leaves the window {days:.1f} "
                f"days, too few for {self.warmup_periods} periods of warm-up, one to ask and one "
                f"to test; {remedy if fitting else 'use `holdout`, which needs no times'}",
                field="protocol.period_days",
            )
        return calendar, periods - self.warmup_periods - 1


def _times(population: Population) -> Int64Array:
    assert population.times is not None
    return population.times


def _date(time: int) -> np.datetime64:
    return np.datetime64(time // DAY, "D")
