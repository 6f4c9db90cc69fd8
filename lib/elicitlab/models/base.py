"""A recommender is a way to train; a model is what it trained."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from elicitlab.arrays import Float32Array, IndexArray, indices_of
from elicitlab.components import Component, Name, Need, Registry
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ranking import Ranking, blocks
from elicitlab.questions import ResponseLog
from elicitlab.resources import Resources, Sizes

Stored: TypeAlias = list[NDArray[Any]]
"""A trained model as a few arrays."""


class Model(ABC):
    @abstractmethod
    def scores(self, users: IndexArray) -> Float32Array:
        """Users × all items, in a new array. It scores users without known ratings too.

        Predicted ratings are on 1 to 5.
        """

    def scores_of(self, ratings: Ratings) -> Float32Array:
        """The score of each rating's user for its item."""
        raters = indices_of(ratings.sizes > 0)
        out = np.empty(len(ratings), np.float32)
        for block in blocks(len(raters), ratings.n_items):
            users = raters[block]
            span = slice(ratings.starts[users[0]], ratings.starts[users[-1] + 1])
            rows = np.repeat(np.arange(len(users)), ratings.sizes[users])
            out[span] = self.scores(users)[rows, ratings.items[span]]
        return out

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        """The lists that follow from `scores`. A model may know a quicker way to the same lists."""
        return ranking.top(self.scores, users)

    def fold_in(self, log: ResponseLog) -> "Model":
        """A model in which only the users who responded have changed. Nothing is retrained.

        It is called on the model that `fit` gave, with all responses that `fit` did not see, and
        only if the recommender offers `fold_in`.
        """
        raise NotImplementedError

    def stored(self) -> Stored | None:
        """What `Recommender.restore` needs, if that is smaller and quicker than training again."""
        return None


class Recommender(Component):
    name: Name | None = Field(None, description="Its name in the results; by default its type")

    @property
    def label(self) -> str:
        return self.name or self.kind

    @abstractmethod
    def fit(self, training: TrainingData) -> Model:
        """Train afresh. The same training data must give the same model, to the last bit."""

    def restore(self, training: TrainingData, stored: Stored) -> Model:
        """The model that `fit` gave for this training data."""
        return self.fit(training)

    def offers(self) -> set[Need]:
        """What metrics, strategies and protocols can ask of the model."""
        return {"scores"}

    def ranking_seconds(self, sizes: Sizes) -> float:
        """To make one user's lists."""
        return 1e-9 * sizes.items + (1e-7 + 4e-9 * sizes.cutoff) * sizes.cutoff

    def regression_resources(
        self, sizes: Sizes, features: int, distinct: int, paths: int
    ) -> Resources:
        """Of folding in the interviews of new users; see `Regression.resources`."""
        return Resources()

    def exported_numbers(self, sizes: Sizes, features: int) -> int:
        """How many an export holds of a regression on so many features."""
        return 0


RECOMMENDERS = Registry[Recommender]("recommender")
AnyRecommender = Annotated[Recommender, RECOMMENDERS]
