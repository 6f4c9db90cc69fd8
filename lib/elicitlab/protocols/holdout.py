"""The protocol of Carraro and Bridge (2018), section 3."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator, model_validator

from elicitlab.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population, profile_sizes
from elicitlab.errors import Refusal
from elicitlab.kernels import kernel
from elicitlab.protocols.base import FEWEST_USERS, PROTOCOLS, Protocol
from elicitlab.protocols.scenario import ALWAYS, Scenario, only
from elicitlab.seeds import stream

Fraction = Annotated[float, Field(ge=0, le=1)]


@PROTOCOLS.register("holdout")
class Holdout(Protocol):
    """Splits each user's ratings at random, hides some of the active users', and asks for them."""

    default_recommender = "als"
    first_metrics = ("precision", "recall", "ndcg", "ndcg_graded")
    lists_by_default = True

    min_ratings: int = Field(10, ge=2, lt=2**31, description="Users with fewer are left out")
    train_fraction: float = Field(
        0.8, gt=0, lt=1, description="Of each user's ratings; the rest are test ratings"
    )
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
        description="In place of `known_fraction`: so many are known. 0 is a new user's sign-up",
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

    def population(self, dataset: Dataset) -> Population:
        sizes = profile_sizes(dataset)
        kept = sizes >= self.min_ratings
        if kept.sum() < FEWEST_USERS:
            workable = np.sort(sizes)[-FEWEST_USERS] if len(sizes) >= FEWEST_USERS else 0
            remedy = f"set `min_ratings` to {workable} or less" if workable > 1 else "add more data"
            raise Refusal(
                f"{kept.sum()} of the {len(sizes):,} users have {self.min_ratings} ratings or "
                f"more, and an experiment needs {FEWEST_USERS}; {remedy}",
                field="protocol.min_ratings",
            )
        if not self._can_hide(sizes[kept]).any():
            most = self._training_sizes(sizes).max()
            key, half = (
                ("known_fraction", 0.5) if self.known_fraction else ("known_count", most // 2)
            )
            raise Refusal(
                f"nothing would be hidden, so nothing could be elicited: no user has over {most} "
                f"training ratings, and `{key}` makes all of them known; set it to {half}",
                field=f"protocol.{key}",
            )
        return Population.of(dataset, kept)

    def scenario(self, population: Population, seed: int) -> Scenario:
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
        training = self._training_sizes(ratings.sizes)
        draws = stream(seed, "known").random(ratings.n_users)
        known = np.where(active, self._known_sizes(training, draws), training)

        places = np.empty(len(ratings), np.int32)
        _shuffle_each(ratings.starts, stream(seed, "split").random(len(ratings)), places)
        is_known, is_training = (
            places < np.repeat(sizes.astype(np.int32), ratings.sizes) for sizes in (known, training)
        )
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

    def _training_sizes(self, sizes: Int64Array) -> Int64Array:
        """A user with two ratings or more keeps at least one for training and one for the test."""
        wanted = np.minimum(np.rint(self.train_fraction * sizes), sizes - 1)
        return np.asarray(np.clip(wanted, 1, sizes), np.int64)

    def _known_sizes(self, training: Int64Array, draws: Float64Array | float) -> Int64Array:
        if self.known_fraction is None:
            return np.minimum(training, self.known_count or 0)
        low, high = sorted(self.known_fraction)
        return np.rint((low + draws * (high - low)) * training).astype(np.int64)

    def _can_hide(self, sizes: Int64Array) -> BoolArray:
        training = self._training_sizes(sizes)
        return self._known_sizes(training, 0.0) < training


@kernel
def _shuffle_each(starts: Int64Array, draws: Float64Array, places: IndexArray) -> None:
    """Give each user's ratings the places 0, 1, 2 … in a random order."""
    for user in range(len(starts) - 1):
        own = places[starts[user] : starts[user + 1]]
        for n in range(len(own)):
            other = int(draws[starts[user] + n] * (n + 1))
            own[n] = own[other]
            own[other] = n
