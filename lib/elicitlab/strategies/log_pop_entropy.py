import numpy as np

from elicitlab.arrays import Float64Array
from elicitlab.strategies.base import STRATEGIES, Scorer
from elicitlab.strategies.entropy import entropies
from elicitlab.strategies.view import View


@STRATEGIES.register("log_pop_entropy")
class LogPopEntropy(Scorer):
    """Items both known and disputed: log(popularity) × the entropy of their ratings."""

    needs = ("ratings",)

    def score(self, view: View) -> Float64Array:
        scores: Float64Array = np.log(np.maximum(view.known.popularity, 1)) * entropies(view.known)
        return scores
