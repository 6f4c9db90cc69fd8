"""From each user's values to a table with each cell's figures."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray, Int64Array
from elicitlab.memo import cached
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
    catalogue: BoolArray
    batch_of: IndexArray
    """By tested user."""
    n_batches: int

    def table(self, cells: Cells, baseline: Measured, arm: Measured) -> MetricTable:
        counted = ~np.isnan(arm[0])
        weights = counted * self._user_weights
        terms = [np.where(counted, values, 0) for values, _ in (baseline, arm)]
        if (self._powers != 1).any():
            terms = [each ** self._powers[:, None] for each in terms]
        users, weight, *sums = self._sums(
            cells.members, [counted, weights, *(t * weights for t in terms)]
        )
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
                        out[cell, effect, n] = metric.measure(counts)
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

    def _sums(self, members: BoolArray, parts: list[Float64Array | BoolArray]) -> Float64Array:
        """Parts × cells × `EFFECTS` × metrics × batches."""
        order, starts = self._by_batch
        terms = np.array(parts, np.float64).reshape(
            len(parts) * len(EFFECTS) * len(self.metrics), -1
        )
        if self.n_batches > 1:
            terms, members = terms.take(order, axis=1), members.take(order, axis=1)
        inside = members.T.astype(np.float64)
        sums = np.array([terms[:, a:b] @ inside[a:b] for a, b in itertools.pairwise(starts)])
        shape = self.n_batches, len(parts), len(EFFECTS), len(self.metrics), len(members)
        return sums.reshape(shape).transpose(1, 4, 2, 3, 0)

    def _counts(self, lists: IndexArray) -> Int64Array:
        """How often each item of the catalogue is listed."""
        counts = np.bincount(lists.ravel() - NO_ITEM, minlength=len(self.catalogue) + 1)
        return counts[1:][self.catalogue]

    @cached
    def _by_batch(self) -> tuple[Int64Array, list[int]]:
        order = np.argsort(self.batch_of, kind="stable")
        return order, self.batch_of[order].searchsorted(np.arange(self.n_batches + 1)).tolist()

    @cached
    def _user_weights(self) -> Float64Array:
        """Metrics × users."""
        by_rating = [isinstance(metric, UserMetric) and metric.by_rating for metric in self.metrics]
        sizes = self.test_set.ratings.sizes[self.test_set.users]
        return np.where(np.array(by_rating)[:, None], sizes, 1.0)

    @cached
    def _powers(self) -> Float64Array:
        return np.array([metric.power for metric in self.metrics], np.float64)


@lru_cache(maxsize=16)
def _names(
    groups: tuple[str, ...], segments: tuple[str | None, ...], metrics: tuple[str, ...]
) -> pl.DataFrame:
    rows = itertools.product([None], groups, segments, EFFECTS, metrics)
    return pl.DataFrame(list(rows), CELL, orient="row")
