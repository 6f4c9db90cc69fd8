import numpy as np

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("popularity")
class Popularity(Scorer):
    """The items with the most known ratings, or for `tags` the tags on the most of them."""

    serves = "any"

    def score(self, view: View) -> Float64Array:
        return view.popularity.astype(np.float64)
