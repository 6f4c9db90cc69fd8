"""The users that a protocol keeps, with their ratings and items, ready for the engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from elicitlab.arrays import BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.data.dataset import Dataset
from elicitlab.data.ratings import HIGHEST, LOWEST, Ratings
from elicitlab.kernels.ragged import Ragged, starts_of


class Scale(NamedTuple):
    """A dataset's scale, and the way between it and the engine's 1 to 5.

    >>> Scale(0, 10).to_stars(np.array([0, 5, 10.0]))
    array([1., 3., 5.], dtype=float32)
    """

    low: float
    high: float

    @property
    def per_star(self) -> float:
        return (self.high - self.low) / (HIGHEST - LOWEST) or 1.0

    def to_stars(self, ratings: Float64Array) -> Float32Array:
        # Rounding removes the last-digit differences between two spellings of the same scale.
        return np.round(LOWEST + (ratings - self.low) / self.per_star, 6).astype(np.float32)

    def from_stars(self, stars: Float32Array) -> Float64Array:
        return self.low + (stars.astype(np.float64) - LOWEST) * self.per_star


class Features(NamedTuple):
    of_item: Ragged
    total: int


@dataclass(frozen=True, eq=False)
class Population:
    """`written` and `times` hold each rating as it was uploaded, in the order of `ratings`."""

    ratings: Ratings
    written: Float64Array
    times: Int64Array | None
    scale: Scale
    user_ids: pl.Series
    items: pl.DataFrame

    @classmethod
    def of(cls, dataset: Dataset, users: BoolArray) -> Self:
        """The given users, and the items that they rated."""
        table = dataset.ratings.filter(users[dataset.ratings["user"].to_numpy()])
        old_items, written = table["item"].to_numpy(), table["rating"].to_numpy()
        items = np.zeros(len(dataset.items), np.bool_)
        items[old_items] = True
        scale, implicit = Scale(*dataset.scale), dataset.feedback == "implicit"
        ratings = Ratings(
            starts_of(profile_sizes(dataset)[users]),
            (np.cumsum(items, dtype=np.int32) - 1)[old_items],
            np.log2(1 + written).astype(np.float32) if implicit else scale.to_stars(written),
            int(items.sum()),
            implicit,
        )
        times = table["timestamp"].to_numpy() if dataset.has_times else None
        user_ids = dataset.users["user"].filter(users)
        return cls(ratings, written, times, scale, user_ids, dataset.items.filter(items))

    def where(self, keep: BoolArray) -> Self:
        times = None if self.times is None else self.times[keep]
        ratings, written = self.ratings.where(keep), self.written[keep]
        return replace(self, ratings=ratings, written=written, times=times)

    def counted_once(self) -> Self:
        ones = np.ones_like(self.written)
        return replace(self, ratings=self.ratings.rated_or_not(), written=ones)

    def threshold(self, relevant_above: float | None) -> float:
        """The value above which a rating is relevant. Every implicit event is."""
        if relevant_above is None:
            return -np.inf
        return float(self.scale.to_stars(np.array(relevant_above, np.float64)))

    def pairs(self, users: IndexArray, items: IndexArray) -> pl.DataFrame:
        """Positions as the ids that were uploaded."""
        return pl.DataFrame([self.user_ids.gather(users), self.item_ids.gather(items)])

    @property
    def item_ids(self) -> pl.Series:
        return self.items["item"]

    @cached_property
    def features(self) -> Features:
        lists = self.items["features"]
        numbers = lists.explode().drop_nulls().rank("dense").to_numpy().astype(np.int32) - 1
        starts = starts_of(lists.list.len().to_numpy())
        return Features(Ragged(starts, numbers), int(numbers.max(initial=-1)) + 1)


def profile_sizes(dataset: Dataset) -> Int64Array:
    users = dataset.ratings["user"].to_numpy()
    return np.diff(np.searchsorted(users, np.arange(len(dataset.users) + 1, dtype=np.int32)))
