import numpy as np
from pydantic import Field
from scipy.linalg import orth

from elicitlab.arrays import Float64Array
from elicitlab.interrupts import checkpoint
from elicitlab.models.als import Als
from elicitlab.models.factors import MOST_FACTORS
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.view import View

_PICKED = 200
"""Past so many picks, the other items follow by what each would add alone."""
_RIDGE = 1e-6


@STRATEGIES.register("representative")
class Representative(Scorer):
    """The items that span the largest volume in the factor space of its own `als`.

    All users get the same items, in the order in which each adds most to those before it. After
    the maximal-volume seed sets of Fonarev and others (2016).
    """

    factors: int = Field(5, ge=1, le=MOST_FACTORS, description="Of its own model")

    def resources(self, sizes: Sizes) -> Resources:
        cells = sizes.items * self.factors
        return Als(factors=self.factors).resources(sizes) + Resources(32 * cells, 2e-7 * cells)

    def score(self, view: View) -> Float64Array:
        model = Als(factors=self.factors).factorise(view.known, view.training.seed)
        ties = view.training.ties
        # An orthonormal basis, so that the order does not hang on how the model scaled its factors.
        return by_volume(orth(model.items[np.argsort(ties)].astype(np.float64)))[ties]


def by_volume(points: Float64Array) -> Float64Array:
    """Scores that order the points by greedily raising det(ridge × I + the sum of their squares).

    The ridge lets one rule serve for fewer points than dimensions, and for more.
    """
    inverse = np.eye(points.shape[1]) / _RIDGE
    gains: Float64Array = np.square(points).sum(axis=1) / _RIDGE
    picked: list[int] = []
    while len(picked) < _PICKED and gains[best := int(gains.argmax())] > 0:
        checkpoint()
        direction = inverse @ points[best] / np.sqrt(1 + gains[best])
        inverse -= np.outer(direction, direction)
        gains -= np.square(points @ direction)
        gains[best] = 0
        picked.append(best)
    gains[picked] = gains.max() + np.arange(len(picked), 0, -1)
    return gains
