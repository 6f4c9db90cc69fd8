import numpy as np
from pydantic import Field
from scipy.special import entr

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View


@STRATEGIES.register("entropy0")
class Entropy0(Scorer):
    """The entropy of an item's ratings, with "not rated" as one more value of a lower weight.

    Shares are of the users who have a known rating. After Rashid, Karypis and Riedl (2008).
    """

    needs = ("ratings",)

    unrated_weight: float = Field(0.5, ge=0, le=1, description="Each rating value weighs 1")

    def score(self, view: View) -> Float64Array:
        known, users = view.known, max(int(np.count_nonzero(view.known.sizes)), 1)
        scores: Float64Array = entr(known.histograms / users).sum(axis=1)
        scores += self.unrated_weight * entr(1 - known.popularity / users)
        return scores
