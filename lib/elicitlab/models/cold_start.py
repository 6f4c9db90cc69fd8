"""How a recommender serves users who have no known rating."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from elicitlab.arrays import BoolArray, Float32Array, IndexArray
from elicitlab.components import AttributeNames, Capabilities, Need
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.kernels.ranking import Ranking, blocks
from elicitlab.models.base import Model, Recommender, Stored
from elicitlab.models.regression import Regression
from elicitlab.models.targets import ItemTargets, Targets
from elicitlab.questions import ResponseLog
from elicitlab.questions.panel import Panel
from elicitlab.resources import Resources, Sizes

MODELLED_ITEMS = 1024


class Personalised(Recommender):
    """It trains a model of the users who have ratings, and adds a cold start for the others."""

    cold_start: Literal["prior", "popular"] = Field(
        "prior",
        description="For a user with no known rating. `prior` starts from the average user, and "
        "regresses on the responses. `popular` gives the most rated items until the first answer, "
        "and then the model's own fold-in",
    )
    ridge: float | None = Field(
        None,
        ge=0.1,
        le=1e9,
        description="Of that regression, in users; by default it is chosen on the training users",
    )
    dont_know: Literal["use", "ignore"] = Field(
        "use", description="Whether that regression learns from an item's being unknown"
    )
    attributes: AttributeNames = Field(
        (), description="Columns of the users file that it knows before any question"
    )

    @abstractmethod
    def train(self, training: TrainingData) -> Model:
        """It must be able to `fold_in` ratings."""

    def targets(self, model: Model, training: TrainingData) -> Targets:
        """What to regress on the responses: by default, the scores of the most liked items."""
        items = training.most_liked[:MODELLED_ITEMS]
        users = training.once(Panel.of).users
        parts = [model.scores(users[b])[:, items] for b in blocks(len(users), len(training.ties))]
        scores = np.vstack(parts)
        return ItemTargets(scores.mean(axis=0), lambda _: scores, training.most_liked)

    def fit(self, training: TrainingData) -> Model:
        return ColdStarted(self, training, self.train(training))

    def n_targets(self, sizes: Sizes) -> int:
        return min(sizes.items, MODELLED_ITEMS)

    def regression_resources(
        self, sizes: Sizes, features: int, distinct: int, paths: int
    ) -> Resources:
        if self.cold_start != "prior":
            return Resources()
        return Regression.resources(sizes, self.n_targets(sizes), features, distinct, paths)

    def exported_numbers(self, sizes: Sizes, features: int) -> int:
        return features * (features // 8 + self.n_targets(sizes))

    def offers(self) -> set[Need]:
        return (
            {"scores", "fold_in", "regression"}
            if self.cold_start == "prior"
            else {"scores", "fold_in"}
        )

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        if self.attributes and self.cold_start != "prior":
            raise Refusal("`attributes` are used only with `cold_start: prior`")
        capabilities.require_attributes(self.attributes)


@dataclass(frozen=True, eq=False)
class Spliced(Model):
    """One model for most users, and another for those in `others`."""

    model: Model
    other_model: Model
    others: BoolArray

    def scores(self, users: IndexArray) -> Float32Array:
        other = self.others[users]
        if not other.any():
            return self.model.scores(users)
        if other.all():
            return self.other_model.scores(users)
        scores = self.model.scores(users)
        scores[other] = self.other_model.scores(users[other])
        return scores

    def scores_of(self, ratings: Ratings) -> Float32Array:
        scores, other = np.empty(len(ratings), np.float32), self.others.repeat(ratings.sizes)
        for model, own in (self.model, ~other), (self.other_model, other):
            if own.any():
                scores[own] = model.scores_of(ratings.where(own))
        return scores

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        other = self.others[users]
        if not other.any():
            return self.model.top(users, ranking)
        if other.all():
            return self.other_model.top(users, ranking)
        lists = np.empty((len(ranking.excluded), len(users), ranking.length), np.int32)
        for model, own in (self.model, ~other), (self.other_model, other):
            lists[:, own] = model.top(users[own], ranking)
        return lists


@dataclass(frozen=True, eq=False)
class ColdStarted(Model):
    """The `trained` model for users with known ratings, and the cold start for all others."""

    recommender: Personalised
    training: TrainingData
    trained: Model

    @cached_property
    def regression(self) -> Regression:
        options = self.recommender
        targets = options.targets(self.trained, self.training)
        ignores = options.dont_know == "ignore"
        return Regression(self.training, targets, options.ridge, ignores, options.attributes)

    def fold_in(self, log: ResponseLog) -> Model:
        known = self.training.known
        cold = known.sizes == 0
        if self.recommender.cold_start == "popular":
            warm = self.trained.fold_in(log)
            still_cold = cold & (log.new_ratings(known).sizes == 0)
            return Spliced(warm, _MostRated(known, warm), still_cold)
        asked_warm = any((~cold[part.users]).any() for part in log)
        warm = self.trained.fold_in(log) if asked_warm else self.trained
        return Spliced(warm, self.regression.fold_in(log), cold) if cold.any() else warm

    def scores(self, users: IndexArray) -> Float32Array:
        return self._unasked.scores(users)

    def scores_of(self, ratings: Ratings) -> Float32Array:
        return self._unasked.scores_of(ratings)

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        return self._unasked.top(users, ranking)

    def stored(self) -> Stored | None:
        return self.trained.stored()

    @cached_property
    def _unasked(self) -> Model:
        return self.fold_in(ResponseLog())


@dataclass(frozen=True, eq=False)
class _MostRated(Model):
    """It only ranks. Ratings are still predicted by `model`."""

    known: Ratings
    model: Model

    def scores(self, users: IndexArray) -> Float32Array:
        return np.tile(self.known.popularity.astype(np.float32), (len(users), 1))

    def scores_of(self, ratings: Ratings) -> Float32Array:
        return self.model.scores_of(ratings)
