"""Ridge regression on 0/1 features, one feature at a time, for many users with their own features.

Users who have the same features in the same order are on one path, and share its arithmetic.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from elicitlab.arrays import NO_ITEM, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.kernels import kernel, subroutine
from elicitlab.kernels.ragged import Ragged, span
from elicitlab.kernels.rows import LANES, as_rows, axpy, count_ones, load, store

BitRows: TypeAlias = NDArray[np.uint64]

_WIDTH = (0,) * 8
BAND = len(_WIDTH) * LANES
"""So many targets are summed at once, in registers."""


class Sample(NamedTuple):
    """The training data's side: for each feature, one bit for each observation, and their mean."""

    bits: BitRows
    means: Float64Array
    size: int
    ridge: float


class Solution(NamedTuple):
    inverse: Float64Array
    """Paths × features × features: of the features' covariance plus the ridge."""
    weights: Float64Array
    """Users × features: `inverse` times the user's deviations from the features' means."""


def to_bits(ones: Ragged, size: int) -> BitRows:
    bits = np.zeros((len(ones.starts) - 1, -(-size // 64)), np.uint64)
    _set_bits(ones, bits)
    return bits


def count_together(bits: BitRows) -> Int64Array:
    """Features × features: the observations in which both are 1."""
    counts = np.zeros((len(bits), len(bits)), np.int64)
    for feature, row in enumerate(bits):
        counts[feature] = np.bitwise_count(bits & row).sum(axis=1)
    return counts


@kernel
def add_features(
    first: int,
    stop: int,
    paths: IndexArray,
    users_on: Ragged,
    deviations: Float64Array,
    sample: Sample,
    solution: Solution,
    scratch: Float64Array,
) -> None:
    """Extend a solution for each path's features before `first` to those before `stop`."""
    covariances, slopes = scratch[0], scratch[1]
    for path in range(len(paths)):
        features, inverse = paths[path], solution.inverse[path]
        for new in range(first, stop):
            for old in range(new + 1):
                covariances[old] = _covariance(sample, features[new], features[old])
            # Regress the new feature on the old ones. Only what that leaves is new information.
            slopes[:new] = 0
            for old in range(new):
                _add_scaled(slopes, covariances[old], inverse[old], new)
            variance = covariances[new] + sample.ridge - _dot(covariances, slopes, new)
            for old in range(new):
                _add_scaled(inverse[old], slopes[old] / variance, slopes, new)
                inverse[old, new] = inverse[new, old] = -slopes[old] / variance
            inverse[new, new] = 1 / variance
            for at in range(*span(users_on, path)):
                user = users_on.members[at]
                own, weights = deviations[user], solution.weights[user]
                weights[new] = (own[new] - _dot(own, slopes, new)) / variance
                _add_scaled(weights, -weights[new], slopes, new)


def as_bands(table: Float32Array) -> Float32Array:
    """Rows × targets, laid out for `weighted_sums`: all rows' first `BAND` targets, and so on."""
    padded = np.pad(table, [(0, 0), (0, -table.shape[1] % BAND)])
    return as_rows(padded.reshape(len(table), -1, BAND).transpose(1, 0, 2).reshape(-1, BAND))


def weighted_sums(
    bands: Float32Array, rows: IndexArray, weights: Float32Array, start: Float32Array
) -> Float32Array:
    """`start + weights[n] @ table[rows[n]]`."""
    count = -(-len(start) // BAND)
    initial = np.zeros(count * BAND, np.float32)
    sums = np.empty((len(rows), count * BAND), np.float32)
    initial[: len(start)] = start
    _sum_rows(bands, count, rows, weights, initial, sums)
    return np.ascontiguousarray(sums[:, : len(start)])


@kernel
def add_at(scores: Float32Array, columns: IndexArray, terms: Float32Array) -> None:
    """`scores[n, columns[n]] += terms[n]`, passing over the padding."""
    for n in range(len(scores)):
        for place in range(columns.shape[1]):
            if columns[n, place] != NO_ITEM:
                scores[n, columns[n, place]] += terms[n, place]


@kernel
def _sum_rows(
    bands: Float32Array,
    n_bands: int,
    rows: IndexArray,
    weights: Float32Array,
    initial: Float32Array,
    sums: Float32Array,
) -> None:
    n_rows = len(bands) // n_bands
    for band in range(n_bands):
        for n in range(len(rows)):
            total = load(initial, band, _WIDTH)
            for k in range(rows.shape[1]):
                total = axpy(weights[n, k], load(bands, band * n_rows + rows[n, k], _WIDTH), total)
            store(sums, n * n_bands + band, total)


@kernel
def _set_bits(ones: Ragged, bits: BitRows) -> None:
    for row in range(len(bits)):
        for at in range(*span(ones, row)):
            place = np.uint64(ones.members[at])
            bits[row, place >> np.uint64(6)] |= np.uint64(1) << (place & np.uint64(63))


@subroutine
def _covariance(sample: Sample, one: int, other: int) -> float:
    left, right, both = sample.bits[one], sample.bits[other], 0
    for word in range(len(left)):
        both += count_ones(left[word] & right[word])
    covariance: float = both / sample.size - sample.means[one] * sample.means[other]
    return covariance


@subroutine
def _dot(left: Float64Array, right: Float64Array, length: int) -> float:
    total = 0.0
    for n in range(length):
        total += left[n] * right[n]
    return total


@subroutine
def _add_scaled(target: Float64Array, factor: float, source: Float64Array, length: int) -> None:
    for n in range(length):
        target[n] += factor * source[n]
