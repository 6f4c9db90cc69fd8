"""The parts that metrics are composed from, each computed at most once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from elicitlab.arrays import (
    NO_ITEM,
    BoolArray,
    Float32Array,
    Float64Array,
    IndexArray,
    Int64Array,
    indices_of,
    ratio,
)
from elicitlab.data.population import Features, Scale
from elicitlab.data.ratings import HIGHEST, Ratings
from elicitlab.kernels.ragged import Ragged
from elicitlab.memo import Memo
from elicitlab.metrics.distances import Distances, jaccard

Selection: TypeAlias = BoolArray
"""Marks some entries of the lists."""


@dataclass(frozen=True, eq=False)
class TestSet(Memo):
    """One round's test, which is the same in every arm and under both effects."""

    __test__ = False  # its name would make pytest collect it

    ratings: Ratings
    threshold: float
    """A rating above it is relevant."""
    cutoff: int
    features: Features
    scale: Scale
    ties: IndexArray

    @cached_property
    def users(self) -> IndexArray:
        """Those who have a test rating. Every array of a metric has one row for each."""
        return indices_of(self.ratings.sizes > 0)

    @cached_property
    def relevant(self) -> Ratings:
        return self.ratings.where(self.ratings.values > self.threshold)

    @cached_property
    def n_relevant(self) -> Int64Array:
        return self.relevant.sizes[self.users]

    @cached_property
    def stars(self) -> Float64Array:
        """Each relevant rating on 1 to 5. Implicit events are all alike."""
        values = self.relevant.values.astype(np.float64)
        return np.full_like(values, HIGHEST) if self.ratings.implicit else values

    @cached_property
    def discounts(self) -> Float64Array:
        return np.asarray(1 / np.log2(np.arange(self.cutoff) + 2.0))


class Known(NamedTuple):
    """What an arm knows. Most metrics need only these counts, which are far cheaper to make."""

    popularity: Int64Array
    """By item."""
    sizes: Int64Array
    """By user."""
    ratings: Callable[[], Ratings]

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        return cls(ratings.popularity, ratings.sizes, lambda: ratings)


@dataclass(frozen=True, eq=False)
class Lists:
    """What one arm recommended and predicted. A metric gives one value for each row of `items`."""

    test_set: TestSet
    items: IndexArray
    """`test_set.users` × the cutoff."""
    get_counts: Callable[[], Known]
    predicted: Float32Array
    """One for each test rating, if a metric needs them."""

    @cached_property
    def counts(self) -> Known:
        return self.get_counts()

    @cached_property
    def known(self) -> Ratings:
        return self.counts.ratings()

    @cached_property
    def listed(self) -> Selection:
        return np.not_equal(self.items, NO_ITEM)

    @cached_property
    def _places(self) -> Int64Array:
        return self.test_set.relevant.locate(self.test_set.users, self.items)

    @cached_property
    def hits(self) -> Selection:
        return self._places >= 0

    @cached_property
    def n_hits(self) -> Float64Array:
        return row_sums(self.hits)

    def at_hits(self, of_relevant: Float64Array) -> Float64Array:
        """Lay one number for each relevant rating out on the lists, with 0 at each miss."""
        return np.append(of_relevant, 0)[self._places]

    @cached_property
    def popularity(self) -> Int64Array:
        return self.counts.popularity.take(self.items)

    @cached_property
    def to_profile(self) -> Distances:
        return self.distances(self.known.profiles)

    def distances(self, others: Ragged) -> Distances:
        """From each listed item to its user's row of `others`."""
        users, starts = self.test_set.users, np.arange(len(self.items) + 1) * self.test_set.cutoff
        flat = jaccard(Ragged(starts, self.items.ravel()), users, others, self.test_set.features)
        return Distances(*(part.reshape(self.items.shape) for part in flat))

    def chosen(self, selection: Selection) -> Ragged:
        items = np.where(selection, self.items, NO_ITEM)
        return Ragged.of_lists(items, self.test_set.users, self.test_set.ratings.n_users)

    @cached_property
    def _lengths(self) -> Float64Array:
        return row_sums(self.listed)

    def per_entry(self, terms: Float64Array | Int64Array, selection: Selection) -> Float64Array:
        """The sum of the selected terms over the list's length; 0 for an empty list."""
        return ratio(row_sums(terms * selection), self._lengths)

    def if_relevant(self, values: Float64Array) -> Float64Array:
        """Leave out the users who have no relevant test item."""
        return np.where(self.test_set.n_relevant > 0, values, np.nan)


def row_sums(matrix: Float64Array | Int64Array | BoolArray) -> Float64Array:
    # Several times as fast as `sum` on rows this short.
    return matrix.astype(np.float64, copy=False) @ np.ones(matrix.shape[1])
