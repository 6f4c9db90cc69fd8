"""Strategies that ask by the recommender's own scores."""

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import MIDDLE
from elicitlab.kernels.ranking import Scores
from elicitlab.models import Model
from elicitlab.strategies.base import STRATEGIES, ModelScorer
from elicitlab.strategies.view import View


@STRATEGIES.register("highest_predicted")
class HighestPredicted(ModelScorer):
    """The items that the recommender scores highest for the user."""

    needs = ("scores",)


@STRATEGIES.register("lowest_predicted")
class LowestPredicted(ModelScorer):
    """The items that the recommender scores lowest for the user."""

    needs = ("scores",)

    def rank(self, view: View, model: Model) -> Scores:
        return lambda users: -model.scores(users)


@STRATEGIES.register("highest_lowest_predicted")
class HighestLowestPredicted(ModelScorer):
    """The items whose predicted rating is furthest from the middle of the scale.

    With a recommender that only ranks, furthest from the middle of the user's range of scores.
    """

    needs = ("scores",)

    def rank(self, view: View, model: Model) -> Scores:
        def distances(users: IndexArray) -> Float32Array:
            scores = model.scores(users)
            if view.predicts_ratings:
                scores -= MIDDLE
            else:
                listed = scores[:, view.training.catalogue]
                scores -= (listed.max(axis=1) + listed.min(axis=1))[:, None] / 2
            return np.abs(scores, out=scores)

        return distances
