"""Weighted matrix factorisation by alternating least squares."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array, IndexArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel, subroutine
from elicitlab.kernels.ragged import Ragged, span, starts_of
from elicitlab.kernels.rows import (
    LANES,
    ONE,
    Row,
    Width,
    as_rows,
    axpy,
    blend,
    dot,
    dots,
    fill,
    load,
    multiply,
    prefetch,
    store,
    width_of,
)
from elicitlab.models.base import RECOMMENDERS
from elicitlab.models.factors import Factorisation, Factors
from elicitlab.models.least_squares import UserLoss
from elicitlab.resources import Resources, Sizes

_CHUNK = 8
"""So many batches are read twice in a row, while their rows are in the nearest cache."""
_CACHED_NUMBERS = 1 << 19
"""If the fixed factors are more numbers than this, they outgrow the caches and are prefetched."""
_AHEAD = 4
"""How many batches early."""
_CACHED_BATCHES = 256
"""A user or item with more batches than this needs the prefetching in its last pass too."""


class _Batches(NamedTuple):
    """Each row's ratings, `LANES` at a time. The padding has no weight."""

    starts: Int64Array
    rated: IndexArray
    extra: Float32Array
    """The confidence above 1."""
    pull: Float32Array
    """The confidence times the target."""
    errors: Float32Array
    """Room for one number for each rating of a chunk."""


@RECOMMENDERS.register("als")
class Als(Factorisation):
    """The weighted factorisation of Hu, Koren and Volinsky. It ranks, and predicts no ratings.

    The target is the rating on 1 to 5 (0 if unrated) and the confidence 1 + alpha × rating. In
    implicit data the target is 1 and the confidence 1 + alpha × log2(1 + count).
    """

    alpha: float = Field(1.0, ge=0, le=1000, description="Confidence gained for each star")
    regularization: float = Field(0.1, ge=1e-4, le=1e6, description="λ, the penalty on all factors")
    iterations: int = Field(20, ge=1, le=1000, description="Passes over the users and the items")

    def user_loss(self, factors: Factors, known: Ratings) -> UserLoss:
        return UserLoss.of_ranking(known, factors.items, self.alpha, self.regularization)

    def factorise(self, known: Ratings, seed: int) -> Factors:
        users, items = self.initial(known, seed, spread=0.1)
        by_user, by_item = self._batches(known), self._batches(known.by_item)
        for _ in range(self.iterations):
            self._improve(users, by_user, items)
            self._improve(items, by_item, users)
        return Factors(users[:, : self.factors].copy(), items[:, : self.factors].copy())

    def resources(self, sizes: Sizes) -> Resources:
        steps = self.iterations * max(1, math.ceil(math.sqrt(self.alpha)))
        grams = 40 * self.factors**2
        of_ratings = 5e-10 * sizes.known * (self.factors + 8)
        of_rows = 2e-10 * (sizes.users + sizes.items) * self.factors**2
        return super().resources(sizes) + Resources(grams, steps * (of_ratings + of_rows))

    def _batches(self, ratings: Ratings) -> _Batches:
        starts = starts_of(-(-ratings.sizes // LANES))
        rated = np.zeros((starts[-1], LANES), np.int32)
        extra, pull = np.zeros((2, *rated.shape), np.float32)
        batches = _Batches(starts, rated, extra, pull, np.empty((_CHUNK, LANES), np.float32))
        _fill_batches(
            ratings.profiles, ratings.values, np.float32(self.alpha), ratings.implicit, batches
        )
        return batches

    def _improve(self, rows: Float32Array, batches: _Batches, fixed: Float32Array) -> None:
        gram = (fixed.T @ fixed).astype(np.float64) + self.regularization * np.eye(fixed.shape[1])
        matrices = as_rows(gram), as_rows(np.linalg.inv(gram))
        # With `None`, the prefetching is not even compiled.
        ahead = _AHEAD if fixed.size > _CACHED_NUMBERS else None
        scratch = np.empty_like(fixed[:1])
        # The higher the confidence, the further a row's own matrix is from the shared one.
        for _ in range(max(1, math.ceil(math.sqrt(self.alpha)))):
            checkpoint()
            _descend(rows, batches, fixed, *matrices, scratch, ahead, width_of(fixed))


@kernel
def _fill_batches(
    profiles: Ragged, values: Float32Array, alpha: np.float32, implicit: bool, batches: _Batches
) -> None:
    for index in range(len(batches.starts) - 1):
        place = np.uint64(batches.starts[index] * LANES)
        for at in range(*span(profiles, index)):
            entry, extra = divmod(place, np.uint64(LANES)), alpha * values[at]
            target = np.float32(values[at] > 0) if implicit else values[at]
            batches.rated[entry], batches.extra[entry] = profiles.members[at], extra
            batches.pull[entry] = (np.float32(1) + extra) * target
            place += np.uint64(1)


@kernel
def _descend(
    rows: Float32Array,
    batches: _Batches,
    fixed: Float32Array,
    gram: Float32Array,
    inverse: Float32Array,
    scratch: Float32Array,
    ahead: int | None,
    width: Width,
) -> None:
    """Move each row to the lowest loss along its gradient, preconditioned by the Gram matrix.

    A row's own least-squares matrix is `gram` plus a term for its few ratings, so `inverse` points
    nearly at the solution, and one step does the work of three of plain conjugate gradients.
    """
    starts, rated, extra, pull, errors = batches
    for index in range(len(rows)):
        x, first, stop = load(rows, index, width), starts[index], starts[index + 1]
        slope = _times(gram, x, scratch, width)
        for chunk in range(first, stop, _CHUNK):
            # Two loops: in one, the compiler would hold a batch's rows for both uses, and spill.
            for batch in range(chunk, min(chunk + _CHUNK, stop)):
                if ahead is not None:
                    _prefetch_batch(fixed, rated, batch + ahead, width)
                push = multiply(load(extra, batch, ONE), dots(fixed, rated, batch, x))
                store(errors, batch - chunk, axpy(-1, load(pull, batch, ONE), push))
            for batch in range(chunk, min(chunk + _CHUNK, stop)):
                slope = blend(fixed, rated, batch, load(errors, batch - chunk, ONE), slope)
        direction, bend = _times(inverse, slope, scratch, width), fill(0, ONE)
        for batch in range(first, stop):
            if ahead is not None and stop - first > _CACHED_BATCHES:
                _prefetch_batch(fixed, rated, batch + ahead, width)
            along = dots(fixed, rated, batch, direction)
            bend = axpy(1, multiply(load(extra, batch, ONE), multiply(along, along)), bend)
        steepness = dot(direction, slope)
        if steepness > 0:
            length = steepness / (steepness + dot(bend, fill(1, ONE)))
            store(rows, index, axpy(-length, direction, x))


@subroutine
def _prefetch_batch(fixed: Float32Array, rated: IndexArray, batch: int, width: Width) -> None:
    if batch < len(rated):
        for lane in range(LANES):
            prefetch(fixed, rated[batch, lane], width)


@kernel
def _times(matrix: Float32Array, row: Row, scratch: Float32Array, width: Width) -> Row:
    """A symmetric matrix times a row."""
    store(scratch, 0, row)
    even = odd = fill(0, width)
    for pair in range(len(matrix) // 2):
        even = axpy(scratch[0, 2 * pair], load(matrix, 2 * pair, width), even)
        odd = axpy(scratch[0, 2 * pair + 1], load(matrix, 2 * pair + 1, width), odd)
    return axpy(1, even, odd)
