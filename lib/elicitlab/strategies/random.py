import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from elicitlab.arrays import NO_ITEM, IndexArray
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, Questionnaire
from elicitlab.strategies.view import View


@STRATEGIES.register("random")
class Random(Questionnaire):
    """Items drawn at random, for each user anew."""

    serves = "any"

    seed: int = Field(0, ge=0, lt=2**31, description="Picks another random stream")

    def resources(self, sizes: Sizes) -> Resources:
        return Resources(4 * sizes.asked * sizes.subjects, 2e-8 * sizes.asked * sizes.subjects)

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        states = view.stream("random", self.seed).bit_generator.random_raw(view.known.n_users)
        catalogue = np.flatnonzero(view.catalogue).astype(np.int32)
        lists = np.full((len(users), count), NO_ITEM, np.int32)
        excluded_for = np.full(len(view.catalogue), -1, np.int32)
        _draw(
            states, users, view.excluded, catalogue, excluded_for, np.empty_like(catalogue), lists
        )
        return lists


@kernel
def _draw(
    states: NDArray[np.uint64],
    users: IndexArray,
    excluded: Ragged,
    catalogue: IndexArray,
    excluded_for: IndexArray,
    swaps: IndexArray,
    lists: IndexArray,
) -> None:
    """Shuffle the catalogue only as far as needed, with a generator of each user's own."""
    for row in range(len(users)):
        user, state, taken, drawn = users[row], states[users[row]], 0, 0
        for item in excluded.members[excluded.starts[user] : excluded.starts[user + 1]]:
            excluded_for[item] = user
        while taken < lists.shape[1] and drawn < len(catalogue):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = drawn + (np.int64(state >> np.uint64(32)) * (len(catalogue) - drawn) >> 32)
            item = catalogue[pick]
            catalogue[pick], catalogue[drawn], swaps[drawn] = catalogue[drawn], item, pick
            drawn += 1
            if excluded_for[item] != user:
                lists[row, taken] = item
                taken += 1
        for at in range(drawn - 1, -1, -1):  # undone, so that no user's list depends on another's
            catalogue[at], catalogue[swaps[at]] = catalogue[swaps[at]], catalogue[at]
