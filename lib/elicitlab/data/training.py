"""All that a recommender or a strategy may see. No hidden or test rating is in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from elicitlab.arrays import BoolArray, IndexArray
from elicitlab.data.attributes import Attribute
from elicitlab.data.population import Features, Scale
from elicitlab.data.ratings import Ratings
from elicitlab.memo import Memo


@dataclass(frozen=True, eq=False)
class TrainingData(Memo):
    known: Ratings
    liked_above: float
    """A rating above this is a like. It is -inf for implicit feedback."""
    item_ids: pl.Series
    features: Features
    attributes: Mapping[str, Attribute]
    """Of the users: those that the recommender names."""
    scale: Scale
    catalogue: BoolArray
    """The items that exist by now."""
    ties: IndexArray
    """Each item's place in the seeded order that settles equal scores."""
    seed: int
    """The same in every arm and round of a repeat."""
    hide: Callable[[Ratings, int], BoolArray]
    """The protocol's draw, from a seed, of the ratings that users could give if they were new."""

    @cached_property
    def liked(self) -> Ratings:
        return self.known.where(self.known.values > self.liked_above)

    @cached_property
    def most_liked(self) -> IndexArray:
        """All items, the one with the most likes first."""
        return np.argsort(self.ties - self.liked.popularity * len(self.ties)).astype(np.int32)
