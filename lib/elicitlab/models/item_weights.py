"""Models in which each item that a user rated adds its own weights to the other items' scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import Ratings, SparseArray
from elicitlab.models.base import Model
from elicitlab.questions import ResponseLog


@dataclass(frozen=True, eq=False)
class ItemWeights(Model):
    known: Ratings
    to_inputs: Callable[[Ratings], SparseArray]
    inputs: SparseArray
    """Users × the rows of `weights`."""
    weights: "SparseArray | Float32Array"
    """Row `i` is what one unit of input `i` adds to each item's score."""

    def scores(self, users: IndexArray) -> Float32Array:
        scores = self.inputs[users] @ self.weights
        return scores if isinstance(scores, np.ndarray) else scores.toarray()

    def fold_in(self, log: ResponseLog) -> "ItemWeights":
        new = log.new_ratings(self.known)
        return replace(self, inputs=self.inputs + self.to_inputs(new)) if len(new) else self
