from dataclasses import replace

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ranking import Scores
from elicitlab.models import Model
from elicitlab.models.item_knn import ItemKnn, Neighbours
from elicitlab.questions import ResponseLog
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, ModelScorer
from elicitlab.strategies.view import View


@STRATEGIES.register("item_item")
class ItemItem(ModelScorer):
    """The items nearest to those that the user rated, liked or not, by `item_knn` on rated-or-not.

    When there are none, as for a new user until their first answer, it asks the popular items.
    """

    neighbours: Neighbours = 20

    def resources(self, sizes: Sizes) -> Resources:
        own = ItemKnn(neighbours=self.neighbours)
        model_seconds = sizes.asked * own.ranking_seconds(sizes)
        return own.resources(sizes) + super().resources(sizes.changed(model_seconds=model_seconds))

    def model(self, view: View, log: ResponseLog) -> Model:
        return view.training.once(_fit, self.neighbours).fold_in(log)

    def rank(self, view: View, model: Model) -> Scores:
        below_zero = (-1 / (1 + view.known.popularity)).astype(np.float32)

        def nearness(users: IndexArray) -> Float32Array:
            scores = model.scores(users)
            return np.where(scores > 0, scores, below_zero)

        return nearness


def _fit(training: TrainingData, neighbours: int) -> Model:
    model = ItemKnn(neighbours=neighbours).link(training.known.rated_or_not(), training.ties)
    return replace(model, to_inputs=lambda ratings: ratings.rated_or_not().to_sparse())
