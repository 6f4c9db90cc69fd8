"""Ways to make any protocol's simulated users and test set less flattering."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from elicitlab.arrays import BoolArray, Int64Array
from elicitlab.components import Capabilities, Component
from elicitlab.data.ratings import Ratings
from elicitlab.protocols.scenario import NEVER, Scenario
from elicitlab.seeds import stream


class Realism(Component):
    """Each option only takes ratings out of the hidden or the test set."""

    answer_probability: float = Field(
        1, gt=0, le=1, description="The chance that a user who could answer a question does"
    )
    balance_hidden: bool = Field(
        False, description="Thin out the hidden ratings until each of the five stars is as common"
    )
    debias_test: Literal["item", "user_item"] | None = Field(
        None,
        description="Resample the test set against popularity bias, with the weights 1/n(item) or "
        "1/(n(user) × n(item)), where n counts ratings",
    )
    debias_exponent: float = Field(1, ge=0, le=4, description="Of n(item) in those weights")
    debias_fraction: float = Field(0.5, gt=0, le=1, description="Of the test set that is drawn")

    def check(self, capabilities: Capabilities) -> None:
        if self.balance_hidden:
            capabilities.require("`balance_hidden`", "ratings")

    def realistic(self, scenario: Scenario, seed: int) -> Scenario:
        ratings, tested = scenario.population.ratings, scenario.tested
        if self.debias_test:
            tested = tested.copy()
            tested[self._undrawn(ratings, np.flatnonzero(tested != NEVER), seed)] = NEVER
        return replace(
            scenario, hidden=self.answerable(ratings, scenario.hidden, seed), tested=tested
        )

    def answerable(self, ratings: Ratings, hidden: BoolArray, seed: int) -> BoolArray:
        """What these options leave of some hidden ratings."""
        hidden = hidden.copy()
        if self.balance_hidden:
            places = stream(seed, "balance").permutation(np.flatnonzero(hidden))
            stars = np.rint(ratings.values[places])
            values, counts = np.unique(stars, return_counts=True)
            for value in values:
                hidden[places[stars == value][counts.min() :]] = False
        if self.answer_probability < 1:
            hidden &= stream(seed, "skipping").random(len(hidden)) < self.answer_probability
        return hidden

    def hide(self, ratings: Ratings, seed: int) -> BoolArray:
        """Which of the training users' known ratings they could give, if they were new users."""
        return self.answerable(ratings, np.ones(len(ratings), np.bool_), seed)

    def _undrawn(self, ratings: Ratings, places: Int64Array, seed: int) -> Int64Array:
        """A weighted draw without replacement: sort by an exponential number over the weight."""
        times = stream(seed, "debias").exponential(size=len(places))
        times *= ratings.popularity[ratings.items[places]] ** float(self.debias_exponent)
        if self.debias_test == "user_item":
            times *= ratings.sizes[ratings.users[places]]
        return places[np.argsort(times)[round(self.debias_fraction * len(places)) :]]
