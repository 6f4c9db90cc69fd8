"""An arm's figures in all repeats, as one long table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from elicitlab.analysis.statistics import in_percent
from elicitlab.arrays import Float64Array
from elicitlab.metrics import METRICS
from elicitlab.results import RATES, SHARED_GROUPS, Arm
from elicitlab.simulation.records import MetricTable, Outcome

HEADLINE = pl.col("round").is_null()
WHOLE = pl.col("segment").is_null()
SHARED = pl.col("group").is_in(SHARED_GROUPS)
MEASURED = ~pl.col("metric").is_in(RATES)


def deciding(metric: str) -> pl.Expr:
    """The cells that strategies are judged on."""
    return (
        (pl.col("group") == "active")
        & (pl.col("effect") == "learning")
        & (pl.col("metric") == metric)
    )


def sign_of(metric: str) -> int:
    """1 if higher is better, and else −1."""
    return 1 if metric in RATES or METRICS[metric].info.higher_is_better else -1


@dataclass(frozen=True)
class Samples:
    """`users` is repeats × rows, and the figures are repeats × rows × batches.

    The mean over the batches is the repeat's figure. Each batch's sample is what the figure would
    be if all users were like that batch's.
    """

    cells: pl.DataFrame
    users: Float64Array
    baseline: Float64Array
    value: Float64Array

    @classmethod
    def of(cls, tables: Sequence[Sequence[MetricTable]]) -> Self:
        """From the tables of each repeat's folds, which all have the same cells."""
        cells = tables[0][0].cells

        def column(name: str) -> Float64Array:
            return np.array([[getattr(table, name) for table in folds] for folds in tables])

        names = cells["metric"].to_list()
        powers = np.array([1 if name in RATES else METRICS[name].power for name in names])
        weight = column("weight")
        figures = (_pooled(column(name), weight, powers[:, None]) for name in ("baseline", "value"))
        return cls(cells, column("users").sum(axis=1), *figures)

    def where(self, *conditions: pl.Expr) -> "Samples":
        rows = self.cells.select(pl.all_horizontal(conditions)).to_series().to_numpy()
        return Samples(
            self.cells.filter(rows),
            self.users[:, rows],
            self.baseline[:, rows],
            self.value[:, rows],
        )

    @property
    def signs(self) -> Float64Array:
        return np.array([sign_of(name) for name in self.cells["metric"]], np.float64)

    @property
    def gains(self) -> Float64Array:
        """Over the baseline in percent, signed so that more is better."""
        return in_percent(self.value, self.baseline, self.signs)


def _pooled(figures: Float64Array, weight: Float64Array, powers: Float64Array) -> Float64Array:
    """From repeats × folds × rows × batches to `Samples`' form."""
    if figures.shape[1] == figures.shape[3] == 1:
        return figures[:, 0]
    sums, weights = np.nansum(figures**powers * weight, axis=1), weight.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = weights.sum(axis=-1, keepdims=True)
        power_mean = sums.sum(axis=-1, keepdims=True) / total
        whole = power_mean ** (1 / powers)
        # A batch's pull on the mean, and through the root's slope on the figure.
        pulls = (sums - power_mean * weights) / total * weights.shape[-1]
        slope = np.where(whole > 0, whole ** (1.0 - powers) / powers, 1)
        return np.asarray(whole + pulls * slope)


@dataclass(frozen=True)
class ArmResults:
    arm: Arm
    outcomes: list[list[Outcome]]
    """By repeat and fold."""

    @cached_property
    def samples(self) -> Samples:
        return Samples.of([[outcome.figures for outcome in folds] for folds in self.outcomes])

    @property
    def all_outcomes(self) -> list[Outcome]:
        return [outcome for folds in self.outcomes for outcome in folds]

    @property
    def rounds(self) -> int:
        """How often the same users were interviewed."""
        return len(self.outcomes[0][0].winners)  # it has one list for each interview

    def curve(self, metric: str) -> Samples:
        """The deciding figure at each step from 0, if there are several."""
        return self.samples.where(deciding(metric), ~HEADLINE)

    def headline(self, metric: str) -> Samples:
        return self.samples.where(deciding(metric), HEADLINE, WHOLE)
