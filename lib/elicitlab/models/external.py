"""A team's own recommender, trained in the team's process."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.components import Call, Name, Need
from elicitlab.data.knowledge import Knowledge
from elicitlab.data.ratings import LOWEST
from elicitlab.kernels.ragged import Ragged
from elicitlab.models.base import RECOMMENDERS, Model, Recommender
from elicitlab.models.factors import Factors


@RECOMMENDERS.register("external")
class ExternalRecommender(Recommender):
    """Your own recommender. Each time that it must be trained, the experiment opens a turn."""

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
            return set()
        return {"scores", "predictions"} if self.predicts_ratings else {"scores"}

    def fit(self, knowledge: Knowledge) -> Model:
        if self.answers == "lists":
            return RankedLists(knowledge.team.lists(self.name), knowledge.known.n_items)
        users, items = knowledge.team.factors(self.name)
        for rows in (users, items):  # one without ratings predicts the average, or scores 0
            missing = np.isnan(rows[:, 0])
            rows[missing] = rows[~missing].mean(axis=0) if self.predicts_ratings else 0
        if self.predicts_ratings:  # one more factor shifts the products to 1 to 5
            scale = knowledge.scale
            shift = LOWEST - scale.low / scale.per_star
            users = np.pad(users / scale.per_star, [(0, 0), (0, 1)], constant_values=shift)
            items = np.pad(items, [(0, 0), (0, 1)], constant_values=1)
        return Factors(users, items)


@dataclass(frozen=True, eq=False)
class RankedLists(Model):
    lists: Ragged
    n_items: int

    def scores(self, users: IndexArray) -> Float32Array:
        scores = np.full((len(users), self.n_items), -np.inf, np.float32)
        for row, user in zip(scores, users, strict=True):
            listed = self.lists.members[self.lists.starts[user] : self.lists.starts[user + 1]]
            row[listed] = -np.arange(len(listed))
        return scores
