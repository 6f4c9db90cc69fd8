"""Models whose score is the product of a user's and an item's factors."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from pydantic import Field

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.kernels import kernel
from elicitlab.kernels.ranking import Ranking, Shortlist
from elicitlab.kernels.rows import as_rows
from elicitlab.models.base import Model, Stored
from elicitlab.models.cold_start import ColdStarted, Personalised
from elicitlab.models.least_squares import UserLoss
from elicitlab.models.targets import FactorTargets, Targets
from elicitlab.questions import ResponseLog
from elicitlab.resources import Resources, Sizes
from elicitlab.seeds import stream

MOST_FACTORS = 512
_FIRST_SHORTLIST = 1024
_ROUNDING = 1.001


@dataclass(frozen=True, eq=False)
class Factors(Model):
    users: Float32Array
    items: Float32Array
    loss: Callable[[], UserLoss] | None = None
    """What folding in minimises."""

    def scores(self, users: IndexArray) -> Float32Array:
        return self.users[users] @ self._item_columns

    def scores_of(self, ratings: Ratings) -> Float32Array:
        out = np.zeros(len(ratings), np.float32)
        _products(self.users, self.items, ratings.users, ratings.items, out)
        return out

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        return ranking.top(self.scores, users, self._shortlists())

    def _shortlists(self) -> list[Shortlist]:
        """The items with the longest vectors. No score exceeds the product of the two lengths.

        That bound is tighter on axes along which the users' factors have the same spread.
        """
        if len(self.items) < 4 * _FIRST_SHORTLIST:
            return []
        users, items = self.users.astype(np.float64), self.items.astype(np.float64)
        variances, axes = np.linalg.eigh(users.T @ users)
        spreads = np.sqrt(np.maximum(variances, 0) + 1e-6 * variances[-1] + 1e-30)
        reach = _ROUNDING * np.linalg.norm(users @ (axes / spreads), axis=1)
        lengths = np.linalg.norm(items @ (axes * spreads), axis=1)
        order = np.argsort(-lengths, kind="stable").astype(np.int32)

        def shortlist(size: int) -> Shortlist:
            part = Factors(self.users, self.items[order[:size]])
            ceilings = (reach * lengths[order[size]]).astype(np.float32)
            return Shortlist(order[:size], part.scores, ceilings.__getitem__)

        doublings = (len(order) // _FIRST_SHORTLIST).bit_length() - 1
        return [shortlist(_FIRST_SHORTLIST << n) for n in range(doublings)]

    def fold_in(self, log: ResponseLog) -> Model:
        return replace(self, users=self._loss.refit(self.users, log)) if log.parts else self

    def stored(self) -> Stored:
        return [self.users, self.items]

    @cached_property
    def _loss(self) -> UserLoss:
        assert self.loss is not None
        return self.loss()

    @cached_property
    def _item_columns(self) -> Float32Array:
        return np.ascontiguousarray(self.items.T)


class FactorRecommender(Personalised):
    @abstractmethod
    def factorise(self, known: Ratings, seed: int) -> Factors:
        """A user with no known rating gets the vector from which a plain fold-in starts."""

    @abstractmethod
    def user_loss(self, factors: Factors, known: Ratings) -> UserLoss: ...

    def prior(self, factors: Factors, known: Ratings) -> Float32Array:
        """The factors of a user of whom nothing is known: by default, the mean user's."""
        trained = factors.users[known.sizes > 0]
        return np.asarray(trained.sum(axis=0, dtype=np.float64) / max(len(trained), 1), np.float32)

    def train(self, training: TrainingData) -> Model:
        return self._with_loss(self.factorise(training.known, training.seed), training.known)

    def restore(self, training: TrainingData, stored: Stored) -> Model:
        users, items = stored
        return ColdStarted(self, training, self._with_loss(Factors(users, items), training.known))

    def targets(self, model: Model, training: TrainingData) -> Targets:
        assert isinstance(model, Factors)
        return FactorTargets(
            self.prior(model, training.known), model.users.__getitem__, model.items
        )

    def _with_loss(self, factors: Factors, known: Ratings) -> Factors:
        return replace(factors, loss=lambda: self.user_loss(factors, known))


class Factorisation(FactorRecommender):
    factors: int = Field(20, ge=1, le=MOST_FACTORS, description="Length of each vector")

    def initial(
        self, known: Ratings, seed: int, spread: float
    ) -> tuple[Float32Array, Float32Array]:
        """User and item rows, the same in every arm, and zero where nothing is known."""
        values = _normal(seed, known.n_users + known.n_items, self.factors) * np.float32(spread)
        values[np.concatenate([known.sizes, known.popularity]) == 0] = 0
        return as_rows(values[: known.n_users]), as_rows(values[known.n_users :])

    def resources(self, sizes: Sizes) -> Resources:
        # The factors are also in the baseline's trace, packed and unpacked.
        return Resources(32 * (self.factors + 8) * (sizes.users + sizes.items) + 30 * sizes.known)

    def ranking_seconds(self, sizes: Sizes) -> float:
        return super().ranking_seconds(sizes) + 3e-11 * self.factors * sizes.items

    def n_targets(self, sizes: Sizes) -> int:
        return self.factors

    def exported_numbers(self, sizes: Sizes, features: int) -> int:
        return super().exported_numbers(sizes, features) + 2 * self.factors * sizes.items


@lru_cache(maxsize=2)
def _normal(seed: int, rows: int, columns: int) -> Float32Array:
    return stream(seed, "initial").standard_normal((rows, columns), np.float32)


@kernel
def _products(
    left: Float32Array, right: Float32Array, users: IndexArray, items: IndexArray, out: Float32Array
) -> None:
    for n in range(len(out)):
        total = np.float32(0)
        for factor in range(left.shape[1]):
            total += left[users[n], factor] * right[items[n], factor]
        out[n] = total
