"""Models whose score is the product of a user's and an item's factors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import Ratings
from elicitlab.kernels import kernel
from elicitlab.kernels.rows import as_rows
from elicitlab.models.base import Model, Recommender
from elicitlab.seeds import stream

MOST_FACTORS = 512


@dataclass(frozen=True, eq=False)
class Factors(Model):
    users: Float32Array
    items: Float32Array

    def scores(self, users: IndexArray) -> Float32Array:
        return self.users[users] @ self._item_columns

    def scores_of(self, ratings: Ratings) -> Float32Array:
        out = np.zeros(len(ratings), np.float32)
        _products(self.users, self.items, ratings.users, ratings.items, out)
        return out

    @cached_property
    def _item_columns(self) -> Float32Array:
        return np.ascontiguousarray(self.items.T)


class Factorisation(Recommender):
    factors: int = Field(20, ge=1, le=MOST_FACTORS, description="Length of each vector")

    def initial(
        self, known: Ratings, seed: int, spread: float
    ) -> tuple[Float32Array, Float32Array]:
        """User and item rows, the same in every arm, and zero where nothing is known."""
        shape = (known.n_users + known.n_items, self.factors)
        values = stream(seed, "initial").standard_normal(shape, np.float32) * np.float32(spread)
        values[np.concatenate([known.sizes, known.popularity]) == 0] = 0
        return as_rows(values[: known.n_users]), as_rows(values[known.n_users :])

    def memory(self, users: int, items: int) -> int:
        return 16 * (self.factors + 8) * (users + items)


@kernel
def _products(
    left: Float32Array, right: Float32Array, users: IndexArray, items: IndexArray, out: Float32Array
) -> None:
    for n in range(len(out)):
        total = np.float32(0)
        for factor in range(left.shape[1]):
            total += left[users[n], factor] * right[items[n], factor]
        out[n] = total
