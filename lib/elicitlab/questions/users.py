"""The simulated users, who respond from their hidden ratings. They hold no test rating."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray, ratio
from elicitlab.data.ratings import HIGHEST, Ratings, SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.seeds import uniform


@dataclass(frozen=True, eq=False)
class SimulatedUsers:
    """Each method takes n users and an n × k matrix of subjects, and gives n × k values."""

    hidden: Ratings
    training: TrainingData
    seed: int

    @property
    def like(self) -> np.float32:
        """The rating that a tap stands for."""
        return np.float32(1 if self.hidden.implicit else HIGHEST)

    def ratings(self, users: IndexArray, items: IndexArray) -> Float32Array:
        """NaN where the user does not know the item."""
        return self.hidden.lookup(users, items)

    def chance(self, users: IndexArray, subjects: IndexArray) -> Float64Array:
        """Between 0 and 1, and the same whenever this user meets this subject."""
        return uniform(self.seed, users[:, None], subjects)

    def tag_scores(self, users: IndexArray, tags: IndexArray) -> Float64Array:
        """By how much the tag's share of the user's likes exceeds its share of all known likes.

        The unit is the standard deviation of the user's scores over all tags.
        """
        distinct, column = np.unique(tags, return_inverse=True)
        own = self._own_shares[:, distinct].toarray()[users[:, None], column]
        return (own - self._usual_shares[tags]) * self._per_deviation[users, None]

    @cached_property
    def _own_shares(self) -> SparseArray:
        """Users × tags."""
        liked = self.hidden.where(self.hidden.values > self.training.liked_above).rated_or_not()
        shares = liked.to_sparse() @ self.training.features.to_sparse()
        shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
        return shares

    @cached_property
    def _usual_shares(self) -> Float64Array:
        counts = self.training.liked.popularity @ self.training.features.to_sparse()
        return np.asarray(counts / np.maximum(counts.sum(), 1), np.float64)

    @cached_property
    def _per_deviation(self) -> Float64Array:
        """0 for a user who likes nothing, and so leans to no tag."""
        own, usual = self._own_shares, self._usual_shares
        squares = own.power(2).sum(axis=1) - 2 * (own @ usual) + usual @ usual
        deviations = np.sqrt(np.maximum(squares, 0) / len(usual))
        return ratio(np.minimum(np.diff(own.indptr), 1), deviations)
