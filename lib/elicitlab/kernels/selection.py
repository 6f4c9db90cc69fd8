"""The highest scores of a row. Equal ones go by `ties`, each item's place in a seeded order.

A score and its tie are packed into one integer, a key, so that ranking takes no branches: most of
them would be mispredicted.
"""

from typing import TypeVar

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from elicitlab.arrays import NO_ITEM, Float32Array, IndexArray, Int64Array
from elicitlab.kernels import subroutine
from elicitlab.kernels.rows import LANES, at_least, count_ones, fill, load, maximum, store

Bits = TypeVar("Bits", np.int64, IndexArray)

_WIDTH = (0,) * 4
PILES = len(_WIDTH) * LANES
_RANKS_PER_STRIPE = 12
_LOWEST = np.finfo(np.float32).min
_LOW_BITS = 0x7FFFFFFF
NO_KEY = -0x7F800001 << 32
"""Below that of any score but -inf."""


def unpack_keys(keys: Int64Array, ties: IndexArray) -> tuple[IndexArray, Float32Array]:
    """Their items and scores. `NO_KEY` gives `NO_ITEM` and -inf."""
    item_at = np.full(len(ties) + 1, NO_ITEM, np.int32)
    item_at[ties] = np.arange(len(ties), dtype=np.int32)
    bits = _orderable((keys >> 32).astype(np.int32))
    return item_at.take(~keys & _LOW_BITS, mode="clip"), bits.view(np.float32)


@subroutine
def _orderable(bits: Bits) -> Bits:
    """From a float32's bits to an integer in the same order, and back."""
    return bits ^ ((bits >> 31) & _LOW_BITS)


@subroutine
def _insert(keys: Int64Array, score: np.float32, tie: int) -> None:
    """Put a score into a falling list of keys, if it belongs there."""
    bits = np.int64(np.float32(score + np.float32(0)).view(np.int32))  # the sum turns −0 into 0
    key = _orderable(bits) << 32 | (~tie & _LOW_BITS)
    if key > keys[-1]:
        for rank in range(len(keys) - 1, 0, -1):
            own, above = np.uint64(rank), np.uint64(rank - 1)
            keys[own] = max(keys[own], min(keys[above], key))
        keys[0] = max(keys[0], key)


@subroutine
def select(scores: Float32Array, ties: IndexArray, peaks: Float32Array, keys: Int64Array) -> None:
    """Insert the best scores into `keys`. -inf is never listed. `peaks` is room for `PILES`."""
    layers, floor = len(scores) // PILES, _floor(scores, len(keys), peaks)
    for layer in range(layers):
        reached = at_least(load(scores, layer, _WIDTH), floor)
        while reached:
            column = np.uint64(layer * PILES + trailing_zeros(reached))
            _insert(keys, scores[column], ties[column])
            reached &= reached - 1
    for rest in range(layers * PILES, len(scores)):
        if scores[rest] >= floor:
            _insert(keys, scores[rest], ties[rest])


@subroutine
def _floor(scores: Float32Array, count: int, peaks: Float32Array) -> np.float32:
    """A value that at least `count` scores reach, and few more.

    The scores are dealt into piles, and the piles' n-th highest peak is reached by n of them. For a
    long list, several stripes of piles each vouch for a part of it.
    """
    stripes = -(-count // _RANKS_PER_STRIPE)
    wanted, floor = -(-count // stripes), np.float32(np.inf)
    for stripe in range(stripes):
        highest = fill(-np.inf, _WIDTH)
        for layer in range(stripe, len(scores) // PILES, stripes):
            highest = maximum(load(scores, layer, _WIDTH), highest)
        store(peaks, 0, highest)
        nth = _LOWEST
        for pile in range(PILES):
            is_reached = count_ones(at_least(highest, peaks[pile])) >= wanted
            nth = max(nth, peaks[pile] if is_reached else nth)
        floor = min(floor, nth)
    return floor
