"""Biased matrix factorisation by stochastic gradient descent."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from elicitlab.arrays import Float32Array, IndexArray, Int64Array
from elicitlab.components import Need
from elicitlab.data.ratings import Ratings
from elicitlab.errors import Refusal
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.kernels.rows import Width, axpy, dot, fill, load, multiply, prefetch, store, width_of
from elicitlab.models.base import RECOMMENDERS
from elicitlab.models.factors import MOST_FACTORS, Factorisation, Factors
from elicitlab.models.least_squares import UserLoss
from elicitlab.resources import Resources, Sizes
from elicitlab.seeds import stream

_AHEAD = 12
_CACHED_NUMBERS = 1 << 17
"""So many factors stay in a core's own cache, where fetching them ahead only costs time."""
_PILES = 2048
"""So many that a user's ratings seldom follow each other, and so must wait for each other."""


_VISIT = np.dtype([("user", np.uint32), ("item", np.uint32), ("value", np.float32)])
_Visits: TypeAlias = NDArray[np.void]


@RECOMMENDERS.register("sgd")
class Sgd(Factorisation):
    """A mean, biases and factors, learned by stochastic gradient descent. It predicts ratings.

    A user or item without known ratings falls back to the mean and the other's bias.
    """

    needs = ("ratings",)

    factors: int = Field(16, ge=1, le=MOST_FACTORS, description="Length of each vector")
    epochs: int = Field(20, ge=1, le=1000, description="Passes over the ratings")
    learning_rate: float = Field(0.005, gt=0, le=0.1, description="On the scale of 1 to 5")
    regularization: float = Field(0.02, ge=0, le=5, description="λ, on biases and factors")

    def offers(self) -> set[Need]:
        return super().offers() | {"predictions"}

    def resources(self, sizes: Sizes) -> Resources:
        seconds = 3e-10 * self.epochs * sizes.known * (self.factors + 8)
        return super().resources(sizes) + Resources(0, seconds)

    def prior(self, factors: Factors, known: Ratings) -> Float32Array:
        """No taste and no bias, which is where the penalty pulls every user."""
        return np.append(np.zeros(self.factors, np.float32), np.array([known.mean, 1], np.float32))

    def user_loss(self, factors: Factors, known: Ratings) -> UserLoss:
        errors = factors.scores_of(known) - known.values
        return UserLoss.of_predictions(known, factors.users, factors.items, errors)

    def factorise(self, known: Ratings, seed: int) -> Factors:
        users, items = self.initial(known, seed, spread=0.1)
        user_bias, item_bias = (np.zeros(len(rows), np.float32) for rows in (users, items))
        mean = known.mean
        visits = _shuffled(known, seed)
        visits["value"] -= mean
        rate = np.float32(self.learning_rate)
        decay = np.float32(1 - self.learning_rate * self.regularization)
        for _ in range(self.epochs):
            checkpoint()
            _epoch(visits, users, items, user_bias, item_bias, rate, decay, width_of(users))
        if not (np.isfinite(users).all() and np.isfinite(items).all()):
            raise Refusal("`sgd` diverged; lower its `learning_rate`", field="recommender")
        # Two more factors carry the mean and the biases.
        return Factors(
            np.column_stack([users[:, : self.factors], user_bias + mean, np.ones_like(user_bias)]),
            np.column_stack([items[:, : self.factors], np.ones_like(item_bias), item_bias]),
        )


def _shuffled(known: Ratings, seed: int) -> _Visits:
    """Deal the ratings into piles by user and item, so that the order is the same in every arm."""
    rng = stream(seed, "visits")
    shifts, item_piles = (rng.integers(_PILES, size=n) for n in (known.n_users, known.n_items))
    piles = np.repeat(shifts.astype(np.uint16), known.sizes)
    free = np.zeros(_PILES, np.int64)
    _assign(known.items, item_piles, piles, free)
    visits = np.empty(len(known), _VISIT)
    _deal(known.profiles, known.values, piles, starts_of(free), visits)
    return visits


@kernel
def _assign(
    items: IndexArray, item_piles: Int64Array, piles: NDArray[np.uint16], sizes: Int64Array
) -> None:
    for at in range(len(items)):
        piles[at] ^= item_piles[np.uint32(items[at])]
        sizes[piles[at]] += 1


@kernel
def _deal(
    profiles: Ragged,
    values: Float32Array,
    piles: NDArray[np.uint16],
    free: Int64Array,
    visits: _Visits,
) -> None:
    for user in range(len(profiles.starts) - 1):
        for at in range(profiles.starts[user], profiles.starts[user + 1]):
            visit = visits[free[piles[at]]]
            visit["user"], visit["item"], visit["value"] = user, profiles.members[at], values[at]
            free[piles[at]] += 1


@kernel
def _epoch(
    visits: _Visits,
    users: Float32Array,
    items: Float32Array,
    user_bias: Float32Array,
    item_bias: Float32Array,
    rate: np.float32,
    decay: np.float32,
    width: Width,
) -> None:
    decays = fill(decay, width)
    fetches_ahead = users.size + items.size > _CACHED_NUMBERS
    for n in range(len(visits)):
        if fetches_ahead:
            coming = visits[min(n + _AHEAD, len(visits) - 1)]
            prefetch(users, coming["user"], width)
            prefetch(items, coming["item"], width)
        u, i = visits[n]["user"], visits[n]["item"]
        p, q = load(users, u, width), load(items, i, width)
        of_user, of_item = user_bias[u], item_bias[i]
        step = rate * (visits[n]["value"] - of_user - of_item - dot(p, q))
        user_bias[u] = decay * of_user + step
        item_bias[i] = decay * of_item + step
        store(users, u, axpy(step, q, multiply(decays, p)))
        store(items, i, axpy(step, p, multiply(decays, q)))
