"""All that a recommender or a strategy may see. No hidden or test rating is in it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elicitlab.arrays import BoolArray, Float32Array, IndexArray
from elicitlab.data.population import Features, Scale
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged


class Team(Protocol):
    """The way to a team's own code. A call whose turn is still unanswered pauses the unit."""

    def questions(self, name: str, users: IndexArray, count: int, barred: Ragged) -> IndexArray: ...

    def factors(self, name: str) -> tuple[Float32Array, Float32Array]: ...

    def lists(self, name: str) -> Ragged: ...


@dataclass(frozen=True, eq=False)
class Knowledge:
    known: Ratings
    features: Features
    scale: Scale
    catalogue: BoolArray
    """The items that exist by now."""
    ties: IndexArray
    """Each item's place in the seeded order that settles equal scores."""
    seed: int
    """The same in every arm and round of a repeat."""
    team: Team

    @property
    def extent(self) -> int:
        return extent(len(self.known), self.catalogue)


def extent(known_ratings: int, catalogue: BoolArray) -> int:
    """Tells apart what one arm knows at different times: it only ever gains ratings and items."""
    return known_ratings + int(np.count_nonzero(catalogue))
