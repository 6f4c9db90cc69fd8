"""Cold start: users, or items, that begin with no rating."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from elicitlab.arrays import BoolArray, Int64Array
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.data.ratings import Ratings
from elicitlab.errors import Refusal
from elicitlab.protocols.base import PROTOCOLS
from elicitlab.protocols.per_user import PerUserSplit, draw
from elicitlab.protocols.scenario import ALWAYS, Scenario, only
from elicitlab.seeds import stream

MOST_FOLDS = 10


@PROTOCOLS.register("signup")
class Signup(PerUserSplit):
    """New users are interviewed by a strategy and a model that were fitted on the other users.

    Each user is new once in a repeat, and is tested after each question.
    """

    default_repeats, bytes_per_rating = 4, 35
    default_metrics = ("ndcg", "precision", "recall", "hit_rate", "epc_all", "coverage")

    folds: int = Field(3, ge=2, le=MOST_FOLDS, description="One of so many users is new at a time")
    split: Literal["random", "time"] = Field(
        "random",
        description="With `time` only those who joined last are new, and the model knows what was "
        "rated before they came",
    )

    @property
    def begins_empty(self) -> bool:
        return True

    @property
    def serves_any_kind(self) -> bool:
        return self.subjects == "users"

    @property
    def n_folds(self) -> int:
        return self.folds if self.split == "random" else 1

    def population(self, dataset: Dataset) -> Population:
        if self.split == "time" and not dataset.has_times:
            raise Refusal(
                "`split: time` needs timestamps, and the dataset has none", field="protocol.split"
            )
        return super().population(dataset)

    def scenario(self, population: Population, seed: int, fold: int = 0) -> Scenario:
        ratings = population.ratings
        if self.split == "random":
            new = self.folds_of(ratings.n_users, seed) == fold
            return self._split(population, new, np.repeat(~new, ratings.sizes), seed)
        assert population.times is not None
        joined = population.joined
        since = np.sort(joined)[-(len(joined) // self.folds)]
        if since == joined.min():
            raise Refusal(
                f"most {self.subjects} have their first rating at the same time, so none came "
                "before the others; use `split: random`",
                field="protocol.split",
            )
        return self._split(population, joined >= since, population.times < since, seed)

    def validation(self, scenario: Scenario, seed: int) -> Scenario:
        known = scenario.population.where(scenario.arrives == 0)
        new = (self.folds_of(known.ratings.n_users, seed) == 0) & (known.ratings.sizes > 1)
        return self._split(known, new, ~new[known.ratings.users], seed)

    def folds_of(self, users: int, seed: int) -> Int64Array:
        """For each of so many users, the fold in which they are new."""
        return stream(seed, "folds").permutation(users) % self.folds

    def hide(self, ratings: Ratings, seed: int) -> BoolArray:
        hidden = stream(seed, "hidden").random(len(ratings), np.float32) < self.train_fraction
        return self.answerable(ratings, hidden, seed)

    def _split(
        self, population: Population, new: BoolArray, known: BoolArray, seed: int
    ) -> Scenario:
        ratings = population.ratings
        is_training = _training_ratings(self, ratings, seed)
        of_new = np.repeat(new, ratings.sizes)
        scenario = Scenario(
            population,
            rounds=1,
            arrives=only(known, 0),
            hidden=of_new & is_training,
            tested=only(of_new & ~is_training, ALWAYS),
            active_from=only(new, 1),
            listed_from=np.zeros(ratings.n_items, np.int16),
            is_signup=True,
        )
        return self.realistic(scenario, seed)


@lru_cache(maxsize=1)
def _training_ratings(protocol: Signup, ratings: Ratings, seed: int) -> BoolArray:
    """The folds of a repeat share it."""
    return draw(ratings, seed, protocol.training_sizes(ratings.sizes))[0]


@PROTOCOLS.register("new_items")
class NewItems(Signup):
    """`signup` with the roles swapped: each new item asks some users for their rating.

    It is judged on finding the other users who like it, and its features are known from the start.
    In the results, `users` counts items.
    """

    subjects, bytes_per_rating = "items", 100  # it holds the dataset again, with the roles swapped

    min_ratings: int = Field(10, ge=2, lt=2**31, description="Items with fewer are left out")
    max_per_user: int = Field(
        100,
        ge=1,
        lt=2**31,
        description="The most of a fold's new items that one user is asked about",
    )

    def population(self, dataset: Dataset) -> Population:
        ratings = dataset.ratings.rename({"user": "item", "item": "user"}).sort("user", "item")
        nothing = {"title": pl.lit(None, pl.String), "features": pl.lit([], pl.List(pl.String))}
        users = dataset.items.select(
            pl.col("item").alias("user"), *["features"] * dataset.has_features
        )
        items = dataset.users.select(item="user", **nothing)
        return super().population(replace(dataset, ratings=ratings, users=users, items=items))

    def _split(
        self, population: Population, new: BoolArray, known: BoolArray, seed: int
    ) -> Scenario:
        return replace(
            super()._split(population, new, known, seed), most_per_item=self.max_per_user
        )
