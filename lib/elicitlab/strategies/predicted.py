"""Strategies that ask by the recommender's own scores."""

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import MIDDLE
from elicitlab.kernels.ranking import Scores
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("highest_predicted")
class HighestPredicted(Scorer):
    """The items that the recommender scores highest for the user."""

    needs = ("scores",)

    def score(self, view: View) -> Scores:
        return view.model.scores


@STRATEGIES.register("lowest_predicted")
class LowestPredicted(Scorer):
    """The items that the recommender scores lowest for the user."""

    needs = ("scores",)

    def score(self, view: View) -> Scores:
        return lambda users: -view.model.scores(users)


@STRATEGIES.register("highest_lowest_predicted")
class HighestLowestPredicted(Scorer):
    """The items whose predicted rating is furthest from the middle of the scale.

    With a recommender that only ranks, furthest from the middle of the user's range of scores.
    """

    needs = ("scores",)

    def score(self, view: View) -> Scores:
        def distances(users: IndexArray) -> Float32Array:
            scores = view.model.scores(users)
            if view.predicts_ratings:
                scores -= MIDDLE
            else:
                listed = scores[:, view.knowledge.catalogue]
                scores -= (
                    listed.max(axis=1, keepdims=True) + listed.min(axis=1, keepdims=True)
                ) / 2
            return np.abs(scores, out=scores)

        return distances
