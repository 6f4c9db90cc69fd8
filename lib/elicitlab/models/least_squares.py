"""Plain fold-in: with the item factors fixed, a user's factors are a least-squares solution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray, indices_of
from elicitlab.data.ratings import Ratings
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span
from elicitlab.kernels.ranking import blocks
from elicitlab.questions import ResponseLog


@dataclass(frozen=True, eq=False)
class UserLoss:
    """Of a user's factors x: x·shared·x + for each rating weight × score² − 2 × pull × score."""

    known: Ratings
    items: Float32Array
    shared: Float64Array
    weight: Callable[[Float32Array], Float32Array]
    pull: Callable[[Float32Array], Float32Array]

    @classmethod
    def of_ranking(
        cls, known: Ratings, items: Float32Array, alpha: float, penalty: float, scale: float = 1
    ) -> Self:
        """That of `als`, where an unrated item has the target 0. `scale` multiplies the others."""
        wide = items.astype(np.float64)

        def pull(values: Float32Array) -> Float32Array:
            return np.asarray(
                scale * (1 + alpha * values) * (1 if known.implicit else values), np.float32
            )

        shared = wide.T @ wide + penalty * np.eye(items.shape[1])
        return cls(known, items, shared, lambda values: alpha * values, pull)

    @classmethod
    def of_predictions(
        cls, known: Ratings, users: Float32Array, items: Float32Array, errors: Float32Array
    ) -> Self:
        """The squared error on rated items, with the spread of the trained users as the prior."""
        trained = users[known.sizes > 0].astype(np.float64)
        centred = trained - trained.sum(axis=0) / max(len(trained), 1)
        spread = centred.T @ centred / max(len(trained), 1) + 1e-8 * np.eye(items.shape[1])
        noise = max(float(np.square(errors).sum()) / max(len(errors), 1), 0.01)
        return cls(known, items, noise * np.linalg.inv(spread), np.ones_like, np.copy)

    def refit(self, users: Float32Array, log: ResponseLog) -> Float32Array:
        """Move each user's factors by as much as their new ratings move the solution.

        The trained factors count as the solution for the known ratings. They are only close to it,
        and solving afresh would change a user by more than the ratings do.
        """
        return self.moved(users, log.new_ratings(self.known))

    def moved(self, users: Float32Array, new: Ratings) -> Float32Array:
        raters, size = indices_of(new.sizes > 0), self.items.shape[1]
        scores = np.einsum("nf,nf->n", users[new.users], self.items[new.items])
        errors = self.pull(new.values) - self.weight(new.values) * scores
        slopes = new.of_values(errors).to_sparse() @ self.items
        weighted = [(each.profiles, self.weight(each.values)) for each in (self.known, new)]
        moved = users.copy()
        for block in blocks(len(raters), size * size):
            matrices = np.tile(self.shared, (len(raters[block]), 1, 1))
            for profiles, weights in weighted:
                _add_squares(profiles, weights, raters[block], self.items, matrices)
            moved[raters[block]] += np.linalg.solve(matrices, slopes[raters[block], :, None])[
                ..., 0
            ]
        return moved


@kernel
def _add_squares(
    profiles: Ragged,
    weights: Float32Array,
    users: IndexArray,
    items: Float32Array,
    matrices: Float64Array,
) -> None:
    for n in range(len(users)):
        for at in range(*span(profiles, users[n])):
            item = items[profiles.members[at]]
            for row in range(len(item)):
                factor, target = np.float64(weights[at]) * item[row], matrices[n, row]
                for column in range(len(item)):
                    target[column] += factor * item[column]
