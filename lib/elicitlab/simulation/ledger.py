"""Who was asked what, and what is known since when, in one arm. It plays the simulated users."""

import numpy as np

from elicitlab.arrays import BoolArray, Float32Array, IndexArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged
from elicitlab.protocols import Scenario


class Ledger:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.ratings = scenario.population.ratings
        self.known_since = scenario.arrives.copy()
        self.asked = Ragged.empty(self.ratings.n_users)
        self.respondents = np.zeros(self.ratings.n_users, np.bool_)
        self.elicited: list[Int64Array] = []
        """For each round from 1, the positions of its elicited ratings among all ratings."""

    @property
    def solicitees(self) -> BoolArray:
        return self.asked.sizes > 0

    def known(self, round: int) -> Ratings:
        """What is known at the end of a round."""
        return self.ratings.where(self.known_since <= round)

    def hear(self, users: IndexArray, lists: IndexArray) -> Float32Array:
        """A user answers a question about an item whose rating is hidden, and no other."""
        places = self._hidden_places(users, lists)
        return np.where(places >= 0, self.ratings.values[places], np.float32(np.nan))

    def enter(self, questions: Ragged) -> None:
        """Record the next round's questions, and make their answers known."""
        users = np.flatnonzero(questions.sizes).astype(np.int32)
        places = self._hidden_places(users, questions.to_lists(users, int(questions.sizes.max())))
        self.elicited.append(places[places >= 0])
        self.known_since[self.elicited[-1]] = len(self.elicited)
        self.asked = self.asked.joined(questions)
        self.respondents[users[(places >= 0).any(axis=1)]] = True

    def _hidden_places(self, users: IndexArray, lists: IndexArray) -> Int64Array:
        places = self.ratings.locate(users, lists)
        return np.where(self.scenario.hidden[places], places, -1)
