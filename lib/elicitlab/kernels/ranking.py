"""The best items for each user, without ever holding a users × items array.

`ties` gives each item's place in the seeded order that settles equal scores. An item that is
excluded for the user, outside `catalogue` or scored -inf is never listed.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span
from elicitlab.kernels.selection import NO_KEY, PILES, select, unpack_keys

Scores: TypeAlias = Callable[[IndexArray], Float32Array]
"""Gives some users' scores for all items, in a new array that the caller may write to."""

_BLOCK_SCORES = 1 << 18
_FEWEST_BLOCK_USERS = 32


class Shortlist(NamedTuple):
    """Some items that are likely to hold a user's best, and are quicker to score than all."""

    items: IndexArray
    scores: Scores
    """Gives a column for each of `items`."""
    ceiling: Callable[[IndexArray], Float32Array | float] = lambda _: -np.inf
    """For each user, a score that no other item exceeds. By default all others rank lower."""


class Ranking(NamedTuple):
    """What to rank. It gives one list for each of `excluded`, which add up."""

    length: int
    excluded: Sequence[Ragged]
    catalogue: BoolArray
    ties: IndexArray

    def top(
        self, scores: Scores, users: IndexArray, shortlists: Sequence[Shortlist] = ()
    ) -> IndexArray:
        """Lists × users × `length`. A user whom no shortlist settles is scored on all items.

        Each shortlist holds the one before. All users try the first, which shows how far each must
        go on.
        """
        everything = Shortlist(np.arange(len(self.ties), dtype=np.int32), scores)
        first, *longer = (*shortlists, everything)
        lists, reached = self._top_within(first, users)
        rows = np.flatnonzero(reached <= first.ceiling(users))
        for shortlist in longer:
            settles = (reached[rows] > shortlist.ceiling(users[rows])) | (shortlist is everything)
            if settles.any():
                lists[:, rows[settles]], _ = self._top_within(shortlist, users[rows[settles]])
            rows = rows[~settles]
        return lists

    def top_of_shared(self, scores: Float32Array, users: IndexArray) -> IndexArray:
        """As `top`, where all users have the same scores."""
        ranked = Ragged.of_rows([best_first(scores, self.ties)])
        counts = np.full(len(users), self.length)
        lists = np.full((len(self.excluded), len(users), self.length), NO_ITEM, np.int32)
        for out, excluded in zip(lists, accumulate(self.excluded, Ragged.joined), strict=True):
            found = first_allowed(ranked, users * 0, users, counts, excluded, self.catalogue)
            out[:, : found.shape[1]] = found
        return lists

    def _top_within(
        self, shortlist: Shortlist, users: IndexArray
    ) -> tuple[IndexArray, Float32Array]:
        """The lists, and the score that ends each user's last list: -inf if it is short."""
        items = shortlist.items
        column_of = np.full(len(self.ties), NO_ITEM, np.int32)
        column_of[items] = np.arange(len(items))
        unlisted, ties = np.flatnonzero(~self.catalogue[items]), self.ties[items]
        keys = np.full((len(self.excluded), len(users), self.length), NO_KEY)
        scratch = np.empty(PILES, np.float32), np.empty(256, np.int32)
        for block in blocks(len(users), len(items)):
            # The kernel reads a row's memory as float32, and would misread any other array.
            scored = np.ascontiguousarray(shortlist.scores(users[block]), np.float32)
            scored[:, unlisted] = -np.inf
            for excluded, out in zip(self.excluded, keys, strict=True):
                _rank(scored, users[block], excluded, column_of, ties, out[block], *scratch)
        lists, best = unpack_keys(keys, self.ties)
        return lists, best[-1, :, -1]


def best_first(scores: Float32Array | Float64Array | Int64Array, ties: IndexArray) -> IndexArray:
    """All items but those scored -inf."""
    order = np.lexsort((ties, -scores)).astype(np.int32)
    return order[scores[order] > -np.inf]


def blocks(users: int, items: int) -> Iterator[slice]:
    """Slices of users whose scores fit in the processor's cache."""
    size = max(_FEWEST_BLOCK_USERS, _BLOCK_SCORES // max(items, 1))
    for start in range(0, users, size):
        checkpoint()
        yield slice(start, start + size)


def blocks_of_work(work: Float64Array | IndexArray, most: int) -> Iterator[IndexArray]:
    """All positions in `work`, in runs that hold about `most` of it."""
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // most)) + 1
    for positions in np.split(np.arange(len(work), dtype=np.int32), cuts):
        checkpoint()
        yield positions


def first_allowed(
    rankings: Ragged,
    rows: IndexArray,
    users: IndexArray,
    counts: Int64Array,
    excluded: Ragged,
    catalogue: BoolArray,
) -> IndexArray:
    """For `users[n]`, the first `counts[n]` items that may be listed from row `rows[n]`."""
    longest = min(counts.max(initial=0), rankings.sizes[rows].max(initial=0))
    lists = np.full((len(users), longest), NO_ITEM, np.int32)
    excluded_for = np.full(len(catalogue), -1, np.int32)
    _walk(rankings, rows, users, counts, excluded, catalogue, excluded_for, lists)
    return lists


@kernel
def _walk(
    rankings: Ragged,
    rows: IndexArray,
    users: IndexArray,
    counts: Int64Array,
    excluded: Ragged,
    catalogue: BoolArray,
    excluded_for: IndexArray,
    lists: IndexArray,
) -> None:
    for n in range(len(users)):
        user, taken = users[n], 0
        for at in range(*span(excluded, user)):
            excluded_for[np.uint32(excluded.members[at])] = user
        for at in range(*span(rankings, rows[n])):
            if taken >= counts[n]:
                break
            item = rankings.members[at]
            if catalogue[item] and excluded_for[item] != user:
                lists[n, taken] = item
                taken += 1


@kernel
def _rank(
    scored: Float32Array,
    users: IndexArray,
    excluded: Ragged,
    column_of: IndexArray,
    ties: IndexArray,
    keys: Int64Array,
    peaks: Float32Array,
    columns: IndexArray,
) -> None:
    """Set each user's excluded items to -inf, and select among the rest."""
    for row in range(len(users)):
        scores, stop = scored[row], excluded.starts[users[row] + 1]
        for first in range(excluded.starts[users[row]], stop, len(columns)):
            # Each is noted, and only one with a column is stepped past, to spare a branch.
            found = np.uint64(0)
            for item in excluded.members[first : min(first + len(columns), stop)]:
                columns[found] = column_of[np.uint32(item)]
                found += np.uint64(columns[found] != NO_ITEM)
            for column in columns[:found]:
                scores[np.uint32(column)] = -np.inf
        select(scores, ties, peaks, keys[row])
