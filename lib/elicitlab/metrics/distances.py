"""Jaccard distances between items' features, in memory that grows with the features only."""

from typing import NamedTuple

import numpy as np

from elicitlab.arrays import NO_ITEM, Float32Array, Float64Array, IndexArray
from elicitlab.data.population import Features
from elicitlab.kernels import kernel, subroutine
from elicitlab.kernels.ragged import Ragged, span
from elicitlab.kernels.rows import LANES, axpy, divide, fill, load, maximum, store
from elicitlab.metrics.features import GROUP, FeatureGroups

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
    groups = features.once(FeatureGroups.of)
    table, scratch = (np.zeros((rows, _AT_ONCE), np.float32) for rows in (groups.total, 3))
    _jaccard(items, users, others, features.of_item, groups, table, scratch, distances)
    return distances


@kernel
def _jaccard(
    items: Ragged,
    users: IndexArray,
    others: Ragged,
    features: Ragged,
    groups: FeatureGroups,
    table: Float32Array,
    scratch: Float32Array,
    out: Distances,
) -> None:
    """Give each of a few items a lane. `table[feature]` is 1 in the lanes that have the feature."""
    for row in range(len(users)):
        for first in range(items.starts[row], items.starts[row + 1], _AT_ONCE):
            batch = items.members[first : min(first + _AT_ONCE, items.starts[row + 1])]
            _mark(batch, features, table, scratch, np.float32(1))
            pairs = _compare(others, users[row], groups, table, scratch)
            for lane in range(len(batch)):
                if pairs and scratch[0, lane]:
                    out.total[first + lane] = pairs - scratch[1, lane]
                    out.least[first + lane] = 1 - scratch[2, lane]
                    out.pairs[first + lane] = pairs
            _mark(batch, features, table, scratch, np.float32(0))


@subroutine
def _mark(
    batch: IndexArray, features: Ragged, table: Float32Array, sizes: Float32Array, mark: np.float32
) -> None:
    for lane in range(len(batch)):
        if batch[lane] != NO_ITEM:
            start, stop = span(features, batch[lane])
            sizes[0, lane] = mark * (stop - start)
            for at in range(start, stop):
                table[features.members[at], lane] = mark


@subroutine
def _compare(
    others: Ragged, row: int, groups: FeatureGroups, table: Float32Array, scratch: Float32Array
) -> int:
    """From the lanes' sizes in `scratch[0]`, the sum and the highest of their likeness to a row's
    items, into `scratch[1]` and `[2]`. Gives the number of those items that have features."""
    sizes, pairs = load(scratch, 0, _WIDTH), 0
    summed = nearest = fill(0, _WIDTH)
    for at in range(*span(others, row)):
        other = np.uint32(others.members[at])
        size = groups.sizes[other]
        if size:
            shared, group = fill(0, _WIDTH), np.uint64(groups.starts[other])
            while group < np.uint64(groups.starts[other + 1]):  # a `for` would be unrolled in vain
                for n in range(GROUP):
                    shared = axpy(1, load(table, groups.members[group, n], _WIDTH), shared)
                group += np.uint64(1)
            alike = divide(shared, axpy(-1, shared, axpy(1, fill(size, _WIDTH), sizes)))
            summed, nearest, pairs = axpy(1, alike, summed), maximum(alike, nearest), pairs + 1
    store(scratch, 1, summed)
    store(scratch, 2, nearest)
    return pairs
