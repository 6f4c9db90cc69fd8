"""Ratings as the engine holds them: by user, in flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span, starts_of

LOWEST, MIDDLE, HIGHEST = 1.0, 3.0, 5.0
BINS = 11
"""Enough to tell apart the values of whole stars, of half stars and of 0 to 10."""


@dataclass(frozen=True, eq=False)
class Ratings:
    """User `u` gave `values[n]` to `items[n]`, for `n` from `starts[u]` up to `starts[u + 1]`.

    Explicit values are on 1 to 5, whatever the dataset's scale. Implicit values are
    log2(1 + count), so a single event is 1.
    """

    starts: Int64Array
    items: IndexArray
    values: Float32Array
    n_items: int
    implicit: bool = False

    def __len__(self) -> int:
        return len(self.items)

    @property
    def n_users(self) -> int:
        return len(self.starts) - 1

    @property
    def profiles(self) -> Ragged:
        """Each user's items."""
        return Ragged(self.starts, self.items)

    @cached_property
    def sizes(self) -> Int64Array:
        """How many ratings each user has."""
        return self.profiles.sizes

    @cached_property
    def users(self) -> IndexArray:
        """The user of each rating."""
        return self.profiles.owners

    @cached_property
    def popularity(self) -> Int64Array:
        """How many ratings each item has."""
        counts = np.zeros(self.n_items, np.int64)
        _count(self.items, counts)
        return counts

    @cached_property
    def histograms(self) -> Int64Array:
        """For each item, how many of its explicit ratings fall in each of `BINS` bins."""
        bins = np.rint((self.values - LOWEST) * ((BINS - 1) / (HIGHEST - LOWEST))).astype(np.int32)
        counts = np.zeros((self.n_items, BINS), np.int64)
        _count(self.items * BINS + bins, counts.ravel())
        return counts

    @cached_property
    def by_item(self) -> "Ratings":
        """The same ratings with users and items exchanged."""
        starts = starts_of(self.popularity)
        users, values = np.empty_like(self.items), np.empty_like(self.values)
        _transpose(self.profiles, self.values, starts[:-1].copy(), users, values)
        return replace(self, starts=starts, items=users, values=values, n_items=self.n_users)

    def where(self, keep: BoolArray) -> "Ratings":
        """Some of the ratings, with all users and items in their places."""
        starts, size = np.zeros_like(self.starts), np.count_nonzero(keep)
        items, values = np.empty(size + 1, np.int32), np.empty(size + 1, np.float32)
        _compress(self.profiles, self.values, keep, Ragged(starts, items), values)
        return replace(self, starts=starts, items=items[:size], values=values[:size])

    def of_lists(self, users: IndexArray, lists: IndexArray, values: Float32Array) -> "Ratings":
        """Other ratings of the same users and items, from lists whose gaps have the value NaN."""
        given = Ragged.of_lists(np.where(np.isnan(values), NO_ITEM, lists), users, self.n_users)
        values = values[np.argsort(users)]
        return replace(
            self, starts=given.starts, items=given.members, values=values[~np.isnan(values)]
        )

    def rated_or_not(self) -> "Ratings":
        return replace(self, values=np.ones_like(self.values), implicit=True)

    def locate(self, users: IndexArray, lists: IndexArray) -> Int64Array:
        """The position of each user's rating of each listed item, or -1."""
        return self.profiles.locate(users, lists, self.n_items)

    def sum_by_user(self, terms: Float64Array | Float32Array) -> Float64Array:
        """Add up one term for each rating."""
        return np.bincount(self.users, terms, self.n_users).astype(np.float64)


@kernel
def _count(items: IndexArray, counts: Int64Array) -> None:
    for at in range(len(items)):
        counts[np.uint32(items[at])] += 1


@kernel
def _transpose(
    profiles: Ragged, values: Float32Array, free: Int64Array, users: IndexArray, out: Float32Array
) -> None:
    for user in range(len(profiles.starts) - 1):
        for at in range(*span(profiles, user)):
            item = np.uint32(profiles.members[at])
            users[free[item]], out[free[item]] = user, values[at]
            free[item] += 1


@kernel
def _compress(
    profiles: Ragged, values: Float32Array, keep: BoolArray, kept: Ragged, out: Float32Array
) -> None:
    # Every rating is written and only a kept one is stepped past: a branch would be mispredicted.
    size = np.uint64(0)
    for user in range(len(profiles.starts) - 1):
        for at in range(*span(profiles, user)):
            kept.members[size], out[size] = profiles.members[at], values[at]
            size += np.uint64(keep[at])
        kept.starts[user + 1] = size
