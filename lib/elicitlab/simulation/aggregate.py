"""From each user's values to a table with each cell's figures."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray, Int64Array, distinct_rows
from elicitlab.kernels import kernel
from elicitlab.metrics import CatalogueMetric, Metric, TestSet, UserMetric
from elicitlab.results import EFFECTS
from elicitlab.simulation.groups import Cells
from elicitlab.simulation.records import MetricTable

Measured = tuple[Float64Array, IndexArray]
"""An arm's values (`EFFECTS` × metrics × users) and lists (`EFFECTS` × users × cutoff)."""

CELL = pl.Schema(
    {"round": pl.Int32()} | dict.fromkeys(["group", "segment", "effect", "metric"], pl.String())
)


@dataclass(frozen=True, eq=False)
class Aggregator:
    metrics: Sequence[Metric]
    test_set: TestSet
    n_items: int
    """In the catalogue."""
    batch_of: IndexArray
    """By tested user."""
    n_batches: int

    def table(self, cells: Cells, baseline: Measured, arm: Measured) -> MetricTable:
        users, weight, *sums = self._sums(cells.members, baseline[0], arm[0])
        with np.errstate(invalid="ignore"):
            figures = [(each / weight) ** (1 / self._powers[:, None]) for each in sums]
        users = users.sum(axis=-1)

        # These are not means over users, so each batch gets the figure of the whole cell.
        whole = [(n, m) for n, m in enumerate(self.metrics) if isinstance(m, CatalogueMetric)]
        for cell in np.flatnonzero(cells.members.any(axis=1)) if whole else ():
            members = cells.members[cell]
            for out, (_, lists) in zip(figures, (baseline, arm), strict=True):
                for effect, listed in enumerate(lists.compress(members, axis=1)):
                    counts = self._counts(listed)
                    for n, metric in whole:
                        out[cell, effect, n] = metric.measure(counts, self.n_items)
                        users[cell, effect, n], weight[cell, effect, n] = len(listed), 1

        names = _names(
            cells.groups, cells.segments, tuple(metric.info.name for metric in self.metrics)
        )
        columns = (each.reshape(len(names), self.n_batches) for each in (weight, *figures))
        return MetricTable(names, users.ravel(), *columns)

    def test_ratings(self, cells: Cells) -> Float64Array:
        """For each row of `table`."""
        sizes = self.test_set.ratings.sizes[self.test_set.users].astype(np.float64)
        return np.repeat(cells.members @ sizes, len(EFFECTS) * len(self.metrics))

    def _sums(self, members: BoolArray, baseline: Float64Array, arm: Float64Array) -> Float64Array:
        """Users, weights and both weighted sums, each as cells × effects × metrics × batches."""
        classes, class_of = _classes(members)
        sums = np.zeros((*arm.shape[:2], classes.shape[1], self.n_batches, 4))
        places = class_of * self.n_batches + self.batch_of
        flat = sums.reshape(*arm.shape[:2], -1, 4)
        _add_up(baseline, arm, self._user_weights, self._powers, places, flat)
        return np.tensordot(classes, sums, (1, 2)).transpose(4, 0, 1, 2, 3)

    def _counts(self, lists: IndexArray) -> Int64Array:
        """How often each listed item is listed, in rising order."""
        counts = np.bincount(lists.ravel() - NO_ITEM)[1:]
        return np.sort(counts.compress(counts > 0))

    @cached_property
    def _user_weights(self) -> Float64Array:
        """Metrics × users."""
        by_rating = [isinstance(metric, UserMetric) and metric.by_rating for metric in self.metrics]
        sizes = self.test_set.ratings.sizes[self.test_set.users]
        return np.where(np.array(by_rating)[:, None], sizes, 1.0)

    @cached_property
    def _powers(self) -> Float64Array:
        return np.array([metric.power for metric in self.metrics], np.float64)


def _classes(members: BoolArray) -> tuple[BoolArray, Int64Array]:
    """Cells × classes, and each user's class. Users in the same cells are summed only once."""
    if len(members) == 1:
        return np.array([[False, True]]), members[0].astype(np.int64)
    first, class_of = distinct_rows(np.packbits(members, axis=0).T.astype(np.int32))
    return members[:, first], class_of


@kernel
def _add_up(
    baseline: Float64Array,
    arm: Float64Array,
    weights: Float64Array,
    powers: Float64Array,
    places: Int64Array,
    sums: Float64Array,
) -> None:
    """A user whose value is undefined in the arm does not count."""
    for effect in range(arm.shape[0]):
        for metric, power in enumerate(powers):
            for user, place in enumerate(places):
                before, after = baseline[effect, metric, user], arm[effect, metric, user]
                if not math.isnan(after):
                    if power != 1:
                        before, after = before**power, after**power
                    own, weight = sums[effect, metric, place], weights[metric, user]
                    own[0] += 1
                    own[1] += weight
                    own[2] += weight * before
                    own[3] += weight * after


@lru_cache(maxsize=16)
def _names(
    groups: tuple[str, ...], segments: tuple[str | None, ...], metrics: tuple[str, ...]
) -> pl.DataFrame:
    rows = itertools.product([None], groups, segments, EFFECTS, metrics)
    return pl.DataFrame(list(rows), CELL, orient="row")
