import numpy as np

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("variance")
class Variance(Scorer):
    """The items whose known ratings have the highest variance, however few they are."""

    needs = ("ratings",)

    def score(self, view: View) -> Float64Array:
        known, counts = view.known, np.maximum(view.known.popularity, 1)
        means = known.sum_by_item(known.values) / counts
        return known.sum_by_item((known.values - means[known.items]) ** 2) / counts
