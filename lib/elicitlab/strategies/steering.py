"""Asks for the answers that are expected to turn a user's scores the right way."""

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array, Float64Array, IndexArray
from elicitlab.data.ratings import MIDDLE, Ratings
from elicitlab.kernels.ranking import Scores
from elicitlab.models.als import Als
from elicitlab.models.factors import MOST_FACTORS, Factors
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View

_OWN_SHARE = 0.9
"""Of the chance of an answer, what comes from the user's score rather than from popularity."""
_TINY = 1e-12


@STRATEGIES.register("steering")
class Steering(Scorer):
    """The chance of an answer × how far it would turn the user's scores to what most users like.

    A model that knows little of a user strays from the items that are widely liked. Its own `als`
    tells which answer would bring it back, and which the user is likely to give. Users who are
    alike get different questions, by chance: if all rated the same few items, a factorisation would
    take that for a taste.
    """

    factors: int = Field(20, ge=1, le=MOST_FACTORS, description="Of its own model")
    candidates: int = Field(
        400, ge=1, le=10_000, description="How many of the most rated items it weighs"
    )
    jitter: float = Field(
        0.3, ge=0, le=2, description="How much chance enters each user's order; 0 for none"
    )

    def resources(self, sizes: Sizes) -> Resources:
        scores = sizes.asked * (2 * sizes.items + 50 * min(self.candidates, sizes.items))
        own = Resources(30 * sizes.known + 32 * sizes.items * self.factors, 1e-9 * scores)
        return Als(factors=self.factors).resources(sizes) + own

    def variants(self, sizes: Sizes) -> int:
        return sizes.asked

    def score(self, view: View) -> Scores:
        known, als = view.known, Als(factors=self.factors)
        order = view.ranked(known.popularity)
        candidates = order[: min(self.candidates, np.count_nonzero(known.popularity))]
        model = als.factorise(known, view.training.seed)
        gains = expected_gains(als, model, known, candidates.astype(np.int32))
        others = (-2 - np.argsort(order)).astype(np.float32)  # by popularity, after all candidates
        rng = view.stream("steering")

        def scores(users: IndexArray) -> Float32Array:
            luck = np.exp(self.jitter * rng.gumbel(size=(len(users), len(candidates))))
            scored = np.tile(others, (len(users), 1))
            scored[:, candidates] = np.maximum(gains(users) * luck, -1)
            return scored

        return scores


def expected_gains(als: Als, model: Factors, known: Ratings, candidates: IndexArray) -> Scores:
    """For each user and candidate, the chance of an answer × the rise in one correlation.

    It is between the user's scores and how much the items are liked, each item weighing as its
    popularity. Scores are linear in the factors, so their moments are too, and none is computed.
    """
    items = model.items.astype(np.float64)
    target = np.ones_like(known.values) if known.implicit else known.values
    liking = target if known.implicit else np.maximum(2 ** (target - MIDDLE) - 1, 0)
    extra = als.alpha * known.values
    usual, pull, drag = (
        known.sum_by_item(terms)[candidates] / known.popularity[candidates]
        for terms in (target, (1 + extra) * target, extra)
    )
    share = known.popularity[candidates] / max(int(np.count_nonzero(known.sizes)), 1)

    weights = known.popularity / max(len(known), 1)
    table = np.column_stack([items, known.sum_by_item(liking)])
    table -= weights @ table
    moments = table.T * weights @ table
    spread, aim = moments[:-1, :-1], moments[-1, :-1] / np.sqrt(moments[-1, -1] + _TINY)

    # To first order, an answer moves the user's factors along the item's row of `moves`.
    gram = items.T @ items + als.regularization * np.eye(items.shape[1])
    moves = items[candidates] @ np.linalg.inv(gram)
    spread_moves = moves @ spread
    move_variance, move_aim = (spread_moves * moves).sum(axis=1), moves @ aim

    def gains(users: IndexArray) -> Float32Array:
        factors = model.users[users].astype(np.float64)
        scores = factors @ items[candidates].T
        step = pull - drag * scores
        variance, aimed = (factors @ spread * factors).sum(axis=1)[:, None], factors @ aim[:, None]
        moved = variance + step * (2 * factors @ spread_moves.T + step * move_variance)
        rise = _correlation(aimed + step * move_aim, moved) - _correlation(aimed, variance)
        chance = _OWN_SHARE * np.clip(scores / usual, 0, 1) + (1 - _OWN_SHARE) * share
        return np.asarray(chance * rise, np.float32)

    return gains


def _correlation(covariance: Float64Array, variance: Float64Array) -> Float64Array:
    return covariance / np.sqrt(np.maximum(variance, _TINY))
