from typing import Literal

import numpy as np
from pydantic import Field

from elicitlab.arrays import IndexArray, mask_of
from elicitlab.components import Capabilities
from elicitlab.metrics.prediction import errors, ndcg_by_user
from elicitlab.questions import ResponseLog
from elicitlab.strategies.base import STRATEGIES, Strategy
from elicitlab.strategies.committee import USUAL_MEMBERS, Members
from elicitlab.strategies.view import View


@STRATEGIES.register("switching")
class Switching(Strategy):
    """Each round, tries its members on some of the users, and lets the best ask the rest.

    A member scores its share of answered questions times how wrong the current model is about the
    answers: their MAE, or 1 − their nDCG.
    """

    needs = ("ratings", "scores")

    members: Members = USUAL_MEMBERS
    explore: float = Field(0.4, gt=0, le=1, description="The share of users that members try on")
    target: Literal["mae", "ndcg"] | None = Field(
        None, description="The model's error; by default `mae` if it predicts ratings"
    )

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        if self.target == "mae":
            capabilities.require(
                "`switching` with `target: mae`, unlike `target: ndcg`,", "predictions"
            )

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
        answers = ResponseLog((view.responses,)).new_ratings(
            view.known, mask_of(users, view.known.n_users)
        )
        shown = int(view.shown(users).sum())
        if not (shown and len(answers)):
            return 0
        predicted = view.model.scores_of(answers)
        if self.target == "mae" or (self.target is None and view.predicts_ratings):
            wrong = np.abs(errors(answers, predicted))
        else:
            wrong = 1 - ndcg_by_user(answers, predicted, view.training.ties)[answers.sizes > 1]
        answered = len(answers) / shown
        return answered * float(wrong.mean()) if len(wrong) else 0
