import numpy as np

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("variance")
class Variance(Scorer):
    """The items whose known ratings have the highest variance, however few they are."""

    needs = ("ratings",)

    def score(self, view: View) -> Float64Array:
        raters, counts = view.known.by_item, np.maximum(view.known.popularity, 1)
        means = raters.sum_by_user(raters.values) / counts
        return raters.sum_by_user((raters.values - means[raters.users]) ** 2) / counts
