"""Independent random streams from one seed, so that no draw depends on which others were made."""

import hashlib

import numpy as np

from elicitlab.arrays import Float64Array, IndexArray


def derive(seed: int, *purpose: str | int | None) -> int:
    """A new seed, under 2^63, for one purpose."""
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def stream(seed: int, *purpose: str | int | None) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *purpose))


def uniform(seed: int, rows: IndexArray, columns: IndexArray) -> Float64Array:
    """A number between 0 and 1 for each pair, which depends on the seed and that pair alone."""
    bits = (rows.astype(np.uint64) << np.uint64(32)) + columns.astype(np.uint32) + np.uint64(seed)
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):  # SplitMix64's
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    return np.asarray(((bits >> np.uint64(12)) + 0.5) / 2**52)
