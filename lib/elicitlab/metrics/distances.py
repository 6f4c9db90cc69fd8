"""Jaccard distances between items' features, in memory that grows with the features only."""

from typing import NamedTuple

import numpy as np

from elicitlab.arrays import NO_ITEM, Float32Array, Float64Array, IndexArray
from elicitlab.data.population import Features
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.rows import LANES, axpy, divide, fill, load, maximum, store

_WIDTH = (0, 0)
_AT_ONCE = len(_WIDTH) * LANES


class Distances(NamedTuple):
    """From an item to a set of others. Pairs in which an item has no features are skipped."""

    total: Float64Array
    least: Float64Array
    pairs: Float64Array


def jaccard(items: Ragged, users: IndexArray, others: Ragged, features: Features) -> Distances:
    """From each member of row `n` of `items` to row `users[n]` of `others`."""
    distances = Distances(*np.zeros((3, len(items.members))))
    table, scratch = (np.zeros((rows, _AT_ONCE), np.float32) for rows in (features.total, 3))
    _jaccard(items, users, others, features.of_item, table, scratch, distances)
    return distances


@kernel
def _jaccard(
    items: Ragged,
    users: IndexArray,
    others: Ragged,
    features: Ragged,
    table: Float32Array,
    scratch: Float32Array,
    out: Distances,
) -> None:
    """Give each of a few items a lane. `table[feature]` is 1 in the lanes that have the feature."""
    for row in range(len(users)):
        for first in range(items.starts[row], items.starts[row + 1], _AT_ONCE):
            batch = items.members[first : min(first + _AT_ONCE, items.starts[row + 1])]
            _mark(batch, features, table, scratch[0], 1)
            sizes, pairs = load(scratch, 0, _WIDTH), 0
            summed = nearest = fill(0, _WIDTH)
            for at in range(others.starts[users[row]], others.starts[users[row] + 1]):
                other = others.members[at]
                start, stop = features.starts[other], features.starts[other + 1]
                if start == stop:
                    continue
                shared = fill(0, _WIDTH)
                while start < stop:
                    shared = axpy(1, load(table, features.members[start], _WIDTH), shared)
                    start += 1
                union = axpy(
                    -1, shared, axpy(1, fill(stop - features.starts[other], _WIDTH), sizes)
                )
                alike = divide(shared, union)
                summed, nearest, pairs = axpy(1, alike, summed), maximum(alike, nearest), pairs + 1
            store(scratch, 1, summed)
            store(scratch, 2, nearest)
            for lane in range(len(batch)):
                if pairs and scratch[0, lane]:
                    out.total[first + lane] = pairs - scratch[1, lane]
                    out.least[first + lane] = 1 - scratch[2, lane]
                    out.pairs[first + lane] = pairs
            _mark(batch, features, table, scratch[0], 0)


@kernel
def _mark(
    batch: IndexArray, features: Ragged, table: Float32Array, sizes: Float32Array, mark: int
) -> None:
    for lane, item in enumerate(batch):
        if item != NO_ITEM:
            sizes[lane] = mark * (features.starts[item + 1] - features.starts[item])
            for at in range(features.starts[item], features.starts[item + 1]):
                table[features.members[at], lane] = mark
