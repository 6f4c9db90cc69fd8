"""Ratings as the engine holds them: by user, in flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from elicitlab.arrays import BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span, starts_of

LOWEST, MIDDLE, HIGHEST = 1.0, 3.0, 5.0
BINS = 11
"""Enough to tell apart the values of whole stars, of half stars and of 0 to 10."""
_STEPS_OF_A_SEARCH = 16

SparseArray: TypeAlias = "csr_array[np.float32, tuple[int, int]]"


@dataclass(frozen=True, eq=False)
class Ratings:
    """User `u` gave `values[n]` to `items[n]`, for `n` from `starts[u]` up to `starts[u + 1]`.

    Explicit values are on 1 to 5, whatever the dataset's scale. Implicit values are
    log2(1 + count), so a single event is 1. Each user's items are in rising order.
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
    def mean(self) -> np.float32:
        return np.float32(self.values.mean(dtype=np.float64) if len(self) else MIDDLE)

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

    def of_entries(self, users: IndexArray, items: IndexArray, values: Float32Array) -> "Ratings":
        """Other ratings by the same users of the same items, given in any order."""
        order = np.argsort(users.astype(np.int64) * self.n_items + items)
        starts = starts_of(np.bincount(users, minlength=self.n_users))
        return replace(self, starts=starts, items=items[order], values=values[order])

    def of_users(self, users: IndexArray) -> "Ratings":
        """With these users only, numbered anew. One who is listed twice is there twice."""
        starts, places = self.profiles.places_of(users)
        return replace(self, starts=starts, items=self.items[places], values=self.values[places])

    def of_values(self, values: Float32Array | Float64Array) -> "Ratings":
        """The same pairs of users and items, with other values."""
        return replace(self, values=values.astype(np.float32, copy=False))

    def to_sparse(self) -> SparseArray:
        starts = self.starts.astype(np.int32)  # or SciPy would copy the items to widen them
        return csr_array((self.values, self.items, starts), (self.n_users, self.n_items))

    def to_dense(self, users: IndexArray, items: IndexArray) -> Float32Array:
        """These users × these items, with 0 where there is no rating."""
        column_of = np.full(self.n_items, len(items), np.int32)
        column_of[items] = np.arange(len(items))
        dense = np.empty((len(users), len(items)), np.float32)
        _spread(
            self.profiles,
            self.values,
            users,
            column_of,
            dense,
            np.zeros(len(items) + 1, np.float32),
        )
        return dense

    def rated_or_not(self) -> "Ratings":
        return replace(self, values=np.ones_like(self.values), implicit=True)

    def locate(self, users: IndexArray, lists: IndexArray) -> Int64Array:
        """The position of `users[n]`'s rating of each item in `lists[n]`, or -1."""
        runs = users[np.diff(users, prepend=-1) != 0]
        if self.sizes[runs].sum() + self.n_items < _STEPS_OF_A_SEARCH * lists.size:
            return self.profiles.locate(users, lists, self.n_items)  # it passes each profile once
        found = np.empty(lists.shape, np.int64)
        _search(self.profiles, users, lists, found)
        return found

    def lookup(self, users: IndexArray, lists: IndexArray) -> Float32Array:
        """`users[n]`'s rating of each item in `lists[n]`, or NaN."""
        places = self.locate(users, lists)
        values = self.values[places] if len(self) else np.float32(0)
        return np.where(places >= 0, values, np.float32(np.nan))

    def sum_by_user(self, terms: Float64Array | Float32Array) -> Float64Array:
        """Add up one term for each rating."""
        return np.bincount(self.users, terms, self.n_users).astype(np.float64)

    def sum_by_item(self, terms: Float64Array | Float32Array) -> Float64Array:
        """Add up one term for each rating."""
        return np.bincount(self.items, terms, self.n_items).astype(np.float64)


@kernel
def _search(profiles: Ragged, users: IndexArray, lists: IndexArray, found: Int64Array) -> None:
    """A binary search without branches, since most would be mispredicted."""
    for row in range(len(users)):
        start, stop = profiles.starts[users[row]], profiles.starts[users[row] + 1]
        for column in range(lists.shape[1]):
            item, at, size = lists[row, column], start, stop - start
            while size > 1:
                half = size >> 1
                at += half * (profiles.members[np.uint64(at + half)] <= item)
                size -= half
            found[row, column] = at if size and profiles.members[at] == item else -1


@kernel
def _spread(
    profiles: Ragged,
    values: Float32Array,
    users: IndexArray,
    column_of: IndexArray,
    dense: Float32Array,
    spread: Float32Array,
) -> None:
    """`spread` is one row of zeros, with one more column that takes all other items."""
    for row in range(len(users)):
        for at in range(*span(profiles, users[row])):
            spread[np.uint32(column_of[np.uint32(profiles.members[at])])] = values[at]
        for column in range(dense.shape[1]):
            dense[row, column], spread[column] = spread[column], 0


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
