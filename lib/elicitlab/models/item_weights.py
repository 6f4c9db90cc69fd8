"""Models in which each item that a user rated adds its own weights to the other items' scores."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import Ratings
from elicitlab.models.base import Model

Sparse: TypeAlias = "csr_array[np.float32, tuple[int, int]]"


def as_sparse(ratings: Ratings) -> Sparse:
    shape = ratings.n_users, ratings.n_items
    return csr_array((ratings.values, ratings.items, ratings.starts), shape)


@dataclass(frozen=True, eq=False)
class ItemWeights(Model):
    profiles: Sparse
    weights: "Sparse | Float32Array"
    """Row `i` is what a rating of item `i` adds, for each unit of its value."""

    def scores(self, users: IndexArray) -> Float32Array:
        scores = self.profiles[users] @ self.weights
        return scores if isinstance(scores, np.ndarray) else scores.toarray()
