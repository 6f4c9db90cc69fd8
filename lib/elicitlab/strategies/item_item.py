import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.kernels.ranking import Scores
from elicitlab.models.item_knn import ItemKnn, Neighbours
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("item_item")
class ItemItem(Scorer):
    """The items nearest to those that the user rated, liked or not, by `item_knn` on rated-or-not.

    When those run out, as they do at once for a new user, it asks the popular items.
    """

    neighbours: Neighbours = 20

    def score(self, view: View) -> Scores:
        known = view.known.rated_or_not()
        model = ItemKnn(neighbours=self.neighbours).link(known, view.knowledge.ties)
        below_zero = (-1 / (1 + known.popularity)).astype(np.float32)

        def nearness(users: IndexArray) -> Float32Array:
            scores = model.scores(users)
            return np.where(scores > 0, scores, below_zero)

        return nearness
