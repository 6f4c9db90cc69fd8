"""What a regression on responses predicts: a user's factors, or their scores for some items."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elicitlab.arrays import NO_ITEM, Float32Array, IndexArray, Int64Array
from elicitlab.memo import Memo


@dataclass(frozen=True, eq=False)
class Targets(Memo, ABC):
    prior: Float32Array
    """The targets of a user of whom nothing is known."""
    of_users: Callable[[IndexArray], Float32Array]
    """Training users × targets."""

    @cached_property
    def prior_scores(self) -> Float32Array:
        """1 × all items."""
        return self.to_scores(self.prior[None])

    @abstractmethod
    def to_scores(self, estimates: Float32Array) -> Float32Array:
        """From users × targets to users × all items."""

    @abstractmethod
    def per_item(self, table: Float32Array, rows: IndexArray, items: IndexArray) -> Float32Array:
        """What each of `rows[n]` of a table of targets means for the score of each of `items[n]`.

        The result is `n` × items × rows.
        """


@dataclass(frozen=True, eq=False)
class FactorTargets(Targets):
    item_factors: Float32Array

    def to_scores(self, estimates: Float32Array) -> Float32Array:
        return estimates @ self.item_factors.T

    def per_item(self, table: Float32Array, rows: IndexArray, items: IndexArray) -> Float32Array:
        return self.item_factors[items] @ table[rows].transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class ItemTargets(Targets):
    """The scores of the first items of a ranking. The others follow them, in that order."""

    ranked: IndexArray

    @property
    def items(self) -> IndexArray:
        return self.ranked[: len(self.prior)]

    @cached_property
    def column_of(self) -> IndexArray:
        """By item, and `NO_ITEM` for one that is no target. Index it with `NO_ITEM` too."""
        columns = np.full(len(self.ranked) + 1, NO_ITEM, np.int32)
        columns[self.items] = np.arange(len(self.items))
        return columns

    def to_scores(self, estimates: Float32Array) -> Float32Array:
        lowest = estimates.min(axis=1, keepdims=True)
        steps = np.linspace(0.1, 0.2, len(self.ranked) - len(self.prior), dtype=np.float32)
        in_order = np.hstack([estimates, lowest - (1 + np.abs(lowest)) * steps])
        return in_order.take(self._place_of, axis=1)

    @cached_property
    def _place_of(self) -> Int64Array:
        return np.argsort(self.ranked)

    def per_item(self, table: Float32Array, rows: IndexArray, items: IndexArray) -> Float32Array:
        columns = self.column_of[items][:, :, None]
        places = rows[:, None, :] * np.int64(table.shape[1]) + columns
        return np.asarray(table.take(places) * (columns != NO_ITEM))
