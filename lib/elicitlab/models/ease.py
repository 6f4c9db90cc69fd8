"""Steck's "Embarrassingly Shallow Autoencoders for Sparse Data" (2019)."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array
from elicitlab.components import Capabilities
from elicitlab.data.ratings import HIGHEST, Ratings, SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.interrupts import checkpoint
from elicitlab.models.base import RECOMMENDERS
from elicitlab.models.cold_start import Personalised
from elicitlab.models.item_weights import ItemWeights
from elicitlab.resources import Resources, Sizes

MOST_ITEMS = 10_000
_BAND = 256


@RECOMMENDERS.register("ease")
class Ease(Personalised):
    """Steck's EASE: a ridge regression of each item on all the others. It only ranks.

    Its input is the rating on 1 to 5 divided by 5, or 1 in implicit data, and 0 if unrated. It
    holds an items × items matrix, and is refused above 10,000 items.
    """

    regularization: float = Field(300.0, ge=1, le=1e6, description="λ, the penalty on all weights")

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        if (items := capabilities.population.ratings.n_items) > MOST_ITEMS:
            raise Refusal(
                f"`ease` holds an items × items matrix, so it takes up to {MOST_ITEMS:,} items, "
                f"and this experiment has {items:,}; use `item_knn` or `als`"
            )

    def train(self, training: TrainingData) -> ItemWeights:
        known = training.known

        def to_inputs(ratings: Ratings) -> SparseArray:
            values = np.ones_like(ratings.values) if known.implicit else ratings.values / HIGHEST
            return ratings.of_values(values).to_sparse()

        inputs = to_inputs(known)
        weights = _inverse_gram(inputs, self.regularization)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return ItemWeights(known, to_inputs, inputs, weights)

    def resources(self, sizes: Sizes) -> Resources:
        # An arm keeps its first model beside the latest.
        matrices = 4 * sizes.items * (2 * sizes.items + 8 * _BAND)
        return Resources(matrices + 30 * sizes.known, 1e-11 * sizes.items**3 + 3e-9 * sizes.pairs)

    def ranking_seconds(self, sizes: Sizes) -> float:
        return super().ranking_seconds(sizes) + 2e-10 * sizes.items * sizes.known / sizes.users


def _bands(matrix: Float32Array) -> Iterator[slice]:
    for start in range(0, len(matrix), _BAND):
        checkpoint()
        yield slice(start, start + _BAND)


def _inverse_gram(inputs: SparseArray, ridge: float) -> Float32Array:
    """(XᵀX + ridge · I)⁻¹. With few rows, Woodbury's identity gets it from the smaller XXᵀ."""
    (rows, columns), transposed = inputs.shape, inputs.T.tocsr()
    inverse = np.empty((columns, columns), np.float32)
    if 2 * rows < columns:
        of_rows = _inverse_gram(transposed, ridge)
        for band in _bands(inverse):
            inverse[band] = (transposed @ (transposed[band] @ of_rows).T).T / np.float32(-ridge)
        np.fill_diagonal(inverse, inverse.diagonal() + 1 / ridge)
        return inverse
    for band in _bands(inverse):
        inverse[band] = (transposed[band] @ inputs).toarray()
    np.fill_diagonal(inverse, inverse.diagonal() + ridge)
    _invert(inverse)
    return inverse


def _invert(matrix: Float32Array) -> None:
    """In place, by sweeping the lower half of a symmetric matrix, a band at a time.

    One call to LAPACK could not be stopped for many seconds.
    """
    for pivot in _bands(matrix):
        columns = np.vstack([matrix[pivot, : pivot.start].T, matrix[pivot.start :, pivot]])
        inverse = np.linalg.inv(columns[pivot])
        shares = columns @ inverse
        for band in _bands(matrix):
            matrix[band, : band.stop] -= shares[band] @ columns[: band.stop].T
        shares[pivot] = -inverse
        matrix[pivot, : pivot.start] = shares[: pivot.start].T
        matrix[pivot.start :, pivot] = shares[pivot.start :]
    for band in _bands(matrix):
        matrix[band, : band.stop] *= -1
        matrix[: band.start, band] = matrix[band, : band.start].T
