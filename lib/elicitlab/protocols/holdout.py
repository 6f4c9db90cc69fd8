"""The protocol of Carraro and Bridge (2018), section 3."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator, model_validator

from elicitlab.arrays import BoolArray, Float64Array, Int64Array
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.errors import Refusal
from elicitlab.protocols.base import PROTOCOLS
from elicitlab.protocols.per_user import PerUserSplit, draw
from elicitlab.protocols.scenario import ALWAYS, Scenario, only
from elicitlab.seeds import stream

Fraction = Annotated[float, Field(ge=0, le=1)]


@PROTOCOLS.register("holdout")
class Holdout(PerUserSplit):
    """Splits each user's ratings at random, hides some of the active users', and asks for them."""

    active_fraction: float = Field(1 / 3, gt=0, le=1, description="The share of users to ask")
    known_fraction: tuple[Fraction, Fraction] | None = Field(
        (0.15, 0.85),
        description="The range from which each active user's known share of training ratings is "
        "drawn; the rest are hidden",
    )
    known_count: int | None = Field(
        None,
        ge=0,
        lt=2**31,
        description="In place of `known_fraction`: so many are known. For 0, see `signup` too",
    )
    rounds: int = Field(1, ge=1, le=1000, description="How often to ask and retrain")

    @model_validator(mode="before")
    @classmethod
    def _fraction_or_count(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("known_count") is None:
            if given.get("known_fraction", ()) is None:
                raise ValueError("give `known_fraction` or `known_count`")
            return given
        if given.get("known_fraction") is not None:
            raise ValueError("give `known_fraction` or `known_count`, not both")
        return {**given, "known_fraction": None}

    @field_validator("known_fraction", mode="before")
    @classmethod
    def _one_number_is_a_range(cls, given: Any) -> Any:
        return (given, given) if isinstance(given, int | float) else given

    @property
    def begins_empty(self) -> bool:
        return self.known_count == 0

    @property
    def serves_any_kind(self) -> bool:
        return self.rounds == 1

    def population(self, dataset: Dataset) -> Population:
        population = super().population(dataset)
        sizes = population.ratings.sizes
        if not self._can_hide(sizes).any():
            most = self.training_sizes(sizes).max()
            key, half = (
                ("known_fraction", 0.5) if self.known_fraction else ("known_count", most // 2)
            )
            raise Refusal(
                f"nothing would be hidden, so nothing could be elicited: no user has over {most} "
                f"training ratings, and `{key}` makes all of them known; set it to {half}",
                field=f"protocol.{key}",
            )
        return population

    def scenario(self, population: Population, seed: int, fold: int = 0) -> Scenario:
        users = population.ratings.n_users
        places = stream(seed, "active").permutation(users)
        return self._split(population, places < max(1, round(self.active_fraction * users)), seed)

    def validation(self, scenario: Scenario, seed: int) -> Scenario:
        known = scenario.population.where(scenario.arrives == 0)
        able, wanted = self._can_hide(known.ratings.sizes), scenario.active(1)
        # Others stand in for the active users who have too few known ratings to hide any.
        others = stream(seed, "stand-ins").permutation(np.flatnonzero(able & ~wanted))
        active = wanted & able
        active[others[: np.count_nonzero(wanted & ~able)]] = True
        if not active.any():
            raise Refusal(
                "tuning has no user with enough known ratings to hide some; "
                "lower `active_fraction`, or give fixed values in place of `tune`"
            )
        return replace(self._split(known, active, seed), listed_from=only(scenario.catalogue(0), 0))

    def _split(self, population: Population, active: BoolArray, seed: int) -> Scenario:
        ratings = population.ratings
        training = self.training_sizes(ratings.sizes)
        draws = stream(seed, "known").random(ratings.n_users)
        known = np.where(active, self._known_sizes(training, draws), training)

        is_known, is_training = draw(ratings, seed, known, training)
        scenario = Scenario(
            population,
            self.rounds,
            arrives=only(is_known, 0),
            hidden=is_training & ~is_known,
            tested=only(~is_training, ALWAYS),
            active_from=only(active, 1),
            listed_from=np.zeros(ratings.n_items, np.int16),
        )
        return self.realistic(scenario, seed)

    def _known_sizes(self, training: Int64Array, draws: Float64Array | float) -> Int64Array:
        if self.known_fraction is None:
            return np.minimum(training, self.known_count or 0)
        low, high = sorted(self.known_fraction)
        return np.rint((low + draws * (high - low)) * training).astype(np.int64)

    def _can_hide(self, sizes: Int64Array) -> BoolArray:
        training = self.training_sizes(sizes)
        return self._known_sizes(training, 0.0) < training
