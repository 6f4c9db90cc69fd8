"""A team's own recommender, trained in the team's process."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from elicitlab.arrays import Float32Array, IndexArray, indices_of
from elicitlab.components import Call, Name, Need
from elicitlab.data.ratings import LOWEST, Ratings
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged
from elicitlab.models.base import RECOMMENDERS, Model, Stored
from elicitlab.models.factors import FactorRecommender, Factors
from elicitlab.models.least_squares import UserLoss
from elicitlab.resources import Resources, Sizes

_CALIBRATION_USERS = 256


@RECOMMENDERS.register("external")
class ExternalRecommender(FactorRecommender):
    """Your own recommender. Each time that it must be trained, the experiment opens a turn.

    With factors, the service folds responses in and serves new users. With lists, your function
    does both.
    """

    external = True

    name: Name = Field("recommender", description="Tells the client which function answers")
    call: Call = None
    answers: Literal["factors", "lists"] = Field("factors", description="What the function returns")
    predicts_ratings: bool = Field(
        False, description="Whether a product of factors is a rating on the dataset's scale"
    )

    @model_validator(mode="after")
    def _only_factors_predict(self) -> Self:
        if self.predicts_ratings and self.answers == "lists":
            raise ValueError("lists hold no ratings; `predicts_ratings` needs `answers: factors`")
        return self

    def offers(self) -> set[Need]:
        if self.answers == "lists":
            return {"fold_in", "regression"}
        return super().offers() | ({"predictions"} if self.predicts_ratings else set())

    def resources(self, sizes: Sizes) -> Resources:
        """Of its turn's tables and the answer. The team's own time is not counted."""
        return Resources(80 * sizes.known + 2000 * (sizes.users + sizes.items), 2e-7 * sizes.known)

    def factorise(self, known: Ratings, seed: int) -> Factors:
        raise NotImplementedError(
            "the simulation opens a turn, and restores the model from its answer"
        )

    def restore(self, training: TrainingData, stored: Stored) -> Model:
        """From the team's lists, or from its factors, in which a row that it left out is NaN."""
        if self.answers == "lists":
            return RankedLists(Ragged(*stored), training.known.n_items)
        users, items = (rows.copy() for rows in stored)
        for rows in (users, items):  # one without ratings predicts the average, or scores 0
            missing = np.isnan(rows[:, 0])
            rows[missing] = rows[~missing].mean(axis=0) if self.predicts_ratings else 0
        if self.predicts_ratings:  # one more factor shifts the products to 1 to 5
            scale = training.scale
            shift = LOWEST - scale.low / scale.per_star
            users = np.pad(users / scale.per_star, [(0, 0), (0, 1)], constant_values=shift)
            items = np.pad(items, [(0, 0), (0, 1)], constant_values=1)
        return super().restore(training, [users, items])

    def user_loss(self, factors: Factors, known: Ratings) -> UserLoss:
        if self.predicts_ratings:
            errors = factors.scores_of(known) - known.values
            return UserLoss.of_predictions(known, factors.users, factors.items, errors)
        # The team's loss is unknown. Take that of `als`, scaled to give users like the team's.
        users = indices_of(known.sizes > 0)[:_CALIBRATION_USERS]
        some, penalty = known.of_users(users), 1e-4 * float(np.square(factors.items).sum()) + 1e-12
        unscaled = UserLoss.of_ranking(some.where(some.values < 0), factors.items, 1, penalty)
        ours = unscaled.moved(np.zeros_like(factors.users[users]), some)
        weighted = ours @ unscaled.shared  # so that the scores agree, whatever the factors' basis
        scale = float((weighted * factors.users[users]).sum() / max((weighted * ours).sum(), 1e-30))
        return UserLoss.of_ranking(known, factors.items, 1, penalty, scale)


@dataclass(frozen=True, eq=False)
class RankedLists(Model):
    lists: Ragged
    n_items: int

    def scores(self, users: IndexArray) -> Float32Array:
        scores = np.full((len(users), self.n_items), -np.inf, np.float32)
        for row, user in zip(scores, users, strict=True):
            listed = self.lists.row(user)
            row[listed] = -np.arange(len(listed))
        return scores
