"""The best items for each user, without ever holding a users × items array.

`ties` gives each item's place in the seeded order that settles equal scores. An item that is barred
to the user, outside `catalogue` or scored -inf is never listed.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, Float64Array, IndexArray
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged

Scores: TypeAlias = Callable[[IndexArray], Float32Array]
"""Gives some users' scores for all items, in a new array that the caller may write to."""

_BLOCK_SCORES = 1 << 19
_FEWEST_BLOCK_USERS = 32


def blocks(users: int, items: int) -> Iterator[slice]:
    """Slices of users whose scores fit in the processor's cache."""
    size = max(_FEWEST_BLOCK_USERS, _BLOCK_SCORES // items)
    for start in range(0, users, size):
        checkpoint()
        yield slice(start, start + size)


def top_scored(
    scores: Scores,
    users: IndexArray,
    n: int,
    bars: Sequence[Ragged],
    catalogue: BoolArray,
    ties: IndexArray,
) -> IndexArray:
    """One matrix of lists for each of `bars`, which add up: each bars what those before it did."""
    lists = np.full((len(bars), len(users), n), NO_ITEM, np.int32)
    penalty = None if catalogue.all() else np.where(catalogue, 0, -np.inf).astype(np.float32)
    peaks = np.empty(min(len(ties), max(64, 4 * n)), np.float32)
    for block in blocks(len(users), len(ties)):
        scored = scores(users[block])
        if penalty is not None:
            scored += penalty
        for bar, out in zip(bars, lists, strict=True):
            _select(scored, users[block], bar, ties, peaks, np.empty(n, np.float32), out[block])
    return lists


def top_shared(
    scores: Float64Array,
    users: IndexArray,
    n: int,
    bar: Ragged,
    catalogue: BoolArray,
    ties: IndexArray,
) -> IndexArray:
    """The lists from one score for each item, the same for all users."""
    order = np.lexsort((ties, -scores)).astype(np.int32)
    order = order[catalogue[order] & (scores[order] > -np.inf)]
    lists = np.full((len(users), n), NO_ITEM, np.int32)
    _walk(order, users, bar, np.full(len(ties), -1, np.int32), lists)
    return lists


@kernel
def _walk(
    order: IndexArray, users: IndexArray, bar: Ragged, barred_to: IndexArray, lists: IndexArray
) -> None:
    for row in range(len(users)):
        user, taken = users[row], 0
        for item in bar.members[bar.starts[user] : bar.starts[user + 1]]:
            barred_to[item] = user
        for item in order:
            if taken == lists.shape[1]:
                break
            if barred_to[item] != user:
                lists[row, taken] = item
                taken += 1


@kernel
def _select(
    scored: Float32Array,
    users: IndexArray,
    bar: Ragged,
    ties: IndexArray,
    peaks: Float32Array,
    best: Float32Array,
    lists: IndexArray,
) -> None:
    """Deal the items into piles. Only the piles with the n highest peaks can hold the n best."""
    piles, n = len(peaks), len(best)
    for row in range(len(users)):
        scores, listed, user = scored[row], lists[row], users[row]
        for item in bar.members[bar.starts[user] : bar.starts[user + 1]]:
            scores[item] = -np.inf
        peaks[:] = -np.inf
        for start in range(0, len(scores), piles):
            layer = scores[start : start + piles]
            for pile in range(len(layer)):
                peaks[pile] = layer[pile] if layer[pile] > peaks[pile] else peaks[pile]
        floor = _floor(peaks, n)

        taken = 0
        for pile in range(piles):
            if peaks[pile] < floor:
                continue
            for item in range(pile, len(scores), piles):
                score = scores[item]
                if score < floor:
                    continue
                at = taken
                while at > 0 and (
                    score > best[at - 1]
                    or (score == best[at - 1] and ties[item] < ties[listed[at - 1]])
                ):
                    if at < n:
                        best[at], listed[at] = best[at - 1], listed[at - 1]
                    at -= 1
                if at < n:
                    best[at], listed[at] = score, item
                    taken = min(taken + 1, n)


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
