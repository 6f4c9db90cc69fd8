import numpy as np

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.entropy import entropies
from elicitlab.strategies.view import View


@STRATEGIES.register("helf")
class Helf(Scorer):
    """The harmonic mean of an item's entropy and the logarithm of its popularity.

    Each is first divided by the most that it could be: the logarithm of the number of rating values
    in use, and of the users who have a known rating. After Rashid, Karypis and Riedl (2008).
    """

    needs = ("ratings",)

    def score(self, view: View) -> Float64Array:
        known = view.known
        values = int(np.count_nonzero(known.histograms.any(axis=0)))
        users = int(np.count_nonzero(known.sizes))
        spread = entropies(known) / np.log(max(values, 2))
        frequency = np.log(np.maximum(known.popularity, 1)) / np.log(max(users, 2))
        means: Float64Array = (
            2 * spread * frequency / np.where(frequency > 0, spread + frequency, 1)
        )
        return means
