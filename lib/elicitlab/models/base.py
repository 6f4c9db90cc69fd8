"""A recommender is a way to train; a model is what it trained."""

from abc import ABC, abstractmethod
from typing import Annotated

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.components import Component, Need, Registry
from elicitlab.data.knowledge import Knowledge
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ranking import blocks


class Model(ABC):
    @abstractmethod
    def scores(self, users: IndexArray) -> Float32Array:
        """These users' scores for all items, in a new array. Predicted ratings are on 1 to 5."""

    def scores_of(self, ratings: Ratings) -> Float32Array:
        """The score of each rating's user for its item."""
        raters = np.flatnonzero(ratings.sizes).astype(np.int32)
        out = np.empty(len(ratings), np.float32)
        for block in blocks(len(raters), ratings.n_items):
            users = raters[block]
            span = slice(ratings.starts[users[0]], ratings.starts[users[-1] + 1])
            rows = np.repeat(np.arange(len(users)), ratings.sizes[users])
            out[span] = self.scores(users)[rows, ratings.items[span]]
        return out


class Recommender(Component):
    @abstractmethod
    def fit(self, knowledge: Knowledge) -> Model:
        """Train afresh. The same knowledge must give the same model, to the last bit."""

    def offers(self) -> set[Need]:
        """What metrics and strategies can ask of the model."""
        return {"scores"}

    def memory(self, users: int, items: int) -> int:
        """About how many bytes a fit takes, beyond the ratings."""
        return 0


RECOMMENDERS = Registry[Recommender]("recommender")
AnyRecommender = Annotated[Recommender, RECOMMENDERS]
