"""The users that a protocol keeps, with their ratings and items, ready for the engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from elicitlab.arrays import BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.data.attributes import FEWEST_IN_BAND, MOST_BANDS, Attribute
from elicitlab.data.dataset import Dataset
from elicitlab.data.ratings import HIGHEST, LOWEST, Ratings, SparseArray
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.memo import Memo
from elicitlab.questionnaire import Band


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
        stars = np.array(ratings, np.float64)  # one copy, which the steps below share
        stars -= self.low
        stars /= self.per_star
        stars += LOWEST
        return stars.round(6, out=stars).astype(np.float32)

    def from_stars(self, stars: Float32Array) -> Float64Array:
        return self.low + (stars.astype(np.float64) - LOWEST) * self.per_star


@dataclass(frozen=True, eq=False)
class Features(Memo):
    """The items' features, such as genres. A question about one calls it a tag."""

    of_item: Ragged
    names: list[str]

    @property
    def total(self) -> int:
        return len(self.names)

    def to_sparse(self) -> SparseArray:
        """Items × features, 1 where the item has the feature."""
        starts, members = self.of_item
        ones = np.ones(len(members), np.float32)
        return csr_array((ones, members, starts), (len(starts) - 1, self.total))


@dataclass(frozen=True, eq=False)
class Population(Memo):
    """`written` and `times` hold each rating as it was uploaded, in the order of `ratings`."""

    ratings: Ratings
    written: Float64Array
    times: Int64Array | None
    scale: Scale
    users: pl.DataFrame
    """`user`, and then the attributes."""
    items: pl.DataFrame

    @classmethod
    def of(cls, dataset: Dataset, users: BoolArray) -> Self:
        """The given users, and the items that they rated."""
        table, sizes = dataset.ratings, profile_sizes(dataset)
        if not users.all():
            table = table.filter(np.repeat(users, sizes))
        old_items, written = table["item"].to_numpy(), table["rating"].to_numpy()
        items = np.zeros(len(dataset.items), np.bool_)
        items[old_items] = True
        scale, implicit = Scale(*dataset.scale), dataset.feedback == "implicit"
        ratings = Ratings(
            starts_of(sizes[users]),
            (np.cumsum(items, dtype=np.int32) - 1)[old_items],
            np.log2(1 + written).astype(np.float32) if implicit else scale.to_stars(written),
            int(items.sum()),
            implicit,
        )
        times = table["timestamp"].to_numpy() if dataset.has_times else None
        kept = dataset.users.filter(users), dataset.items.filter(items)
        return cls(ratings, written, times, scale, *kept)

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
    def user_ids(self) -> pl.Series:
        return self.users["user"]

    @property
    def item_ids(self) -> pl.Series:
        return self.items["item"]

    @property
    def joined(self) -> Int64Array:
        """The time of each user's first rating."""
        assert self.times is not None
        return np.minimum.reduceat(self.times, self.ratings.starts[:-1])

    @cached_property
    def features(self) -> Features:
        return _features(self.items["features"])

    def attribute(self, name: str) -> Attribute:
        return self.once(_attribute, name)


def _features(lists: pl.Series) -> Features:
    mentions = lists.explode().drop_nulls()
    numbers = mentions.rank("dense").to_numpy().astype(np.int32) - 1
    starts = starts_of(lists.list.len().to_numpy())
    return Features(Ragged(starts, numbers), mentions.unique().sort().to_list())


def _attribute(population: Population, name: str) -> Attribute:
    column = population.users[name]
    if not isinstance(column.dtype, pl.List):
        return Attribute.of(column)
    # The features of new items: one can have several, and so be in several bands.
    features = _features(column)
    counts = np.bincount(features.of_item.members, minlength=features.total)
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_BANDS])
    common = common[counts[common] >= FEWEST_IN_BAND]
    bands = [Band(label=features.names[n], equals=features.names[n]) for n in common]
    return Attribute(bands, features.to_sparse()[:, common].T.toarray() > 0)


def profile_sizes(dataset: Dataset) -> Int64Array:
    users = dataset.ratings["user"].to_numpy()
    return np.diff(np.searchsorted(users, np.arange(len(dataset.users) + 1, dtype=np.int32)))
