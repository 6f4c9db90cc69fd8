import numpy as np
from scipy.special import entr

from elicitlab.arrays import Float64Array
from elicitlab.data.ratings import Ratings
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


def entropies(known: Ratings) -> Float64Array:
    """Of each item's ratings, in nats."""
    shares = known.histograms / np.maximum(known.popularity, 1)[:, None]
    sums: Float64Array = entr(shares).sum(axis=1)
    return sums


@STRATEGIES.register("entropy")
class Entropy(Scorer):
    """The items whose known ratings are spread most evenly over the scale, however few they are."""

    needs = ("ratings",)

    def score(self, view: View) -> Float64Array:
        return entropies(view.known)
