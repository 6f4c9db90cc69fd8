"""Names for the array types that pass between the parts of the engine."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

IndexArray: TypeAlias = NDArray[np.int32]
"""Positions of users or items. A matrix of them holds one list a row, padded with `NO_ITEM`."""

Int64Array: TypeAlias = NDArray[np.int64]
Float32Array: TypeAlias = NDArray[np.float32]
Float64Array: TypeAlias = NDArray[np.float64]
BoolArray: TypeAlias = NDArray[np.bool_]

NO_ITEM = -1


def indices_of(mask: BoolArray) -> IndexArray:
    return np.flatnonzero(mask).astype(np.int32)


def mask_of(indices: IndexArray | Int64Array, length: int) -> BoolArray:
    mask = np.zeros(length, np.bool_)
    mask[indices] = True
    return mask


def distinct_rows(matrix: IndexArray) -> tuple[Int64Array, Int64Array]:
    """The first row of each distinct value, and for every row which of those it equals.

    >>> distinct_rows(np.array([[5, 6], [5, 6], [5, 6]], np.int32))
    (array([0]), array([0, 0, 0]))
    """
    # Sorting a 64-bit hash of each row is many times as fast as `np.unique(axis=0)`.
    multipliers = np.random.default_rng(0).bit_generator.random_raw(matrix.shape[1]) | np.uint64(1)
    hashes = matrix.astype(np.uint64) @ multipliers
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first, inverse


def ratio(part: Float64Array | Int64Array, whole: Float64Array | Int64Array) -> Float64Array:
    """`part / whole`, and 0 where `whole` is 0."""
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole != 0)
