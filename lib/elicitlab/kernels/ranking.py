"""The best items for each user, without ever holding a users × items array.

`ties` gives each item's place in the seeded order that settles equal scores. An item that is
excluded for the user, outside `catalogue` or scored -inf is never listed.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, IndexArray, Int64Array
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span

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
    """What to rank. It gives one list for each group in `excluded`, and the groups add up."""

    length: int
    excluded: Sequence[Sequence[Ragged]]
    catalogue: BoolArray
    ties: IndexArray

    def top(
        self, scores: Scores, users: IndexArray, shortlists: Sequence[Shortlist] = ()
    ) -> IndexArray:
        """Groups × users × `length`. A user whom no shortlist settles is scored on all items."""
        everything = Shortlist(np.arange(len(self.ties), dtype=np.int32), scores)
        lists = np.empty((len(self.excluded), len(users), self.length), np.int32)
        rows = np.arange(len(users))
        for shortlist in (*shortlists, everything):
            if len(rows):
                lists[:, rows], last_scores = self._top_within(shortlist, users[rows])
                rows = rows[last_scores <= shortlist.ceiling(users[rows])]
        return lists

    def _top_within(
        self, shortlist: Shortlist, users: IndexArray
    ) -> tuple[IndexArray, Float32Array]:
        """The lists, and the score that ends each user's last list: -inf if it is short."""
        items, length = shortlist.items, self.length
        column_of = np.full(len(self.ties), NO_ITEM, np.int32)
        column_of[items] = np.arange(len(items))
        unlisted, ties = np.flatnonzero(~self.catalogue[items]), self.ties[items]
        columns = np.full((len(self.excluded), len(users), length), NO_ITEM, np.int32)
        best = np.empty((len(users), length), np.float32)
        peaks = np.empty(min(len(items), max(64, 4 * length)), np.float32)
        for block in blocks(len(users), len(items)):
            scored = shortlist.scores(users[block])
            scored[:, unlisted] = -np.inf
            for group, out in zip(self.excluded, columns, strict=True):
                for excluded in group:
                    _strike(scored, users[block], excluded, column_of)
                _select(scored, ties, peaks, best[block], out[block])
        return np.append(items, np.int32(NO_ITEM))[columns], best[:, -1]


def blocks(users: int, items: int) -> Iterator[slice]:
    """Slices of users whose scores fit in the processor's cache."""
    size = max(_FEWEST_BLOCK_USERS, _BLOCK_SCORES // max(items, 1))
    for start in range(0, users, size):
        checkpoint()
        yield slice(start, start + size)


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
def _strike(
    scored: Float32Array, users: IndexArray, excluded: Ragged, column_of: IndexArray
) -> None:
    for row in range(len(users)):
        scores = scored[row]
        for at in range(*span(excluded, users[row])):
            column = column_of[np.uint32(excluded.members[at])]
            if column != NO_ITEM:
                scores[np.uint32(column)] = -np.inf


@kernel
def _select(
    scored: Float32Array,
    ties: IndexArray,
    peaks: Float32Array,
    best: Float32Array,
    lists: IndexArray,
) -> None:
    """Deal the columns into piles. Only the piles with the n highest peaks can hold the n best."""
    piles, n = len(peaks), lists.shape[1]
    for row in range(len(scored)):
        scores, listed, kept = scored[row], lists[row], best[row]
        peaks[:], kept[:] = -np.inf, -np.inf
        for start in range(0, len(scores), piles):
            layer = scores[start : start + piles]
            for pile in range(len(layer)):
                peaks[pile] = layer[pile] if layer[pile] > peaks[pile] else peaks[pile]
        floor = _floor(peaks, n)
        for pile in range(piles):
            if peaks[pile] >= floor:
                for column in range(pile, len(scores), piles):
                    if scores[column] >= floor:
                        insert_ranked(listed, kept, column, scores[column], ties)


@kernel
def insert_ranked(
    listed: IndexArray, scores: Float32Array, item: int, score: np.float32, ties: IndexArray
) -> None:
    """Put an item into a list of fixed length that is sorted by falling score, if it belongs."""
    at = len(listed)
    while at > 0 and (
        score > scores[at - 1] or (score == scores[at - 1] and ties[item] < ties[listed[at - 1]])
    ):
        if at < len(listed):
            scores[at], listed[at] = scores[at - 1], listed[at - 1]
        at -= 1
    if at < len(listed):
        scores[at], listed[at] = score, item


@kernel
def _floor(peaks: Float32Array, n: int) -> np.float32:
    """The n-th highest peak, or the lowest finite number if fewer than n are finite."""
    floor, ceiling = np.finfo(np.float32).min, np.float32(np.inf)
    for peak in peaks:
        if floor < peak < ceiling:
            reached = np.int32(0)
            for other in range(len(peaks)):
                reached = np.int32(reached + (peaks[other] >= peak))
            if reached >= n:
                floor = peak
            else:
                ceiling = peak
    return floor
