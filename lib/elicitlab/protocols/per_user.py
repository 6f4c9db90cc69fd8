"""What the protocols share that split each user's ratings at random."""

import numpy as np
from pydantic import Field

from elicitlab.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population, profile_sizes
from elicitlab.data.ratings import Ratings
from elicitlab.errors import Refusal
from elicitlab.kernels import kernel
from elicitlab.protocols.base import FEWEST_USERS, Protocol
from elicitlab.seeds import stream


class PerUserSplit(Protocol):
    min_ratings: int = Field(10, ge=2, lt=2**31, description="Users with fewer are left out")
    train_fraction: float = Field(
        0.8, gt=0, lt=1, description="Of each user's ratings; the rest are test ratings"
    )

    def population(self, dataset: Dataset) -> Population:
        sizes = profile_sizes(dataset)
        kept = sizes >= self.min_ratings
        if kept.sum() < FEWEST_USERS:
            workable = np.sort(sizes)[-FEWEST_USERS] if len(sizes) >= FEWEST_USERS else 0
            remedy = f"set `min_ratings` to {workable} or less" if workable > 1 else "add more data"
            raise Refusal(
                f"{kept.sum()} of the {len(sizes):,} {self.subjects} have {self.min_ratings} "
                f"ratings or more, and an experiment needs {FEWEST_USERS}; {remedy}",
                field="protocol.min_ratings",
            )
        return Population.of(dataset, kept)

    def training_sizes(self, sizes: Int64Array) -> Int64Array:
        """A user with two ratings or more keeps at least one for training and one for the test."""
        wanted = np.minimum(np.rint(self.train_fraction * sizes), sizes - 1)
        return np.asarray(np.clip(wanted, 1, sizes), np.int64)


def draw(ratings: Ratings, seed: int, *sizes: Int64Array) -> list[BoolArray]:
    """For each of `sizes`, so many random ratings of each user. Larger draws hold the smaller."""
    places = np.empty(len(ratings), np.int32)
    _shuffle_each(ratings.starts, stream(seed, "split").random(len(ratings)), places)
    return [places < np.repeat(each.astype(np.int32), ratings.sizes) for each in sizes]


@kernel
def _shuffle_each(starts: Int64Array, draws: Float64Array, places: IndexArray) -> None:
    """Give each user's ratings the places 0, 1, 2 … in a random order."""
    for user in range(len(starts) - 1):
        own = places[starts[user] : starts[user + 1]]
        for n in range(len(own)):
            other = int(draws[starts[user] + n] * (n + 1))
            own[n] = own[other]
            own[other] = n
