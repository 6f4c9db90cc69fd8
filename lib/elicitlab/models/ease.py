"""Steck's "Embarrassingly Shallow Autoencoders for Sparse Data" (2019)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array
from elicitlab.components import Means
from elicitlab.data.knowledge import Knowledge
from elicitlab.data.ratings import HIGHEST
from elicitlab.errors import Refusal
from elicitlab.interrupts import checkpoint
from elicitlab.models.base import RECOMMENDERS, Recommender
from elicitlab.models.item_weights import ItemWeights, as_sparse

MOST_ITEMS = 10_000
_BAND = 256


@RECOMMENDERS.register("ease")
class Ease(Recommender):
    """Steck's EASE: a ridge regression of each item on all the others. It only ranks.

    Its input is the rating on 1 to 5 divided by 5, or 1 in implicit data, and 0 if unrated. It
    holds an items × items matrix, and is refused above 10,000 items.
    """

    regularization: float = Field(300.0, ge=1, le=1e6, description="λ, the penalty on all weights")

    def check(self, means: Means) -> None:
        if means.items > MOST_ITEMS:
            raise Refusal(
                f"`ease` holds an items × items matrix, so it takes up to {MOST_ITEMS:,} items, "
                f"and this experiment has {means.items:,}; use `item_knn` or `als`"
            )

    def fit(self, knowledge: Knowledge) -> ItemWeights:
        known = knowledge.known
        inputs = np.ones_like(known.values) if known.implicit else known.values / HIGHEST
        profiles = as_sparse(replace(known, values=inputs.astype(np.float32)))
        raters = profiles.T.tocsr()
        weights = np.empty((known.n_items, known.n_items), np.float32)
        for band in _bands(weights):
            weights[band] = (raters[band] @ profiles).toarray()
        np.fill_diagonal(weights, weights.diagonal() + self.regularization)
        _invert(weights)
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return ItemWeights(profiles, weights)

    def memory(self, users: int, items: int) -> int:
        return 4 * items * (2 * items + 8 * _BAND)  # an arm keeps its first model beside the latest


def _bands(matrix: Float32Array) -> Iterator[slice]:
    for start in range(0, len(matrix), _BAND):
        checkpoint()
        yield slice(start, start + _BAND)


def _invert(matrix: Float32Array) -> None:
    """Gauss-Jordan by bands, in place. One call to LAPACK could not be stopped for many seconds."""
    for pivot in _bands(matrix):
        inverse = np.linalg.inv(matrix[pivot, pivot])
        matrix[pivot, pivot] = np.eye(len(inverse))
        matrix[pivot] = inverse @ matrix[pivot]
        for band in _bands(matrix):
            if band != pivot:
                shares = matrix[band, pivot].copy()
                matrix[band, pivot] = 0
                matrix[band] -= shares @ matrix[pivot]
