from typing import Literal

import numpy as np
from pydantic import Field

from elicitlab.arrays import IndexArray
from elicitlab.components import Means
from elicitlab.metrics.prediction import errors, ndcg_by_user
from elicitlab.strategies.base import STRATEGIES, Strategy
from elicitlab.strategies.committee import USUAL_MEMBERS, Members
from elicitlab.strategies.view import View


@STRATEGIES.register("switching")
class Switching(Strategy):
    """Each round, tries its members on some of the users, and lets the best ask the rest.

    A member scores its share of answered questions times how wrong the current model is about the
    answers: their MAE, or 1 − their nDCG.
    """

    members: Members = USUAL_MEMBERS
    explore: float = Field(0.4, gt=0, le=1, description="The share of users that members try on")
    target: Literal["mae", "ndcg"] = Field("mae", description="How the model's error is measured")

    def check(self, means: Means) -> None:
        means.require("`switching`", "ratings", "scores")
        if self.target == "mae":
            means.require("`switching` with `target: mae`, unlike `target: ndcg`,", "predictions")

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        rng = view.stream("switching")
        users, each = rng.permutation(users), round(self.explore * len(users)) // len(self.members)
        merits = []
        for n, member in enumerate(self.members):
            explorers = users[n * each : (n + 1) * each]
            member.interview(view, explorers, count)
            merits.append(self._merit(view, explorers))
        winner = self.members[max(rng.permutation(len(merits)), key=merits.__getitem__)]
        view.winners.append(winner.label)
        winner.interview(view, users[each * len(self.members) :], count)

    def _merit(self, view: View, users: IndexArray) -> float:
        answers = view.answers(users)
        if not len(answers):
            return 0
        predicted = view.model.scores_of(answers)
        if self.target == "mae":
            wrong = np.abs(errors(answers, predicted))
        else:
            wrong = 1 - ndcg_by_user(answers, predicted, view.knowledge.ties)[answers.sizes > 1]
        answered = len(answers) / int(view.questions.sizes[users].sum())
        return answered * float(wrong.mean()) if len(wrong) else 0
