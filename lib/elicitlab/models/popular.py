"""The list that is the same for everybody."""

from dataclasses import dataclass

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray, Int64Array
from elicitlab.components import Need
from elicitlab.data.training import TrainingData
from elicitlab.models.base import RECOMMENDERS, Model, Recommender
from elicitlab.questions import ResponseLog


@RECOMMENDERS.register("popular")
class Popular(Recommender):
    """The items with the most known ratings, for every user alike. It learns nobody's taste."""

    def fit(self, training: TrainingData) -> Model:
        return _Counts(training.known.popularity)

    def offers(self) -> set[Need]:
        return {"scores", "fold_in"}


@dataclass(frozen=True, eq=False)
class _Counts(Model):
    counts: Int64Array

    def scores(self, users: IndexArray) -> Float32Array:
        return np.tile(self.counts.astype(np.float32), (len(users), 1))

    def fold_in(self, log: ResponseLog) -> Model:
        return self
